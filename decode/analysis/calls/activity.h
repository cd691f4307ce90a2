/* SPDX-License-Identifier: GPL-2.0 */
/* For each CPU, how much ran and what was lost in each part of the capture. */
#ifndef TRBE_ANALYSIS_CALLS_ACTIVITY_H
#define TRBE_ANALYSIS_CALLS_ACTIVITY_H

#include "decode/flow/ops.h"

#define STRIP_BINS 512

struct bin {
	u64 instructions;
	bool hole;
	enum trbe_cause cause; /* of the last hole */
};

struct strip {
	int cpu;
	u64 instructions, gaps;
	struct bin bins[STRIP_BINS];
	bool losing; /* trace is being lost since @last, until something runs again */
	u64 last;    /* where on the axis it last had something */
};

/* The axis is nanoseconds, or else instructions. Bins double in width until all of it fits. */
struct strips {
	bool timed;
	GTree *by_cpu;
	u64 origin, length, bin_width;
};

void strips_init(struct strips *strips, bool timed);
void strips_clear(struct strips *strips);
void strips_add(struct strips *strips, const struct slice *slice, int cpu);

/* Extends the holes that nothing ended. Returns the number of bins in use. */
unsigned int strips_finish(struct strips *strips);

#endif
