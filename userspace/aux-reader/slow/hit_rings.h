/* SPDX-License-Identifier: GPL-2.0 */
/* A ring on each CPU for the samples of breakpoints, read in the order of their times. */
#ifndef TRBE_AUX_READER_SLOW_HIT_RINGS_H
#define TRBE_AUX_READER_SLOW_HIT_RINGS_H

#include <linux/perf_event.h>

#include "userspace/aux-reader/slow/stopwatch.h"

struct ring_hit {
	struct hit hit;
	u64 id; /* of the event that was opened, of which the thread may have a copy; 0 for a loss */
};

struct hit_rings;

struct hit_rings *hit_rings_new(struct trbe_error *err);
void hit_rings_free(struct hit_rings *rings);

/* A breakpoint that does nothing but write a sample, and that new threads and children inherit. */
struct perf_event_attr hit_breakpoint(u64 address);

/* Opens @attr for @tid on each CPU, and appends the descriptors. Returns 0 or a negative errno. */
int hit_rings_add(struct hit_rings *rings, const struct perf_event_attr *attr, int tid,
		  GArray *fds);

/*
 * Returns the struct ring_hit up to @now, a time that was read before this call. They are valid
 * until the next.
 */
const GArray *hit_rings_read(struct hit_rings *rings, u64 now);

#endif
