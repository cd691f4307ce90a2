/* SPDX-License-Identifier: GPL-2.0 */
/* Follows a decoder through the trace, and knows which thread runs and what code it sees. */
#ifndef TRBE_FLOW_LOCATOR_H
#define TRBE_FLOW_LOCATOR_H

#include "decode/image/machine.h"
#include "decode/packet/timestamps.h"

#define LOCATOR_CACHE 16

/* All that an answer for a whole AUX buffer depends on. */
struct locator_scope {
	const struct address_space *space;
	u64 begin, end;
	u64 updates; /* of the machine */
	int cpu;
	bool has_thread, waits;
};

struct locator {
	const struct machine *machine;
	const struct segment *segment;
	int pid, tid;
	const struct task *task;
	bool waits; /* the unit gives WFI and WFE an atom */

	/* Answers that hold throughout the scope. */
	struct locator_scope scope;
	bool scope_checked; /* since the thread or the segment last changed */
	struct code cache[LOCATOR_CACHE];
	unsigned int cached, last;

	/* The last answer that took timestamps, and the offsets for which it holds. */
	struct code timed;
	size_t timed_from, timed_to;
	struct stamps stamps;
	struct hop_window window; /* on the segment; the path cache moves it */

	/*
	 * These count how often earlier answers have lapsed: all, all but those whose lifetime covers
	 * the new scope, and those that took timestamps.
	 */
	u64 view_epoch, epoch, timed_epoch;
};

void locator_init(struct locator *locator, const struct machine *machine);
void locator_clear(struct locator *locator);

/* Starts on @segment, which must stay valid, with the thread that its AUX buffer names. */
void locator_enter(struct locator *locator, const struct segment *segment);

/* Takes the thread from a context packet's IDs, which are 0 if the packets had none. */
void locator_set_context(struct locator *locator, u32 cid, u32 vmid);

static inline bool locator_is_past_timed(const struct locator *locator, size_t offset)
{
	return locator->timed_to && (offset < locator->timed_from || offset >= locator->timed_to);
}

/* The slow part of locator_advance(). */
void locator_lapse(struct locator *locator, size_t offset);

/* Brings the epochs up to date for the packet at @offset in the segment. */
static inline void locator_advance(struct locator *locator, size_t offset)
{
	if (!locator->scope_checked || locator_is_past_timed(locator, offset))
		locator_lapse(locator, offset);
}

/* What was at @address for the packet at @offset. The result is valid until the next call. */
const struct code *locator_find(struct locator *locator, u64 address, size_t offset);

/* Whether @code, the last answer, holds only until timed_epoch changes. */
static inline bool locator_used_time(const struct locator *locator, const struct code *code)
{
	return code == &locator->timed;
}

#endif
