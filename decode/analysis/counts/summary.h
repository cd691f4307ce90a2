/* SPDX-License-Identifier: GPL-2.0 */
/* Counts by function, thread and cause, in an order that does not depend on how it was made. */
#ifndef TRBE_ANALYSIS_COUNTS_SUMMARY_H
#define TRBE_ANALYSIS_COUNTS_SUMMARY_H

#include "decode/run/capture.h"
#include "decode/flow/counts.h"

struct summary {
	struct trbe_totals totals;
	GArray *functions;
	GArray *threads;
	GArray *losses;
};

struct summary *summary_new(struct trbe_capture *capture, const struct counts *counted);
void summary_free(struct summary *summary);

#endif
