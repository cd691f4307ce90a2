/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walker's inner loop. Nearly all trace is a few atom packets and then an address: a hop.
 * The same bytes from the same address always run the same blocks, so that a hop is walked through
 * the graph once, and from then on costs one hash lookup and one increment.
 */
#ifndef TRBE_FLOW_PATH_CACHE_H
#define TRBE_FLOW_PATH_CACHE_H

#include "decode/flow/block_cache.h"
#include "decode/packet/packet.h"

struct hops {
	struct graph *graph;
	struct hop *table;
	unsigned int bits; /* of its size */
	size_t used;
};

void hops_init(struct hops *hops, struct graph *graph);
void hops_clear(struct hops *hops);

/*
 * Counts each hop @step times, from @pc in the graph's current view, up to the first packet that
 * is not part of a plain hop. Moves @reader and @pc on, and returns the instructions that ran.
 */
u64 hops_run(struct hops *hops, struct packet_reader *reader, u64 *pc, int step);

/* A hop's count has 32 bits: flush before this many bytes of trace have gone through. */
#define HOPS_MAX_BYTES BIT(30)

/* Moves the counts to the graph, and forgets the hops. */
void hops_flush(struct hops *hops);

#endif
