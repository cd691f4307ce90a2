/* SPDX-License-Identifier: GPL-2.0 */
/* What the page needs of a struct trbe_latency, beside its public functions. */
#ifndef TRBE_ANALYSIS_LATENCY_LATENCY_H
#define TRBE_ANALYSIS_LATENCY_LATENCY_H

#include <trbe/latency.h>

struct trbe_capture *latency_capture(const struct trbe_latency *latency);

/* The names that were selected, with commas between them. */
const char *latency_functions(const struct trbe_latency *latency);

#endif
