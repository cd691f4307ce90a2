/* SPDX-License-Identifier: GPL-2.0 */
/* The latest taken branches of one thread, with its interrupts and the holes in its trace. */
#ifndef TRBE_ANALYSIS_BRBE_BRANCH_HISTORY_H
#define TRBE_ANALYSIS_BRBE_BRANCH_HISTORY_H

#include "decode/base/thread_key.h"

#define BRANCH_HISTORY_SIZE 32768

enum history_step_type {
	STEP_BRANCH,
	STEP_INTERRUPT, /* @from is its return address */
	STEP_HOLE,	/* the thread may have run unseen */
};

struct history_step {
	u64 from, to; /* @to may be TRBE_NO_ADDRESS */
	u64 branches; /* the thread's taken branches before this step */
	u8 type;
	u8 kind;
};

struct branch_history {
	struct history_step *steps; /* a ring, which grows up to BRANCH_HISTORY_SIZE */
	u64 count, branches, holes;
	u64 pc;		   /* where the thread goes on, or TRBE_NO_ADDRESS */
	bool in_exception; /* nothing has been seen to run since one was taken */
	bool paused;	   /* and tracing stopped within that exception */
};

void branch_history_add(struct branch_history *history, const struct trbe_event *event);
void branch_history_add_hole(struct branch_history *history);

/* If @event ends a pause that hid something, adds a hole. branch_history_add() does so too. */
void branch_history_check_return(struct branch_history *history, const struct trbe_event *event);

void branch_history_clear(struct branch_history *history);

/*
 * The step before position @at; positions count steps from the first. A step that is too old to be
 * kept, or that would come before the first, reads as a hole.
 */
static inline const struct history_step *branch_history_before(const struct branch_history *history,
							       u64 at)
{
	static const struct history_step hole = { .type = STEP_HOLE };

	return at && history->count - at < BRANCH_HISTORY_SIZE ?
		       &history->steps[(at - 1) % BRANCH_HISTORY_SIZE] :
		       &hole;
}

static inline bool step_is(const struct history_step *step, u64 from, u64 to)
{
	return step->from == from && (step->to == to || step->to == TRBE_NO_ADDRESS);
}

/* Where the first instruction of @event is, or would have been; TRBE_NO_ADDRESS if it has none. */
u64 event_start(const struct trbe_event *event);

/* A thread as a hash table's key. A sample always knows the process, but the trace may not. */
#define history_key(cpu, tid) GSIZE_TO_POINTER(thread_key(cpu, TRBE_NO_ID, tid))

#endif
