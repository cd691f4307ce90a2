/* SPDX-License-Identifier: GPL-2.0 */
/* What trbe profile shares with trbe record --profile. */
#ifndef TRBE_CLI_PROFILE_H
#define TRBE_CLI_PROFILE_H

#include <trbe/profile.h>

#include "cli.h"

/* Exits for wrong usage. */
enum trbe_profile_format profile_format(const char *name);

/*
 * Completes @opts. @converter is the value of --convert, "" if it had none, or NULL. Returns the
 * exit status, and says what is wrong if anything is.
 */
int profile_start(struct trbe_profile **profile, struct trbe_profile_opts *opts,
		  const char *converter, const struct shared *shared);

/* Writes the profile, and says what it holds and what to run next: on @out, or if NULL as JSON. */
int profile_finish(struct trbe_profile *profile, const struct trbe_profile_opts *opts, FILE *out);

#endif
