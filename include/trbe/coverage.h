/* SPDX-License-Identifier: GPL-2.0 */
/* libtrbe: which lines, functions and branches of a binary ran. The rules of trbe.h hold. */
#ifndef TRBE_COVERAGE_H
#define TRBE_COVERAGE_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This struct never changes. */
struct trbe_ratio {
	uint64_t found, hit;
};

struct trbe_covered {
	const char *file; /* NULL for the totals */
	struct trbe_ratio lines, functions;
	struct trbe_ratio branches; /* two for each conditional branch instruction */
	uint64_t
		undecided; /* functions that are left out, since the trace cannot show whether they ran */
};

struct trbe_coverage_opts {
	size_t size;
	const char *binary;	   /* an ELF file whose debug information can be found */
	const char *const *inputs; /* captures and counts files, ending with NULL */
	const char *output; /* for an lcov tracefile; "-" for standard output, or NULL for none */
	const struct trbe_open_opts *open; /* for the inputs, and for warnings; or NULL */
};

struct trbe_coverage;

/* Sums the inputs, and writes the output whole or not at all. */
struct trbe_coverage *trbe_coverage_new(const struct trbe_coverage_opts *opts,
					struct trbe_error *err);

const struct trbe_covered *trbe_coverage_totals(const struct trbe_coverage *coverage);

/* The source files, by their paths. Past the last one there is NULL. */
const struct trbe_covered *trbe_coverage_file(const struct trbe_coverage *coverage, size_t index);

/* The gaps in the trace behind the counts. If there are any, a count of zero may be wrong. */
uint64_t trbe_coverage_gaps(const struct trbe_coverage *coverage);

void trbe_coverage_free(struct trbe_coverage *coverage);

#ifdef __cplusplus
}
#endif

#endif
