/* SPDX-License-Identifier: GPL-2.0 */
/* Reads each input of a profile by its kind. */
#ifndef TRBE_EXPORT_PGO_INPUTS_H
#define TRBE_EXPORT_PGO_INPUTS_H

#include "decode/analysis/profile/sum.h"

/* As trbe_profile_add_input(). @open has all its fields, and @err is not NULL. */
int profile_sum_add_input(struct profile_sum *sum, const char *path,
			  const struct trbe_open_opts *open, const struct trbe_counts_opts *opts,
			  struct trbe_error *err);

#endif
