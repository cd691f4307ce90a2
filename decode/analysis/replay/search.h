/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the nearest tick at which a replay has to stop. */
#ifndef TRBE_ANALYSIS_REPLAY_SEARCH_H
#define TRBE_ANALYSIS_REPLAY_SEARCH_H

#include "decode/analysis/replay/window.h"

#define SEARCH_INTERRUPTED (NO_TICK - 1)

/* It matches instructions of user code. */
struct query {
	bool backward;
	bool gaps;		 /* those that may hide @tid match too */
	int tid;		 /* or 0 for any thread */
	const GArray *addresses; /* of u64, ascending; or NULL for any address */
};

/*
 * The first match from the tick @from on, or the last before it. NO_TICK if the survey has none, or
 * SEARCH_INTERRUPTED.
 */
u64 search(struct windows *windows, const struct query *query, u64 from);

#endif
