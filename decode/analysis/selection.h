/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a struct trbe_events_opts, each as a test. */
#ifndef TRBE_ANALYSIS_SELECTION_H
#define TRBE_ANALYSIS_SELECTION_H

#include "decode/run/capture.h"

struct selection {
	GHashTable *pids, *tids, *cpus; /* NULL for all */
	GArray *periods;		/* of struct trbe_period, each with an end */
	u64 from, until;		/* of them all */
	u64 last;
	bool skipping; /* the events are still before the @last branches */
	bool bridge;
	bool inlined;
	bool function; /* there are @names */
	GPtrArray *names;
	GHashTable *symbols; /* whether each that has been asked about matches one */
	GHashTable *held;    /* for each CPU, a gap from before a period whose end has not come */
};

int selection_init(struct selection *selection, const struct trbe_capture *capture,
		   const struct trbe_events_opts *given, struct trbe_error *err);
void selection_clear(struct selection *selection);

/* Tests the thread, the CPU and the time; for a gap, those of all that it may hide. */
bool selects_place(const struct selection *selection, const struct trbe_event *event);

bool selects_symbol(struct selection *selection, const struct trbe_symbol *symbol);

/*
 * Must see every event. Returns true, and fills in @gap, if @event ends a gap that began outside
 * the selection and reaches into it. Call it with NULL after the last, until it returns false.
 */
bool selection_releases(struct selection *selection, const struct trbe_event *event,
			struct trbe_event *gap);

/* Events come in time order, so nothing after this one is selected. */
static inline bool is_past(const struct selection *selection, const struct trbe_event *event)
{
	return event->time >= selection->until;
}

/* The trace is whole, and only the code of one thread could not be read. */
static inline bool lacks_only_code(enum trbe_cause cause)
{
	return cause == TRBE_CAUSE_MISSING_IMAGE || cause == TRBE_CAUSE_MISMATCHED_IMAGE ||
	       cause == TRBE_CAUSE_AMBIGUOUS_IMAGE || cause == TRBE_CAUSE_UNMAPPED ||
	       cause == TRBE_CAUSE_CHANGED_CODE;
}

#endif
