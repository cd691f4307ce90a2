/* SPDX-License-Identifier: GPL-2.0 */
/* Branch stacks that add up to a binary's profile. */
#ifndef TRBE_ANALYSIS_PROFILE_BRANCH_STACKS_H
#define TRBE_ANALYSIS_PROFILE_BRANCH_STACKS_H

#include "decode/analysis/profile/binary_profile.h"

/* The records are at the file's addresses, or OUTSIDE, and the oldest comes first. */
typedef void stack_fn(void *context, const struct perf_branch_entry *records, size_t count);

/* What the counts must be divided by to keep the stacks small. */
u64 stacks_scale(const struct binary_profile *profile);

void for_each_stack(const struct binary_profile *profile, u64 scale, stack_fn *visit,
		    void *context);

#endif
