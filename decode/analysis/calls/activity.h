/* SPDX-License-Identifier: GPL-2.0 */
/* For each CPU, how much ran and what was lost in each slice of the capture. */
#ifndef TRBE_ANALYSIS_CALLS_ACTIVITY_H
#define TRBE_ANALYSIS_CALLS_ACTIVITY_H

#include <trbe/calls.h>

#include "decode/base/util.h"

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
	bool losing; /* since @last, and until something runs */
	u64 last;
};

/* The axis is nanoseconds, or else instructions. Bins double in width until all of it fits. */
struct strips {
	bool timed;
	GTree *by_cpu;
	u64 origin, length, bin_width;
};

void strips_init(struct strips *strips, bool timed);
void strips_clear(struct strips *strips);
void strips_add(struct strips *strips, const struct trbe_step *step);

/* Draws the holes that nothing ended. Returns the number of bins in use. */
unsigned int strips_finish(struct strips *strips);

#endif
