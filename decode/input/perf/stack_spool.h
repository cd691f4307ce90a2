/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Branch stacks, kept for a walk that meets them in another order than the file's. Their records
 * go to a temporary file, since the capture may be compressed and the heap must stay small.
 */
#ifndef TRBE_INPUT_PERF_STACK_SPOOL_H
#define TRBE_INPUT_PERF_STACK_SPOOL_H

#include <stdio.h>

#include "decode/input/perf/branch_samples.h"

struct spool {
	FILE *file;
	u64 count;
	GBytes *bytes;
};

int spool_open(struct spool *spool, struct trbe_error *err);

/* Returns the index of the entry. A failure shows in spool_seal(). */
u64 spool_add(struct spool *spool, const struct perf_branch_entry *entry);

/* Ends the adding, and allows spool_at(). */
int spool_seal(struct spool *spool, struct trbe_error *err);
const struct perf_branch_entry *spool_at(const struct spool *spool, u64 index);

void spool_clear(struct spool *spool);

/*
 * Whether a record is of a branch instruction that stayed at its privilege level. The others are
 * exceptions and their returns, which are also the only half records.
 */
bool is_plain_record(const struct perf_branch_entry *entry);

#endif
