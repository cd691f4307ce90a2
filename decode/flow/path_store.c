// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/path_store.h"

#include "decode/flow/huge_pages.h"

#define PAGE_ITEMS BIT(STORE_PAGE_BITS)

/* A store grows by small blocks up to SMALL_STORE, and then by large ones. */
#define SMALL_BLOCK (64 * 1024)
#define SMALL_STORE (1024 * 1024)
#define LARGE_BLOCK (2 * HUGE_PAGE_SIZE)

static bool same_location(const struct trbe_location *a, const struct trbe_location *b)
{
	return a->address == b->address && a->image == b->image &&
	       a->image_address == b->image_address;
}

/* A JIT may put any number of functions at one address in turn. */
static u64 hash_location(const struct trbe_location *location)
{
	return location->address +
	       ((u64)hash_pair((uintptr_t)location->image, location->image_address) << 16);
}

static guint hash_element(const void *item)
{
	const struct element *element = item;

	if (element->is_branch)
		return hash_pair(hash_location(&element->branch.from),
				 hash_location(&element->branch.to));
	return hash_pair(hash_location(&element->range.start),
			 element->range.end + element->range.taken);
}

static gboolean same_element(const void *left, const void *right)
{
	const struct element *a = left, *b = right;

	if (a->is_branch != b->is_branch)
		return FALSE;
	if (a->is_branch)
		return same_location(&a->branch.from, &b->branch.from) &&
		       same_location(&a->branch.to, &b->branch.to) &&
		       a->branch.kind == b->branch.kind;
	return same_location(&a->range.start, &b->range.start) && a->range.end == b->range.end &&
	       a->range.instructions == b->range.instructions && a->range.isa == b->range.isa &&
	       a->range.kind == b->range.kind && a->range.last_size == b->range.last_size &&
	       a->range.taken == b->range.taken;
}

struct path_store *path_store_new(void)
{
	struct path_store *store = g_atomic_rc_box_new0(struct path_store);

	store->interned = g_hash_table_new(hash_element, same_element);
	store->blocks = g_ptr_array_new_with_free_func(g_aligned_free);
	return store;
}

struct path_store *path_store_ref(struct path_store *store)
{
	return g_atomic_rc_box_acquire(store);
}

static void clear_store(void *item)
{
	struct path_store *store = item;

	g_hash_table_unref(store->interned);
	g_ptr_array_unref(store->blocks);
}

void path_store_unref(struct path_store *store)
{
	g_atomic_rc_box_release_full(store, clear_store);
}

static void add_block(struct path_store *store, size_t least)
{
	store->spare_size = MAX(least, store->size < SMALL_STORE ? SMALL_BLOCK : LARGE_BLOCK);
	store->spare = alloc_scattered(store->spare_size);
	g_ptr_array_add(store->blocks, store->spare);
	store->size += store->spare_size;
}

void *path_store_alloc(struct path_store *store, size_t size)
{
	size = (size + sizeof(u64) - 1) & -sizeof(u64);
	if (size > store->spare_size)
		add_block(store, size);
	store->spare_size -= size;
	store->spare += size;
	return memset(store->spare - size, 0, size);
}

/* A decoder starts a new store long before the numbers run out. */
static u32 next_number(u32 *count)
{
	g_assert(*count + 1 < BIT(STORE_NUMBER_BITS));
	return ++*count;
}

static u32 add_element(struct path_store *store, const struct element *element)
{
	u32 number = next_number(&store->element_count);
	struct element **page = &store->elements[number / PAGE_ITEMS];

	if (!*page)
		*page = path_store_alloc(store, PAGE_ITEMS * sizeof(**page));
	*element_at(store, number) = *element;
	return number;
}

u32 path_store_add_range(struct path_store *store, const struct trbe_range *range)
{
	return add_element(store, &(struct element){ .range = *range });
}

u32 path_store_add_branch(struct path_store *store, const struct trbe_branch *branch)
{
	return add_element(store, &(struct element){ .branch = *branch, .is_branch = true });
}

static u32 intern(struct path_store *store, const struct element *element)
{
	u32 number = GPOINTER_TO_UINT(g_hash_table_lookup(store->interned, element));

	if (!number) {
		number = add_element(store, element);
		g_hash_table_insert(store->interned, element_at(store, number),
				    GUINT_TO_POINTER(number));
	}
	return number;
}

u32 path_store_intern_range(struct path_store *store, const struct trbe_range *range)
{
	return intern(store, &(struct element){ .range = *range });
}

u32 path_store_intern_branch(struct path_store *store, u32 range, const struct trbe_location *to)
{
	struct element element = { .branch = branch_from(&element_at(store, range)->range, to),
				   .is_branch = true };

	return intern(store, &element);
}

u32 path_store_add_path(struct path_store *store, const struct path_step *steps, u32 length)
{
	u32 number = next_number(&store->path_count);
	struct path **page = &store->paths[number / PAGE_ITEMS];
	size_t size = length * sizeof(*steps);

	if (!*page)
		*page = path_store_alloc(store, PAGE_ITEMS * sizeof(**page));
	*path_at(store, number) = (struct path){
		.steps = memcpy(path_store_alloc(store, size), steps, size),
		.length = length,
	};
	return number;
}

u32 path_store_alone(struct path_store *store, u32 element)
{
	u32 *alone = &element_at(store, element)->alone;

	if (!*alone)
		*alone = path_store_add_path(store, &(struct path_step){ .element = element }, 1);
	return *alone;
}
