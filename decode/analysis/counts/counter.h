/* SPDX-License-Identifier: GPL-2.0 */
/* The inside of struct trbe_counts, for the exporters. */
#ifndef TRBE_ANALYSIS_COUNTS_COUNTER_H
#define TRBE_ANALYSIS_COUNTS_COUNTER_H

#include "decode/analysis/counts/counts.h"
#include "decode/run/unordered.h"

/* Of enum trbe_flag. */
u64 counter_flags(const struct trbe_counts *counts);

/* Makes the counts close their capture when they are freed. Before the first result, add to these. */
struct counts *counter_take_capture(struct trbe_counts *counts);

/* As unordered_delegate(). trbe_counts_update() must follow the merge. */
const struct ops_sink *counter_delegate(struct trbe_counts *counts);

/* All that has been counted; valid until the next update. */
const struct counts *counter_counts(struct trbe_counts *counts);

#endif
