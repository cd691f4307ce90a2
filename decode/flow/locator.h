/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a decoder through the trace, and knows which thread runs and what code it sees. */
#ifndef TRBE_FLOW_LOCATOR_H
#define TRBE_FLOW_LOCATOR_H

#include "decode/packet/segment.h"
#include "decode/image/machine.h"

#define LOCATOR_CACHE 16

struct locator {
	const struct machine *machine;
	const struct segment *segment;
	int pid, tid;
	const struct task *task;

	/* Answers that hold for all of the AUX buffer. */
	struct code cache[LOCATOR_CACHE];
	unsigned int cached, last;

	/* The last one that took timestamps, and the offsets for which it holds. */
	struct code timed;
	size_t timed_from, timed_to;
	GArray *stamps;
};

void locator_init(struct locator *locator, const struct machine *machine);
void locator_clear(struct locator *locator);

/* Starts on @segment, which must stay valid meanwhile, with the thread that its AUX buffer names. */
void locator_enter(struct locator *locator, const struct segment *segment);

/* Takes the thread from a context packet's IDs, which are 0 if the packets had none. */
void locator_set_context(struct locator *locator, u32 cid, u32 vmid);

/* What is at @address throughout the AUX buffer; that may be ambiguous. Valid until the next call. */
const struct code *locator_find_in_aux(struct locator *locator, u64 address);

/* What was at @address for the packet at @offset in the segment. Valid until the next call. */
const struct code *locator_find(struct locator *locator, u64 address, size_t offset);

/* The times between which all of the segment ran. */
struct when locator_segment_time(struct locator *locator);

static inline bool is_ambiguous(const struct code *code)
{
	return !code->bytes && code->failure == TRBE_CAUSE_AMBIGUOUS_IMAGE;
}

#endif
