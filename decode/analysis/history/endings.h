/* SPDX-License-Identifier: GPL-2.0 */
/* Follows the calls through a tail of the trace, to see where each thread ends and what went wrong. */
#ifndef TRBE_ANALYSIS_HISTORY_ENDINGS_H
#define TRBE_ANALYSIS_HISTORY_ENDINGS_H

#include "decode/analysis/calls/backtrace.h"
#include "decode/run/merge.h"

/* A thread at one point of its trace. */
struct moment {
	struct backtrace *callers;
	struct caller running; /* the top frame, at the address after its last instruction */
	struct onward onward;
	u64 pc; /* where it goes on, or TRBE_NO_ADDRESS */
	u64 time;
};

struct bad_return {
	struct moment moment;
	struct caller expected;
};

struct ending {
	int cpu, pid, tid;
	u64 instructions;
	u64 order;	    /* of its last slice among all */
	struct moment last; /* it has no callers if no instruction was decoded */

	/* What came after that, if anything. */
	bool has_exception, has_gap;
	struct trbe_exception exception;
	struct trbe_gap gap;

	GArray *bad_returns; /* the last few, oldest first */
};

/* Returns an array of struct ending, for the trace before the time @until. */
GPtrArray *find_endings(struct trbe_capture *capture, const struct merge_scope *scope, u64 until,
			bool user_only);

#endif
