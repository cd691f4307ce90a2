/* SPDX-License-Identifier: GPL-2.0 */
/* One profile from many inputs, with an account of those that had nothing to add. */
#ifndef TRBE_ANALYSIS_PROFILE_SUM_H
#define TRBE_ANALYSIS_PROFILE_SUM_H

#include <trbe/profile.h>

#include "decode/analysis/profile/profile.h"
#include "decode/analysis/profile/target.h"

enum context_policy {
	CONTEXTS_IGNORED,
	CONTEXTS_KEPT, /* if the inputs have them, which all or none must */
	CONTEXTS_NEEDED,
};

struct profile_sum {
	const struct target *target; /* NULL for all binaries */
	struct reporter *reporter;
	struct profile total;
	enum context_policy contexts;
	char *first_input; /* the name of the first that added to the total */
	GArray *misses; /* of struct trbe_error: why the first inputs that added nothing did so */
	u64 missed, gapped; /* how many inputs added nothing, and how many had gaps */

	/* If set, this is given each capture's counts before they are up to date, to walk its calls. */
	void (*follow_calls)(void *context, struct trbe_counts *counts);
	void *context;
};

/* @target and @reporter must outlive the sum. */
void profile_sum_init(struct profile_sum *sum, const struct target *target,
		      struct reporter *reporter);
void profile_sum_clear(struct profile_sum *sum);

/* @name is for messages. @counts is what @input was made from, or NULL. */
int profile_sum_add(struct profile_sum *sum, const struct profile *input, const char *name,
		    struct trbe_counts *counts, struct trbe_error *err);

/* As trbe_profile_add_counts(). If calls are to be followed, @counts must not have been updated. */
int profile_sum_add_counts(struct profile_sum *sum, struct trbe_counts *counts,
			   struct trbe_error *err);

/* Adds the capture's trace, which is counted with @opts, or else its branch stacks. */
int profile_sum_add_capture(struct profile_sum *sum, struct trbe_capture *capture,
			    const struct trbe_counts_opts *opts, struct trbe_error *err);

/* Settles the total. Warns of each input that added nothing, and fails if none added anything. */
int profile_sum_finish(struct profile_sum *sum, struct trbe_profile_summary *summary,
		       struct trbe_error *err);

#endif
