/* SPDX-License-Identifier: GPL-2.0 */
/* Enters what one capture holds, trace or branch stacks, into an empty profile. */
#ifndef TRBE_ANALYSIS_PROFILE_BUILDER_H
#define TRBE_ANALYSIS_PROFILE_BUILDER_H

#include "decode/analysis/counts/counter.h"
#include "decode/analysis/profile/profile.h"

void profile_add_trace(struct profile *profile, struct trbe_counts *counts);

/*
 * Leaves the profile's source empty if the capture has no branch stacks. It warns of code that is
 * missing: of the binary @only, or of any if that is NULL.
 */
int profile_add_samples(struct profile *profile, struct trbe_capture *capture,
			const struct build_id *only, struct trbe_error *err);

/* Where _text was in the kernel that ran. */
u64 kernel_text(const struct trbe_image *image);

/* The build ID that the capture gives for @image, or once that is loaded the file's own. */
const struct build_id *recorded_id(const struct trbe_image *image);

/*
 * What a profile knows @image by: its build ID or, for a file that has none, a digest of its
 * code. The size is 0 if there is neither.
 */
struct build_id profile_id(const struct trbe_image *image);

#endif
