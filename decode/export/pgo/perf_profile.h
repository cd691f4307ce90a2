/* SPDX-License-Identifier: GPL-2.0 */
/* A perf.data in which one made-up process maps the binary and is sampled with branch stacks. */
#ifndef TRBE_EXPORT_PGO_PERF_PROFILE_H
#define TRBE_EXPORT_PGO_PERF_PROFILE_H

#include "decode/analysis/profile/binary_profile.h"

/* To keep the file small, its counts are divided by the number that is left in @scale. */
GBytes *perf_profile_new(const struct binary_profile *profile, u64 *scale);

/* Whether a file that starts so was written by perf_profile_new(), and is no recording. */
bool is_perf_profile(GBytes *start);

#endif
