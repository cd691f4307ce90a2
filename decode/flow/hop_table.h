/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The path cache's hash table. The inner loops look only at a hop's first slot, so a hop that
 * is found further on moves there.
 */
#ifndef TRBE_FLOW_HOP_TABLE_H
#define TRBE_FLOW_HOP_TABLE_H

#include "decode/flow/block_cache.h"

/* A key has the atom packets in its low 32 bits. Above them, this says that no address follows. */
#define KEY_OPEN BIT(32)

/* Some atom packets from one address, and the path that they stand for. */
struct hop {
	u64 start, key;
	u64 end; /* the address that follows, which is part of the key; or else where they lead */
	u32 op;
	u16 guard; /* 0 in a free slot */
	u16 instructions;
};

struct hop_table {
	u8 *slots;
	size_t slot_size;  /* a power of two; each starts with a struct hop */
	unsigned int bits; /* of the number of slots */
	size_t used;
	size_t ousted;	 /* how often a hop has had to leave its first slot to another */
	u64 factor;	 /* of the hash */
	u64 shift, mask; /* from a hash to the offset of a slot */
};

void hop_table_init(struct hop_table *table, size_t slot_size);
void hop_table_clear(struct hop_table *table);

/* The hop like @wanted whose guard holds, or NULL. It is valid until the next call. */
struct hop *hop_table_find(struct hop_table *table, const struct hop *wanted,
			   struct block_cache *blocks);

/* Returns the table's copy. */
struct hop *hop_table_add(struct hop_table *table, const struct hop *hop);

static inline size_t hop_table_size(const struct hop_table *table)
{
	return table->slots ? table->slot_size << table->bits : 0;
}

/* @end is 0 for an open hop. Where the three overlap, they are mostly the same from hop to hop. */
static inline size_t first_offset(const struct hop_table *table, u64 key, u64 start, u64 end)
{
	u64 hash = ((key << 32 | key >> 32) + start + (end << 19)) * table->factor;

	return hash >> table->shift & table->mask;
}

/* The caller has to check that it holds the right hop. */
static inline void *first_slot(const struct hop_table *table, u64 key, u64 start, u64 end)
{
	return table->slots + first_offset(table, key, start, end);
}

#endif
