/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one walk over a course leaves behind, so that any part of it can be gone over again: a
 * bounded number of checkpoints, and when each thread ran.
 */
#ifndef TRBE_ANALYSIS_REPLAY_SURVEY_H
#define TRBE_ANALYSIS_REPLAY_SURVEY_H

#include "decode/analysis/replay/follower.h"
#include "decode/analysis/replay/program.h"
#include "decode/input/stops.h"

struct checkpoint {
	struct waypoint where;
	struct follower *follower;
};

struct thread_life {
	int tid;
	u64 first_tick, end_tick; /* around its user code; equal if it ran none */
	u64 time;		  /* of its last user code */
	bool faulted;		  /* a fault followed that */
};

struct survey {
	struct course course;
	GArray *checkpoints; /* the first is at the start */
	struct follower *final;
	GHashTable *threads; /* of struct thread_life, by ID */

	u64 begin, end; /* the ticks since the process last ran exec */
	bool has_start; /* @begin is the program's first instruction */
	u64 last_loss;	/* the tick after the last gap in which trace was lost, or 0 */
};

/* Returns NULL if interrupted. */
struct survey *survey_new(const struct course *course, const struct program *program);
void survey_free(struct survey *survey);

static inline const struct checkpoint *checkpoint_at(const struct survey *survey, guint index)
{
	return &g_array_index(survey->checkpoints, struct checkpoint, index);
}

/* The last checkpoint that is not after @tick. */
guint survey_find(const struct survey *survey, u64 tick);

/* NULL if the thread has no slice. */
static inline const struct thread_life *survey_thread(const struct survey *survey, int tid)
{
	return g_hash_table_lookup(survey->threads, GINT_TO_POINTER(tid));
}

#endif
