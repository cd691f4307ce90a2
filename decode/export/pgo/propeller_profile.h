/* SPDX-License-Identifier: GPL-2.0 */
/* Propeller's BranchFrequenciesProto: how often each branch was taken, and how often not. */
#ifndef TRBE_EXPORT_PGO_PROPELLER_PROFILE_H
#define TRBE_EXPORT_PGO_PROPELLER_PROFILE_H

#include "decode/analysis/profile/binary_profile.h"

GBytes *propeller_profile_new(const struct binary_profile *profile);

#endif
