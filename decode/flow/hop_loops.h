/* SPDX-License-Identifier: GPL-2.0 */
/* What the path cache's inner loops share. There is one for each kind of key. */
#ifndef TRBE_FLOW_HOP_LOOPS_H
#define TRBE_FLOW_HOP_LOOPS_H

#include "decode/flow/flow.h"
#include "decode/flow/hop_learner.h"

/* A loop returns after this many ops at most, so that it need not ask for room. */
#define MAX_OPS HOP_WINDOW_SIZE

/* Where a loop starts, and then where it has stopped. Offsets are from the start of the window. */
struct hop_cursor {
	struct hop_window *window;
	struct block_cache *blocks;
	size_t limit;	  /* the window's end */
	bool has_sources; /* the unit is an ETE, which may write source addresses */
	bool skips_cycles; /* there are cycle counts, which are not wanted and have no commit field */
	bool skips_stamps; /* with those, the timestamps, which nothing follows */

	size_t next;
	size_t last;	   /* of the last op's packets, which may be before the window */
	unsigned int skip; /* the atoms of the packet at @next that are done */
	u64 *history;	   /* the packet reader's */
	u64 pc;		   /* or TRBE_NO_ADDRESS after an indirect branch */
	bool branch_waits; /* the last op lacks its branch, although @pc is known */
	u32 *op, *full;
	u64 instructions;
};

void run_plain_hops(struct hop_table *table, struct hop_cursor *cursor);
void run_bare_hops(struct hop_table *table, struct hop_cursor *cursor);
void run_return_hops(struct hop_table *table, struct hop_cursor *cursor,
		     struct return_stack *stack);

static inline bool is_hop(const struct hop *hop, const u8 *holds, u64 key, u64 start)
{
	return G_LIKELY(hop->key == key) && G_LIKELY(hop->start == start) &&
	       G_LIKELY(holds[hop->guard]);
}

/* @end is 0 if the key is open. */
static inline const struct hop *find_hop(struct hop_table *table, struct block_cache *blocks,
					 u64 key, u64 start, u64 end)
{
	const struct hop *hop = first_slot(table, key, start, end);

	if (G_LIKELY(is_hop(hop, blocks->holds, key, start) &&
		     ((key & KEY_OPEN) || hop->end == end)))
		return hop;
	return learn_hop(table, blocks, key, start, end);
}

/* Where the cycle counts and timestamps from @at on end, if they have the usual forms and are skipped. */
static inline size_t after_cycles(const struct hop_cursor *cursor, size_t at)
{
	for (size_t size; cursor->skips_cycles; at += size) {
		size = cycles_size(cursor->window->bytes + at);
		if (!size && cursor->skips_stamps)
			size = short_timestamp_size(cursor->window->bytes + at);
		if (!size || at + size > cursor->limit)
			break;
	}
	return at;
}

/* The size of the address packet at @at, or 0 if there is none. */
static inline size_t address_size_at(const struct hop_cursor *cursor, size_t at)
{
	size_t size = address_size(cursor->window->bytes + at);

	return G_LIKELY(at + size <= cursor->limit) ? size : 0;
}

/* The key for a Source Address packet at @at, which has @size bytes; or 0 if there is none. */
static inline u64 source_key(const struct hop_cursor *cursor, size_t at, size_t *size)
{
	const u8 *packet = cursor->window->bytes + at;
	u64 source;

	*size = cursor->has_sources ? source_size(packet) : 0;
	if (!*size || at + *size > cursor->limit)
		return 0;
	source = address_of(packet, *size, cursor->history);
	if (source < cursor->pc || source - cursor->pc > UINT16_MAX)
		return 0;
	return KEY_SOURCE | (source - cursor->pc);
}

/* The advance of an op at @at. Only skipped cycle counts overflow it, and then nobody reads it. */
static inline u32 advance_to(size_t at, size_t last)
{
	return (at - last) & OP_MAX_ADVANCE;
}

#endif
