/* SPDX-License-Identifier: GPL-2.0 */
/* A set of numbers with exact percentiles. A small number takes no memory, and a large one two words. */
#ifndef TRBE_ANALYSIS_LATENCY_DISTRIBUTION_H
#define TRBE_ANALYSIS_LATENCY_DISTRIBUTION_H

#include <trbe/latency.h>

#include "decode/base/util.h"

#define SMALL_VALUES 65536

struct distribution {
	u64 *small;	/* how often each value below SMALL_VALUES came */
	GArray *values; /* the others; once it is finished, all in ascending order */
	GArray *buckets;
	u64 count;
};

void distribution_init(struct distribution *distribution);
void distribution_clear(struct distribution *distribution);
void distribution_add_large(struct distribution *distribution, u64 value);

static inline void distribution_add(struct distribution *distribution, u64 value)
{
	if (value < SMALL_VALUES)
		distribution->small[value]++;
	else
		distribution_add_large(distribution, value);
}

/* It must come after the last value, and before the rest. It also fills in the buckets. */
void distribution_finish(struct distribution *distribution);

u64 distribution_percentile(const struct distribution *distribution, double percent);

#endif
