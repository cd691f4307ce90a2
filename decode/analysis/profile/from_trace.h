/* SPDX-License-Identifier: GPL-2.0 */
/* A profile of the exact counts of a trace, with mispredicts if there are BRBE samples too. */
#ifndef TRBE_ANALYSIS_PROFILE_FROM_TRACE_H
#define TRBE_ANALYSIS_PROFILE_FROM_TRACE_H

#include "decode/analysis/counts/counter.h"
#include "decode/analysis/profile/profile.h"

/* @profile must be empty. */
void profile_add_trace(struct profile *profile, struct trbe_counts *counts);

#endif
