/* SPDX-License-Identifier: GPL-2.0 */
/* A profile for llvm-profgen with a block of counts for each calling context. */
#ifndef TRBE_EXPORT_PGO_LLVM_CONTEXTS_H
#define TRBE_EXPORT_PGO_LLVM_CONTEXTS_H

#include "decode/analysis/profile/binary_profile.h"

GBytes *llvm_context_profile_new(const struct binary_profile *profile);

#endif
