// SPDX-License-Identifier: GPL-2.0
/*
 * Most processes make no thread or child in the moment that it takes to attach, and are not
 * disturbed. One that did is held still for a second try.
 */
#include "userspace/aux-reader/events/attach.h"

#include "userspace/aux-reader/proc.h"

/* For a process that cannot be held. */
#define MAX_TRIES 8

static bool is_same(const GArray *before, const GArray *after)
{
	return before && after && before->len == after->len &&
	       !memcmp(before->data, after->data, before->len * sizeof(int));
}

static int open_filtered(struct events *events, const struct trbe_record_opts *opts, int thread,
			 const char *filter, struct trbe_error *err)
{
	return events_open(events, opts, thread, err) ?: events_set_filter(events, filter, err);
}

int attach(struct events *events, const struct trbe_record_opts *opts, int thread,
	   const char *filter, struct hold **hold, struct trbe_error *err)
{
	if (opts->cpus || opts->program || thread)
		return open_filtered(events, opts, thread, filter, err);

	for (int tries = 1;; tries++) {
		g_autoptr(GArray) before = proc_family(opts->pid), after = NULL;
		int ret = open_filtered(events, opts, 0, filter, err);

		after = proc_family(opts->pid);
		if (*hold || is_same(before, after) || (ret && ret != -ESRCH) ||
		    !proc_thread_count(opts->pid))
			return ret;
		if (tries == MAX_TRIES) {
			if (!ret)
				events_mark_untraced(events, TRBE_NO_ID, opts->pid);
			return ret;
		}
		events_close(events);
		if (tries == 1)
			*hold = hold_process(opts->pid);
	}
}
