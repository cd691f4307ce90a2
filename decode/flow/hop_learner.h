/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a hop that is not in its first slot, or else walks it through the blocks and adds it. */
#ifndef TRBE_FLOW_HOP_LEARNER_H
#define TRBE_FLOW_HOP_LEARNER_H

#include "decode/flow/hop_table.h"

/*
 * With one of these, a key's low bits are no atom packets, but how far after the hop's start a
 * source address is, or the return address of an exception.
 */
#define KEY_SOURCE    BIT(62)
#define KEY_EXCEPTION BIT(63)

/* With this, they are the atoms themselves, the oldest in bit 0, and then a one. */
#define KEY_BARE BIT(34)

/*
 * With the return stack, a return has no address packet, and may come at any atom. A hop then also
 * ends at a return to a caller from before the hop, and the next starts inside an atom packet. Its
 * key has the atoms that are done already, and the range whose branch leads to its start.
 */
#define KEY_SKIP_SHIFT	 33
#define KEY_BRANCH_SHIFT 38

#define MAX_PUSHES 3

/* For @pops: the branch that ends the hop is a call, which needs an address packet. */
#define CANNOT_POP 100

struct return_hop {
	struct hop hop;
	u64 to_caller; /* all ones if the next hop starts at the top of the stack; hop.end is then 0 */
	int32_t pushed[MAX_PUSHES]; /* by its calls that do not return within it, less its start */
	u32 ahead;     /* the offset of the slot that came two hops later last time, to prefetch */
	u32 state;     /* the upper half of the next hop's key */
	u8 bytes;      /* the whole atom packets that it takes */
	u8 pops;       /* unless an address packet follows */
	int8_t growth; /* its pushes, less @pops */
} __attribute__((aligned(64)));

static inline u32 skip_of(u64 key)
{
	return FIELD(key, KEY_BRANCH_SHIFT - 1, KEY_SKIP_SHIFT);
}

static inline u32 branch_of(u64 key)
{
	return FIELD(key, KEY_BRANCH_SHIFT + STORE_NUMBER_BITS - 1, KEY_BRANCH_SHIFT);
}

/* These return NULL if the packets do not fit the code, or lead where there is none. */
const struct hop *learn_hop(struct hop_table *table, struct block_cache *blocks, u64 key, u64 start,
			    u64 end);
struct return_hop *learn_return_hop(struct hop_table *table, struct block_cache *blocks, u64 key,
				    u64 start);

#endif
