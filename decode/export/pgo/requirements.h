/* SPDX-License-Identifier: GPL-2.0 */
/* What each format needs of the binary. Without it, most optimisers write an empty profile in silence. */
#ifndef TRBE_EXPORT_PGO_REQUIREMENTS_H
#define TRBE_EXPORT_PGO_REQUIREMENTS_H

#include <trbe/profile.h>

#include "decode/analysis/profile/binary_profile.h"

/* What can be known before anything is recorded. */
int check_target(const struct target *target, enum trbe_profile_format format,
		 struct reporter *reporter, struct trbe_error *err);

/* What depends on the code that ran. */
int check_counts(const struct binary_profile *profile, enum trbe_profile_format format,
		 struct reporter *reporter, struct trbe_error *err);

#endif
