/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as a file. Documentation/formats.md gives the format. */
#ifndef TRBE_EXPORT_PGO_COUNTS_FILE_H
#define TRBE_EXPORT_PGO_COUNTS_FILE_H

#include "decode/analysis/profile/profile.h"
#include "decode/input/perf/format.h"

#define COUNTS_VERSION	     2 /* version 1 is the same without contexts */
#define COUNTS_CHECKSUM_SIZE 32

bool is_counts_file(GBytes *file);

/* Fills an empty profile. @name is for messages. */
int counts_file_read(struct profile *profile, GBytes *file, const char *name,
		     struct trbe_error *err);

/* The profile must be settled. */
GBytes *counts_file_new(const struct profile *profile);

/* Appends the checksum to all that goes before it, and frees @contents. */
GBytes *counts_file_seal(GByteArray *contents);

#endif
