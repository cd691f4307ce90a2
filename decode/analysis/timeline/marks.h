/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread did, as a sequence of marks, each with its instructions, cycles and time. */
#ifndef TRBE_ANALYSIS_TIMELINE_MARKS_H
#define TRBE_ANALYSIS_TIMELINE_MARKS_H

#include <trbe/latency.h>

#include "decode/base/util.h"

/* Tracks are numbered from 0, in the order in which they appear. */
struct timeline_track {
	unsigned int index;
	int cpu, pid, tid; /* where the thread was first seen */
};

enum label_type {
	LABEL_WAIT,
	LABEL_PREEMPTED,
	LABEL_FUNCTION,
	LABEL_GAP,
	LABEL_EXCEPTION,
};

/* What a mark is called. Labels are numbered too, and the first two have their type as number. */
struct timeline_label {
	enum label_type type;
	struct trbe_image *image;	  /* of a function */
	const struct trbe_symbol *symbol; /* NULL for all of the image's code that has none */
	bool kernel;
	enum trbe_cause cause;	/* of a gap */
	unsigned int exception; /* as in struct trbe_exception */
};

enum mark_type {
	/* Each of these starts a slice. */
	MARK_CALL,	/* at a function's first instruction */
	MARK_CONTINUED, /* for a function that was running already */
	MARK_INLINED,
	MARK_GAP,  /* it lasts until the thread is next seen */
	MARK_WAIT, /* the thread is off its CPU; this comes only between a stop and a resume */

	MARK_END, /* of the innermost slice */
	MARK_EXCEPTION,
	MARK_STOP,   /* the thread goes out of the trace's sight */
	MARK_RESUME, /* and comes back */
};

struct timeline_mark {
	u8 type;     /* an enum mark_type */
	bool wanted; /* a start: a call of the wanted function begins, or is found running */
	bool cut;    /* an end: it was not seen */
	bool tail;   /* an end: the slice that starts next takes this one's place, by a tail call */
	u32 label;
	u64 number; /* of a wanted MARK_CALL, among all those */

	/* These never go back within a track. */
	u64 instructions, cycles;
	u64 time; /* an estimate, in nanoseconds */
};

/* What holds for several marks in a row. */
struct timeline_span {
	u64 earliest, latest; /* each of them truly happened between these times */
	bool counted;	      /* the unit counts cycles; if not, theirs mean nothing */
};

/* The time from the mark @start to @end, each in its span. */
static inline struct trbe_estimate time_between(u64 start, const struct timeline_span *start_span,
						u64 end, const struct timeline_span *end_span)
{
	u64 at_least = end_span->earliest - MIN(end_span->earliest, start_span->latest);
	u64 at_most = end_span->latest - MIN(end_span->latest, start_span->earliest);

	return (struct trbe_estimate){ CLAMP(end - start, at_least, MAX(at_least, at_most)),
				       at_least, at_most };
}

struct mark_sink {
	void (*take)(struct mark_sink *sink, const struct timeline_track *track,
		     const struct timeline_mark *marks, size_t count,
		     const struct timeline_span *span);
	GArray *labels; /* the sink's, to which each is added before the first mark that has it */
	bool done;	/* the sink sets this if it needs no more */
};

static inline const struct timeline_label *label_at(const struct mark_sink *sink, u32 number)
{
	return &g_array_index(sink->labels, struct timeline_label, number);
}

#endif
