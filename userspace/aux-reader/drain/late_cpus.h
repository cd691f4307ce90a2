/* SPDX-License-Identifier: GPL-2.0 */
/* Gives events to the CPUs that come online during a recording, and marks what they have missed. */
#ifndef TRBE_AUX_READER_DRAIN_LATE_CPUS_H
#define TRBE_AUX_READER_DRAIN_LATE_CPUS_H

#include "userspace/aux-reader/events/events.h"

enum tracing {
	TRACING_ON,
	TRACING_OFF,
	TRACING_OVER,
};

struct late_cpus {
	int hotplug; /* readable when there may be news; or -1 */
	u64 heard;   /* when that last had nothing to say */
	u64 checked; /* when each CPU was last seen to have its events */
	bool blind;  /* some CPU will never have a side band */
};

/* Call this before the events are opened, and late_cpus_clear() after a failure too. */
int late_cpus_init(struct late_cpus *late, bool whole_cpus, struct trbe_error *err);
void late_cpus_clear(struct late_cpus *late);

/* Acts on the news, and appends marks to @batch. */
void late_cpus_update(struct late_cpus *late, struct events *events, enum tracing tracing,
		      GByteArray *batch);

#endif
