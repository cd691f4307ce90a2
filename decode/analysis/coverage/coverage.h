/* SPDX-License-Identifier: GPL-2.0 */
/* A binary's counts by source file: each line, function and conditional branch, zeros too. */
#ifndef TRBE_ANALYSIS_COVERAGE_COVERAGE_H
#define TRBE_ANALYSIS_COVERAGE_COVERAGE_H

#include <trbe/coverage.h>

#include "decode/analysis/profile/binary_profile.h"

struct covered_line {
	unsigned int line;
	u64 count;
};

struct covered_function {
	const char *name; /* its linkage name */
	unsigned int line;
	u64 count;
	bool undecided;
};

struct covered_branch {
	unsigned int line;
	u64 address;
	u64 count, taken;
};

/* Each array is in the order of the lines. */
struct covered_file {
	struct trbe_covered public;
	GArray *lines, *functions, *branches;
};

struct trbe_coverage {
	struct trbe_covered totals;
	GPtrArray *files;
	GStringChunk *strings;
	u64 gaps;
};

struct trbe_coverage *coverage_new(const struct binary_profile *profile);

#endif
