/* SPDX-License-Identifier: GPL-2.0 */
/* The text form of LLVM's sample profile, which -fprofile-sample-use takes as it is. */
#ifndef TRBE_EXPORT_PGO_CLANG_PROFILE_H
#define TRBE_EXPORT_PGO_CLANG_PROFILE_H

#include "decode/analysis/profile/source_profile.h"

GBytes *clang_profile_new(const struct binary_profile *profile);

/* Whether a file starts as the binary form, which llvm-profgen writes. */
bool is_binary_clang_profile(GBytes *start);

struct source_rules clang_rules(const struct target *target);
void add_clang_name(GString *text, const char *name);

#endif
