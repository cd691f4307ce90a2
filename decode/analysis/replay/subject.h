/* SPDX-License-Identifier: GPL-2.0 */
/* Which process a replay is of, and which thread it shows first. */
#ifndef TRBE_ANALYSIS_REPLAY_SUBJECT_H
#define TRBE_ANALYSIS_REPLAY_SUBJECT_H

#include "decode/analysis/replay/survey.h"

/* Some thread of the process. @pid and @tid are the user's choice, or 0. */
const struct task *choose_process(struct trbe_capture *capture, int pid, int tid,
				  struct trbe_error *err);

/* The last stop of the process that says how it ended, or NULL. */
const struct stop *find_ending(struct trbe_capture *capture, int pid);

/* The thread that brought about @ending, which may be NULL; or else the last that ran; or 0. */
int choose_thread(const struct survey *survey, const struct stop *ending);

/*
 * Makes @scope the next longer tail of the capture, or the shortest if @bytes is 0. @bytes becomes
 * its size, or UINT64_MAX for the whole.
 */
void lengthen_tail(struct trbe_capture *capture, u64 *bytes, struct merge_scope *scope);

#endif
