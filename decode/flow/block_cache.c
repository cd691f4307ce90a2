// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/block_cache.h"

#define CHUNK_BLOCKS 127

G_STATIC_ASSERT(sizeof(struct block) == 64);

struct guard {
	u32 parent; /* the guard with the other regions, or 0 */
	u32 number;
	const struct region *region;
};

/* A guard that is known to hold. */
struct holding {
	u32 guard;
	struct lifetime lifetime;
};

static guint hash_region(const void *item)
{
	const struct region *region = item;

	return hash_pair(hash_pair(region->start, region->end),
			 region->bias + (uintptr_t)region->image);
}

static gboolean same_region(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return a->start == b->start && a->end == b->end && a->bias == b->bias &&
	       a->bytes == b->bytes && a->image == b->image && a->waits == b->waits;
}

static guint hash_block(const void *item)
{
	const struct block *block = item;

	return hash_pair((uintptr_t)block->region, block->start);
}

static gboolean same_block(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->start == b->start && a->region == b->region;
}

static guint hash_guard(const void *item)
{
	const struct guard *guard = item;

	return hash_pair(guard->parent, (uintptr_t)guard->region);
}

static gboolean same_guard(const void *left, const void *right)
{
	const struct guard *a = left, *b = right;

	return a->parent == b->parent && a->region == b->region;
}

void block_cache_init(struct block_cache *cache, struct locator *locator, struct path_store *store)
{
	*cache = (struct block_cache){
		.locator = locator,
		.store = store,
		.regions = g_hash_table_new(hash_region, same_region),
		.blocks = g_hash_table_new(hash_block, same_block),
		.guards = g_array_new(FALSE, TRUE, sizeof(struct guard *)),
		.guard_numbers = g_hash_table_new(hash_guard, same_guard),
		.holds = path_store_alloc(store, MAX_GUARDS),
		.lasting = g_array_new(FALSE, FALSE, sizeof(struct holding)),
		.timed = g_array_new(FALSE, FALSE, sizeof(struct holding)),
	};
	g_array_set_size(cache->guards, 1);
}

void block_cache_clear(struct block_cache *cache)
{
	g_hash_table_unref(cache->regions);
	g_hash_table_unref(cache->blocks);
	g_hash_table_unref(cache->guard_numbers);
	g_array_unref(cache->guards);
	g_array_unref(cache->lasting);
	g_array_unref(cache->timed);
}

/* Those that last throughout @scope stay, unless that is NULL. */
static void forget_guards(struct block_cache *cache, GArray *known,
			  const struct locator_scope *scope)
{
	struct holding *holding, *kept = (void *)known->data;

	cache->last = NULL;
	if (!known->len)
		return;
	for_each_item(holding, known) {
		if (scope && lifetime_covers(holding->lifetime, scope->begin, scope->end))
			*kept++ = *holding;
		else
			cache->holds[holding->guard] = false;
	}
	g_array_set_size(known, kept - (struct holding *)known->data);
}

void block_cache_lapse(struct block_cache *cache)
{
	const struct locator *locator = cache->locator;

	if (cache->epoch != locator->epoch)
		forget_guards(cache, cache->lasting,
			      cache->view_epoch == locator->view_epoch ? &locator->scope : NULL);
	forget_guards(cache, cache->timed, NULL);
	cache->view_epoch = locator->view_epoch;
	cache->epoch = locator->epoch;
	cache->timed_epoch = locator->timed_epoch;
}

/* Returns the member of @set that equals @item, which is added first if there is none. */
static void *intern(struct block_cache *cache, GHashTable *set, const void *item, size_t size)
{
	void *member = g_hash_table_lookup(set, item);

	if (!member) {
		member = memcpy(path_store_alloc(cache->store, size), item, size);
		g_hash_table_add(set, member);
	}
	return member;
}

const struct region *block_cache_region(struct block_cache *cache, u64 address)
{
	const struct code *code;
	struct region region;

	if (cache->last && address >= cache->last->start && address < cache->last->end)
		return cache->last;
	code = locator_find(cache->locator, address, cache->offset);
	if (!code->bytes)
		return NULL;
	region = (struct region){
		.start = code->start,
		.end = code->end,
		.bias = code->bias,
		.bytes = code->bytes,
		.image = code->image,
		.waits = cache->locator->waits,
		.probe = address,
	};
	return cache->last = intern(cache, cache->regions, &region, sizeof(region));
}

/* A walk goes from block to block, so they lie close together, each in one cache line. */
static struct block *new_block(struct block_cache *cache)
{
	if (!cache->spare_count) {
		u8 *chunk =
			path_store_alloc(cache->store, (CHUNK_BLOCKS + 1) * sizeof(struct block));

		cache->spare = (void *)(chunk + -(uintptr_t)chunk % sizeof(struct block));
		cache->spare_count = CHUNK_BLOCKS;
	}
	cache->spare_count--;
	return cache->spare++;
}

struct block *block_cache_find(struct block_cache *cache, u64 address)
{
	struct block new = { .start = address, .region = block_cache_region(cache, address) };
	struct block *block = new.region ? g_hash_table_lookup(cache->blocks, &new) : NULL;
	const struct code *code;
	size_t plain;

	if (block || !new.region)
		return block;

	code = locator_find(cache->locator, address, cache->offset);
	if (!code->bytes)
		return NULL;
	plain = a64_scan(code->bytes + (address - code->start),
			 MIN((MIN(code->end, new.region->end) - address) / A64_SIZE, UINT16_MAX),
			 address, new.region->waits, &new.last);
	if (new.last.class == A64_PLAIN || new.last.class == A64_UNSURE)
		return NULL;
	new.instructions = plain + 1;
	block = new_block(cache);
	*block = new;
	g_hash_table_add(cache->blocks, block);
	return block;
}

u32 block_cache_range(struct block_cache *cache, struct block *block, bool atom)
{
	if (!block->range[atom]) {
		struct trbe_range range = {
			.start = region_location(block->region, block->start),
			.end = block_end(block),
			.instructions = block->instructions,
			.kind = block->last.kind,
			.last_size = A64_SIZE,
			.taken = atom && block->last.kind,
		};

		block->range[atom] = path_store_add_range(cache->store, &range);
	}
	return block->range[atom];
}

u32 block_cache_branch(struct block_cache *cache, struct block *block, u64 to,
		       const struct region *region)
{
	struct trbe_location target = region_location(region, to);
	u32 range = block_cache_range(cache, block, true);

	if (is_indirect(block->last.kind) || region != block->region)
		return path_store_intern_branch(cache->store, range, &target);
	if (!block->branch) {
		struct trbe_branch branch =
			branch_from(&element_at(cache->store, range)->range, &target);

		block->branch = path_store_add_branch(cache->store, &branch);
	}
	return block->branch;
}

static const struct guard *guard_at(const struct block_cache *cache, u32 number)
{
	return g_array_index(cache->guards, struct guard *, number);
}

u32 block_cache_extend_guard(struct block_cache *cache, u32 guard, const struct region *region)
{
	struct guard new = { guard, cache->guards->len, region }, *found;

	for (; guard; guard = guard_at(cache, guard)->parent)
		if (guard_at(cache, guard)->region == region)
			return new.parent;
	if (new.number == MAX_GUARDS)
		return 0;
	found = intern(cache, cache->guard_numbers, &new, sizeof(new));
	if (found->number == new.number)
		g_array_append_val(cache->guards, found);
	return found->number;
}

bool block_cache_check_guard(struct block_cache *cache, u32 guard)
{
	struct holding holding = { guard, { 0, UINT64_MAX } };
	bool timed = false;

	if (cache->holds[guard])
		return true;
	for (u32 each = guard; each; each = guard_at(cache, each)->parent) {
		const struct region *region = guard_at(cache, each)->region;
		const struct code *code =
			locator_find(cache->locator, region->probe, cache->offset);

		if (!code->bytes || code->image != region->image || code->bias != region->bias ||
		    code->start > region->start || code->end < region->end ||
		    code->bytes + (region->start - code->start) != region->bytes ||
		    region->waits != cache->locator->waits)
			return false;
		holding.lifetime.from = MAX(holding.lifetime.from, code->lifetime.from);
		holding.lifetime.until = MIN(holding.lifetime.until, code->lifetime.until);
		timed |= locator_used_time(cache->locator, code);
	}
	cache->holds[guard] = true;
	g_array_append_val(timed ? cache->timed : cache->lasting, holding);
	return true;
}
