/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The same atom packets from the same address always run the same blocks.
 * So a hop is walked through the blocks once, and from then on costs one lookup and one op.
 */
#ifndef TRBE_FLOW_PATH_CACHE_H
#define TRBE_FLOW_PATH_CACHE_H

#include "decode/flow/flow.h"
#include "decode/flow/hop_table.h"
#include "decode/packet/hop.h"

struct path_cache {
	struct block_cache blocks;
	struct hop_table plain;	  /* for trace without the return stack */
	struct hop_table returns; /* and for trace with it */
};

void path_cache_init(struct path_cache *cache, struct locator *locator, struct path_store *store);
void path_cache_clear(struct path_cache *cache);

/* Whether it should make way for an empty one, with a new store. */
bool path_cache_is_full(const struct path_cache *cache);

/*
 * Decodes hops for as long as they are in perfect order, and moves @reader and @flow on. The flow
 * must be at a known address, with no branch or gap waiting. If this stops inside an atom packet,
 * the reader stays before it, and the result is how many of its atoms are done.
 */
unsigned int path_cache_run(struct path_cache *cache, struct flow *flow,
			    struct packet_reader *reader);

/* The instructions from the flow's address up to an exception. Returns whether it took them. */
bool path_cache_run_up_to(struct path_cache *cache, struct flow *flow, u64 end);

#endif
