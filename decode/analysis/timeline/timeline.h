/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calls over time: for each thread, a track of nested slices with a time for every start and end.
 *
 * The trace has timestamps only now and then, so a thread's marks wait for its next timestamp, and
 * the time in between is shared out by instruction count. Without timestamps, each instruction
 * takes 1 ns. The memory that this needs does not grow with the length of the trace.
 */
#ifndef TRBE_ANALYSIS_TIMELINE_TIMELINE_H
#define TRBE_ANALYSIS_TIMELINE_TIMELINE_H

#include <trbe/calls.h>

#include "decode/base/util.h"

/* Tracks are numbered from 0, in the order in which they appear. */
struct timeline_track {
	unsigned int index;
	/* For a viewer. Where the trace gives none, or the same for many threads, these are made up. */
	int pid, tid;
};

enum label_type {
	LABEL_FUNCTION,
	LABEL_GAP,
	LABEL_EXCEPTION,
};

/* What a slice or an instant is called. Labels are numbered like tracks. */
struct timeline_label {
	unsigned int index;
	enum label_type type;
	const struct trbe_image *image;	  /* of a function */
	const struct trbe_symbol *symbol; /* NULL for all of the image's code that has none */
	enum trbe_cause cause;		  /* of a gap */
	unsigned int exception;		  /* as in struct trbe_exception */
};

enum mark_type {
	MARK_CALL,	/* a slice starts, at a function's first instruction */
	MARK_CONTINUED, /* a slice starts, for a function that was running already */
	MARK_GAP,	/* a slice starts, and lasts until the thread is next seen */
	MARK_END,	/* the innermost slice ends */
	MARK_EXCEPTION, /* an instant */
};

struct timeline_mark {
	enum mark_type type;
	unsigned int label; /* its index; not for MARK_END */
	u64 time;	    /* in nanoseconds; it never goes back within a track */
	u64 instructions;   /* for the end of a function: all that ran in the slice; else 0 */
};

/* The writer of a format. It is told of each track and label before the first mark that uses it. */
struct timeline_sink {
	/* @first is the thread's first step. */
	void (*track)(struct timeline_sink *sink, const struct timeline_track *track,
		      const struct trbe_step *first);
	void (*label)(struct timeline_sink *sink, const struct timeline_label *label);
	void (*mark)(struct timeline_sink *sink, const struct timeline_track *track,
		     const struct timeline_mark *mark);
};

struct timeline_totals {
	u64 instructions;
	bool flattened; /* some calls were too deep to get a length */
};

struct timeline;

/* @timed is has_timestamps(). A call with @max_depth or more frames below it gets no length. */
struct timeline *timeline_new(struct timeline_sink *sink, bool timed, unsigned int max_depth);
void timeline_free(struct timeline *timeline);

/* Takes the steps of trbe_calls_next(), in their order. */
void timeline_add(struct timeline *timeline, const struct trbe_step *step);

/* Passes on the marks that still wait. */
struct timeline_totals timeline_finish(struct timeline *timeline);

#endif
