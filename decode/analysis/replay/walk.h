/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Goes through a capture's slices, and numbers what concerns one process. Each instruction of its
 * threads takes one tick, and so does each gap that may hide some of its user code.
 */
#ifndef TRBE_ANALYSIS_REPLAY_WALK_H
#define TRBE_ANALYSIS_REPLAY_WALK_H

#include "decode/analysis/selection.h"
#include "decode/run/merge.h"

#define NO_TICK UINT64_MAX

/* Asked between batches whether a long walk is to be given up. */
struct interrupt {
	bool (*is_pending)(void *context);
	void *context;
};

/* What is walked. Ticks count from the start of @scope. */
struct course {
	struct trbe_capture *capture;
	struct merge_scope scope;
	int pid;
	u64 death; /* the time at which the process was gone, or UINT64_MAX */
	struct interrupt interrupt;
};

/* Whether a gap is known to hide no thread but the one that it names. */
static inline bool hides_only(int tid, enum trbe_cause cause)
{
	return tid != TRBE_NO_ID && (cause == TRBE_CAUSE_WRAP || cause == TRBE_CAUSE_OVERWRITTEN ||
				     lacks_only_code(cause));
}

/* Where a walk can start. */
struct waypoint {
	struct merge_mark *mark; /* NULL at the start of the course */
	u64 tick;
	u64 batches; /* that come before it */
};

struct walk {
	const struct course *course;
	struct merge *merge;
	bool patient; /* it cannot be interrupted */
	bool interrupted;

	struct merged hole;	   /* stands for what a ring overwrote between two snapshots */
	const struct merged *held; /* the slice after that, or NULL */

	const struct merged *merged;
	bool at_batch;	     /* the slice opens one */
	bool ours;	     /* the slice concerns the process */
	u64 tick, next_tick; /* the slice's first, and that after its last */
	u64 batches;	     /* that have been opened, counting the slice's */
};

void walk_init(struct walk *walk, const struct course *course, enum detail detail,
	       const struct waypoint *from);
void walk_clear(struct walk *walk);

/* Returns false at the end, or if interrupted. */
bool walk_next(struct walk *walk);

/* The waypoint just before the slice, which must open a batch. Free its mark with g_free(). */
struct waypoint walk_waypoint(const struct walk *walk);

/* Whether the slice is the first after @waypoint. */
static inline bool walk_is_at(const struct walk *walk, const struct waypoint *waypoint)
{
	return walk->batches > waypoint->batches;
}

#endif
