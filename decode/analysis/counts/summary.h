/* SPDX-License-Identifier: GPL-2.0 */
/* Counts by function, thread and cause, in an order that does not depend on how they were made. */
#ifndef TRBE_ANALYSIS_COUNTS_SUMMARY_H
#define TRBE_ANALYSIS_COUNTS_SUMMARY_H

#include "decode/analysis/counts/counts.h"
#include "decode/run/unordered.h"

struct summary {
	struct trbe_totals totals;
	GArray *functions;
	GArray *threads;
	GArray *losses;
	GArray *declines;
};

struct summary *summary_new(struct trbe_capture *capture, const struct counts *counts,
			    bool inlined);
void summary_free(struct summary *summary);

#endif
