/* SPDX-License-Identifier: GPL-2.0 */
/* Times each call of a function in a process and its descendants, without stopping them. */
#ifndef TRBE_AUX_READER_SLOW_SLOW_WATCH_H
#define TRBE_AUX_READER_SLOW_SLOW_WATCH_H

#include "userspace/aux-reader/stops/journal.h"
#include "userspace/aux-reader/trigger/functions.h"

struct slow_plan {
	const struct trbe_record_opts *opts;
	const struct site *site; /* it must outlive the watch */
	struct journal *journal;

	/*
	 * Another thread calls both, in this order, after each slow call that no snapshot holds yet.
	 * The first is to turn tracing off, and the second to save the rings; or if @last, to end.
	 */
	void (*pause)(void *context);
	void (*save)(void *context, bool last);
	void *context;
};

struct slow_watch;

struct slow_watch *slow_watch_new(const struct slow_plan *plan, struct trbe_error *err);

/*
 * Fills in the counts of calls in @summary, unless that is NULL. Returns 0, or fails if some
 * process could not be watched.
 */
int slow_watch_free(struct slow_watch *watch, struct trbe_record_summary *summary,
		    struct trbe_error *err);

#endif
