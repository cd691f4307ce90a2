/* SPDX-License-Identifier: GPL-2.0 */
/* The branches' costs from a trace that is already counted, without decoding it again. */
#ifndef TRBE_ANALYSIS_BRBE_CORRELATE_H
#define TRBE_ANALYSIS_BRBE_CORRELATE_H

#include <trbe/correlate.h>

#include "decode/analysis/counts/counter.h"

/*
 * Returns NULL if the capture has no branch-stack samples, or, with a warning, if they cannot be
 * read. No sample is placed, and a branch that was never sampled is left out.
 */
struct trbe_correlation *correlate_counts(struct trbe_counts *counts);

/* The edge's count times its sampled mispredict rate. @correlation may be NULL. */
u64 edge_mispredicts(const struct trbe_correlation *correlation, const struct edge_count *edge);

#endif
