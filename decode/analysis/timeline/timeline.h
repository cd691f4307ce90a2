/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls over time: follows each thread's calls through a capture, and gives a sink their marks.
 * Without timestamps, each selected instruction takes 1 ns. The memory that this needs does not
 * grow with the length of the trace.
 */
#ifndef TRBE_ANALYSIS_TIMELINE_TIMELINE_H
#define TRBE_ANALYSIS_TIMELINE_TIMELINE_H

#include "decode/analysis/timeline/marks.h"

struct timeline_request {
	const struct trbe_events_opts *selection; /* or NULL */
	enum trbe_clock clock;
	/*
	 * The selection's functions are the wanted ones, of which there must be one. A call of one
	 * lasts until it returns to its caller, through any tail calls.
	 */
	bool whole_calls;
};

struct timeline_totals {
	u64 instructions; /* that were selected */
	u64 calls;	  /* the wanted ones that got a number */
};

/* @totals may be NULL. */
int timeline_follow(struct trbe_capture *capture, const struct timeline_request *request,
		    struct mark_sink *sink, struct timeline_totals *totals, struct trbe_error *err);

#endif
