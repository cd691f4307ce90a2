/* SPDX-License-Identifier: GPL-2.0 */
/* A profile of the branch stacks that "perf record -b" samples. */
#ifndef TRBE_ANALYSIS_PROFILE_FROM_SAMPLES_H
#define TRBE_ANALYSIS_PROFILE_FROM_SAMPLES_H

#include "decode/analysis/profile/profile.h"
#include "decode/run/capture.h"

/*
 * @profile must be empty, and its source stays so if the capture has no branch stacks. It warns of
 * code that is missing: of the binary @only, or of any if that is NULL.
 */
int profile_add_samples(struct profile *profile, struct trbe_capture *capture,
			const struct build_id *only, struct trbe_error *err);

#endif
