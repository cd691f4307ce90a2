/* SPDX-License-Identifier: GPL-2.0 */
/* Counts a capture's trace by calling context. */
#ifndef TRBE_ANALYSIS_PROFILE_FROM_CALLS_H
#define TRBE_ANALYSIS_PROFILE_FROM_CALLS_H

#include "decode/analysis/profile/profile.h"

/*
 * Adds the contexts of the binary @only, or of all if that is NULL. It decodes the capture, and on the
 * way feeds @counts, which must be new and needs trbe_counts_update() afterwards.
 */
void profile_add_contexts(struct profile *profile, struct trbe_counts *counts,
			  const struct build_id *only);

#endif
