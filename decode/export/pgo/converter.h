/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the tool that turns a profile into its optimiser's own file. */
#ifndef TRBE_EXPORT_PGO_CONVERTER_H
#define TRBE_EXPORT_PGO_CONVERTER_H

#include "decode/base/reporter.h"

/* @command is as .converter in struct trbe_profile_opts. */
int converter_check(const char *const *command, struct trbe_error *err);

/* Returns what the tool wrote, or NULL if it failed. Its warnings go to @reporter. */
GBytes *converter_run(const char *const *command, GBytes *profile, struct reporter *reporter,
		      struct trbe_error *err);

#endif
