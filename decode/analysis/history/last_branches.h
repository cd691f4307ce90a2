/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's last taken branches, newest first, with each loop given once. */
#ifndef TRBE_ANALYSIS_HISTORY_LAST_BRANCHES_H
#define TRBE_ANALYSIS_HISTORY_LAST_BRANCHES_H

#include <trbe/history.h>

#include "decode/analysis/history/endings.h"

struct last_branches;

/* The arguments are as for find_endings(). */
struct last_branches *last_branches_new(struct trbe_capture *capture,
					const struct merge_scope *scope, u64 until, bool user_only,
					const struct ending *thread);
void last_branches_free(struct last_branches *last);

/* Returns NULL after the oldest. */
const struct trbe_history_branch *last_branch(struct last_branches *last, bool only_calls,
					      size_t index);

#endif
