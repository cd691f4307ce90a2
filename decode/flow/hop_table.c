// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/hop_table.h"

#include "decode/flow/huge_pages.h"

#define MIN_BITS 10

/* Hops that differ only in their guards. A JIT that reuses an address could make any number. */
#define MAX_RIVALS 4

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static void allocate(struct hop_table *table)
{
	size_t size = table->slot_size << table->bits;

	table->slots = memset(alloc_scattered(size), 0, size);
	table->shift = 64 - __builtin_ctzll(size);
	table->mask = size - table->slot_size;
}

void hop_table_init(struct hop_table *table, size_t slot_size)
{
	*table = (struct hop_table){ .slot_size = slot_size,
				     .bits = MIN_BITS,
				     .factor = GOLDEN_RATIO };
	allocate(table);
}

void hop_table_clear(struct hop_table *table)
{
	g_clear_pointer(&table->slots, g_aligned_free);
}

static struct hop *slot_at(const struct hop_table *table, size_t offset)
{
	return (struct hop *)(table->slots + (offset & table->mask));
}

static size_t home_of(const struct hop_table *table, const struct hop *hop)
{
	return first_offset(table, hop->key, hop->start, hop->key & KEY_OPEN ? 0 : hop->end);
}

static bool same_key(const struct hop *a, const struct hop *b)
{
	return a->start == b->start && a->key == b->key &&
	       ((a->key & KEY_OPEN) || a->end == b->end);
}

static struct hop *insert(struct hop_table *table, const struct hop *hop)
{
	size_t at = home_of(table, hop);

	for (int rivals = 0; slot_at(table, at)->guard; at += table->slot_size)
		if (same_key(slot_at(table, at), hop) && ++rivals == MAX_RIVALS)
			break;
	table->used += !slot_at(table, at)->guard;
	return memcpy(slot_at(table, at), hop, table->slot_size);
}

static void rebuild(struct hop_table *table, unsigned int bits, u64 factor)
{
	struct hop_table old = *table;

	*table = (struct hop_table){ .slot_size = old.slot_size, .bits = bits, .factor = factor };
	allocate(table);
	for (size_t at = 0; at < hop_table_size(&old); at += old.slot_size)
		if (slot_at(&old, at)->guard)
			insert(table, slot_at(&old, at));
	hop_table_clear(&old);
}

static void swap_slots(const struct hop_table *table, struct hop *a, struct hop *b)
{
	for (size_t at = 0; at < table->slot_size; at += sizeof(*a)) {
		struct hop spare;

		memcpy(&spare, (u8 *)a + at, sizeof(spare));
		memcpy((u8 *)a + at, (u8 *)b + at, sizeof(spare));
		memcpy((u8 *)b + at, &spare, sizeof(spare));
	}
}

/* A guard that is known to hold is preferred to asking about the others. */
static struct hop *search(const struct hop_table *table, size_t at, const struct hop *wanted,
			  struct block_cache *blocks)
{
	struct hop *rivals[MAX_RIVALS], *hop;
	size_t count = 0;

	for (; (hop = slot_at(table, at))->guard; at += table->slot_size) {
		if (!same_key(hop, wanted))
			continue;
		if (blocks->holds[hop->guard])
			return hop;
		if (count < MAX_RIVALS)
			rivals[count++] = hop;
	}
	for (size_t i = 0; i < count; i++)
		if (block_cache_check_guard(blocks, rivals[i]->guard))
			return rivals[i];
	return NULL;
}

struct hop *hop_table_find(struct hop_table *table, const struct hop *wanted,
			   struct block_cache *blocks)
{
	struct hop *hop, *first;
	size_t home;

	/* Two busy hops with one first slot keep ousting each other. Another hash parts them. */
	if (table->ousted > BIT(table->bits) && hop_table_size(table) < HUGE_PAGE_SIZE)
		rebuild(table, table->bits, table->factor * GOLDEN_RATIO);

	home = home_of(table, wanted);
	first = slot_at(table, home);
	hop = search(table, home, wanted, blocks);
	if (!hop || hop == first)
		return hop;
	table->ousted += !same_key(first, wanted);
	swap_slots(table, first, hop);
	return first;
}

/* While a table is small, collisions cost most. Once it is large, its pages do. */
static size_t capacity_of(const struct hop_table *table)
{
	size_t size = hop_table_size(table), slots = BIT(table->bits);

	if (size < HUGE_PAGE_SIZE)
		return slots / 4;
	return size < 4 * HUGE_PAGE_SIZE ? slots / 2 : slots - slots / 8;
}

struct hop *hop_table_add(struct hop_table *table, const struct hop *hop)
{
	unsigned int more_bits = hop_table_size(table) < HUGE_PAGE_SIZE / 2 ? 2 : 1;

	if (table->used >= capacity_of(table))
		rebuild(table, table->bits + more_bits, table->factor);
	return insert(table, hop);
}
