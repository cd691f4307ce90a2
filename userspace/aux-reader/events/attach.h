/* SPDX-License-Identifier: GPL-2.0 */
/* Opens a recording's events so that no thread of a running process is left with only some. */
#ifndef TRBE_AUX_READER_EVENTS_ATTACH_H
#define TRBE_AUX_READER_EVENTS_ATTACH_H

#include "userspace/aux-reader/events/events.h"
#include "userspace/aux-reader/events/hold.h"

/*
 * As events_open() and events_set_filter(). If that took a hold on the process, @hold is set, also
 * after a failure. Release it once tracing is on.
 */
int attach(struct events *events, const struct trbe_record_opts *opts, int thread,
	   const char *filter, struct hold **hold, struct trbe_error *err);

#endif
