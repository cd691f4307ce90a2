/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns what a decoder finds into events. It knows where execution must go on, so that it can
 * give each branch its target and notice when the trace and the code disagree.
 */
#ifndef TRBE_FLOW_FLOW_H
#define TRBE_FLOW_FLOW_H

#include "decode/flow/locator.h"

struct sink {
	void (*event)(struct sink *sink, const struct trbe_event *event);
	/* Optional: more bytes of a gap that is reported already, or of overwritten history. */
	void (*skipped)(struct sink *sink, const struct aux_buffer *aux, u64 bytes);
	/* Optional: a timestamp, on perf's clock. */
	void (*time)(struct sink *sink, u64 time);
};

struct flow {
	struct sink *sink;
	struct locator locator;
	const struct segment *segment;
	size_t offset; /* of the packet being decoded */

	u64 pc;	      /* the next instruction, or TRBE_NO_ADDRESS */
	bool running; /* something has run since the last pause or gap */

	bool branch_waits; /* for its target */
	struct trbe_event branch;

	bool gap_waits; /* for its end, which gives its size */
	struct trbe_event gap;
};

void flow_begin(struct flow *flow, const struct segment *segment, struct sink *sink);
void flow_end(struct flow *flow);

/* Instructions ran. @target is that of a taken branch, or TRBE_NO_ADDRESS if it comes later. */
void flow_range(struct flow *flow, const struct trbe_range *range, u64 target);

/* The trace says where execution is. */
void flow_address(struct flow *flow, u64 address);

void flow_exception(struct flow *flow, unsigned int type, u64 return_address);
void flow_pause(struct flow *flow);
void flow_timestamp(struct flow *flow, u64 timestamp);

/* Opens a gap, which lasts until the next event. @code, if given, is what @address lacks. */
void flow_lose(struct flow *flow, enum trbe_cause cause, const struct code *code, u64 address);

/* Accounts for the bytes before the segment's first sync, and returns their number. */
size_t flow_skip_to_sync(struct flow *flow);

/* The event for an AUX buffer that has no bytes. */
struct trbe_event gap_of_aux(const struct aux_buffer *aux);

#endif
