/* SPDX-License-Identifier: GPL-2.0 */
/* Says why an input has nothing to add to a profile. */
#ifndef TRBE_ANALYSIS_PROFILE_EXPLAIN_H
#define TRBE_ANALYSIS_PROFILE_EXPLAIN_H

#include "decode/analysis/profile/profile.h"
#include "decode/analysis/profile/target.h"

/*
 * Returns 0 if @input has counts of @target, or of any binary if that is NULL. Otherwise fails with
 * the likeliest reason. @name is the input's, and @counts is NULL unless the input is trace.
 */
int explain_miss(const struct target *target, const struct profile *input, const char *name,
		 struct trbe_counts *counts, struct trbe_error *err);

#endif
