/* SPDX-License-Identifier: GPL-2.0 */
/* Pairs a timeline's marks into slices, and leaves out those that a picture is not to have. */
#ifndef TRBE_ANALYSIS_TIMELINE_SLICES_H
#define TRBE_ANALYSIS_TIMELINE_SLICES_H

#include <trbe/calls.h>

#include "decode/analysis/timeline/marks.h"

struct slice_cost {
	u64 instructions, cycles; /* with all that it called; 0 if unknown */
	struct trbe_estimate nanoseconds;
};

/* The writer of a format. Times never go back within a track. */
struct slice_sink {
	/* The start of a slice, or an exception, which has no end. */
	void (*start)(struct slice_sink *sink, const struct timeline_track *track,
		      enum mark_type type, u32 label, u64 time);
	void (*end)(struct slice_sink *sink, const struct timeline_track *track, u64 time,
		    const struct slice_cost *cost);
	const struct mark_sink *marks; /* has the labels */
	bool failed;
};

struct slice_totals {
	u64 instructions; /* that were selected */
	u64 calls;	  /* of the selected function, as far as they were counted for .one_call */
	u64 slices;
	bool flattened; /* some calls were too deep to get a length */
};

/* A call with @max_nesting or more frames below it gets no length. */
int slices_follow(struct trbe_capture *capture, const struct trbe_timeline_opts *opts,
		  unsigned int max_nesting, struct slice_sink *sink, struct slice_totals *totals,
		  struct trbe_error *err);

#endif
