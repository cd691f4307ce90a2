/* SPDX-License-Identifier: GPL-2.0 */
/* One binary's counts as its optimisers need them. */
#ifndef TRBE_ANALYSIS_PROFILE_BINARY_PROFILE_H
#define TRBE_ANALYSIS_PROFILE_BINARY_PROFILE_H

#include "decode/analysis/profile/profile.h"
#include "decode/analysis/profile/target.h"

/* Each array holds struct flow_count, settled, at the file's addresses. */
struct binary_profile {
	const struct target *target;
	GHashTable *contexts; /* the binary's own, at the profile's addresses */
	GArray *ranges;
	GArray *branches;

	/*
	 * From the end of a range to the next instruction: past a branch that was not taken, an
	 * exception, or a call that returned.
	 */
	GArray *steps;

	/* Ranges joined up to a taken branch, as they lie between two branch records. */
	GArray *runs;
};

/* @binary must be settled. Fails if its counts lie outside the target's code. */
int binary_profile_init(struct binary_profile *profile, const struct target *target,
			const struct binary_counts *binary, enum profile_source source,
			struct trbe_error *err);
void binary_profile_clear(struct binary_profile *profile);

#endif
