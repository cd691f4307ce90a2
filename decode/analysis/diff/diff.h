/* SPDX-License-Identifier: GPL-2.0 */
/* Two sets of counts, function by function. */
#ifndef TRBE_ANALYSIS_DIFF_DIFF_H
#define TRBE_ANALYSIS_DIFF_DIFF_H

#include <trbe/diff.h>

#include "decode/run/capture.h"

enum side {
	BEFORE,
	AFTER,
	NR_SIDES,
};

struct trbe_diff {
	struct trbe_counts *counts[NR_SIDES];
	GPtrArray *changes;
	GStringChunk *names;
};

static inline u64 distance(u64 a, u64 b)
{
	return MAX(a, b) - MIN(a, b);
}

/* Whether two images, of different captures, hold the same code. */
bool is_same_image(const struct trbe_image *a, const struct trbe_image *b);

/* Fails unless @counts are of a capture, which @job needs. */
int check_has_trace(struct trbe_counts *counts, const char *job, struct trbe_error *err);

#endif
