// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/hop_table.h"

#include <sys/mman.h>

#define MIN_BITS 10

/* Up to this size, at most a quarter of the slots are used. Beyond it, half. */
#define SPARSE_SIZE (8 << 20)

/* Hops that differ only in their guards. A JIT that reuses an address could make any number. */
#define MAX_RIVALS 4

#define HUGE_PAGE_SIZE (2 << 20)
#define MAX_SLOT_SIZE  64

/* Lookups go all over the table, and with small pages would mostly miss the TLB. */
static void allocate(struct hop_table *table)
{
	size_t size = table->slot_size << table->bits;

	table->slots = g_aligned_alloc(1, size, size < HUGE_PAGE_SIZE ? 64 : HUGE_PAGE_SIZE);
	if (size >= HUGE_PAGE_SIZE)
		madvise(table->slots, size, MADV_HUGEPAGE);
	memset(table->slots, 0, size);
	table->shift = 64 - __builtin_ctzll(size);
	table->mask = size - table->slot_size;
}

void hop_table_init(struct hop_table *table, size_t slot_size)
{
	*table = (struct hop_table){ .slot_size = slot_size, .bits = MIN_BITS };
	allocate(table);
}

void hop_table_clear(struct hop_table *table)
{
	g_clear_pointer(&table->slots, g_aligned_free);
}

static struct hop *slot_at(const struct hop_table *table, size_t index)
{
	return (struct hop *)(table->slots + (index & (BIT(table->bits) - 1)) * table->slot_size);
}

static size_t home_of(const struct hop_table *table, const struct hop *hop)
{
	return first_offset(table, hop->key, hop->start, hop->key & KEY_OPEN ? 0 : hop->end) /
	       table->slot_size;
}

static bool same_key(const struct hop *a, const struct hop *b)
{
	return a->key == b->key && a->start == b->start &&
	       ((a->key & KEY_OPEN) || a->end == b->end);
}

struct hop *hop_table_find(struct hop_table *table, const struct hop *wanted,
			   struct block_cache *blocks)
{
	size_t home = home_of(table, wanted);
	struct hop *hop, *first = slot_at(table, home);
	u8 spare[MAX_SLOT_SIZE];

	for (size_t i = home; (hop = slot_at(table, i))->guard; i++) {
		if (!same_key(hop, wanted) || !block_cache_check_guard(blocks, hop->guard))
			continue;
		if (hop != first) {
			memcpy(spare, first, table->slot_size);
			memcpy(first, hop, table->slot_size);
			memcpy(hop, spare, table->slot_size);
		}
		return first;
	}
	return NULL;
}

static struct hop *insert(struct hop_table *table, const struct hop *hop)
{
	size_t index = home_of(table, hop);

	for (int rivals = 0; slot_at(table, index)->guard; index++)
		if (same_key(slot_at(table, index), hop) && ++rivals == MAX_RIVALS)
			break;
	table->used += !slot_at(table, index)->guard;
	return memcpy(slot_at(table, index), hop, table->slot_size);
}

static void grow(struct hop_table *table)
{
	struct hop_table old = *table;

	table->bits += hop_table_size(table) < HUGE_PAGE_SIZE / 2 ? 2 : 1;
	table->used = 0;
	allocate(table);
	for (size_t i = 0; i < BIT(old.bits); i++)
		if (slot_at(&old, i)->guard)
			insert(table, slot_at(&old, i));
	hop_table_clear(&old);
}

struct hop *hop_table_add(struct hop_table *table, const struct hop *hop)
{
	if (table->used >= BIT(table->bits) / (hop_table_size(table) < SPARSE_SIZE ? 4 : 2))
		grow(table);
	return insert(table, hop);
}
