/* SPDX-License-Identifier: GPL-2.0 */
/* The file for -fauto-profile, in the version that GCC 12 to 15 read. */
#ifndef TRBE_EXPORT_PGO_GCC_PROFILE_H
#define TRBE_EXPORT_PGO_GCC_PROFILE_H

#include "decode/analysis/profile/binary_profile.h"

GBytes *gcc_profile_new(const struct binary_profile *profile);

/* From a file's first bytes. */
bool is_gcc_profile(GBytes *start);

#endif
