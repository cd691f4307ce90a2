/* SPDX-License-Identifier: GPL-2.0 */
/* The samples of a perf.data that carry a branch stack, as "perf record -b" writes them. */
#ifndef TRBE_INPUT_PERF_BRANCH_SAMPLES_H
#define TRBE_INPUT_PERF_BRANCH_SAMPLES_H

#include "decode/input/perf/stream.h"
#include "decode/input/recording.h"

struct branch_sample {
	const struct perf_event_attr
		*attr; /* its branch_sample_type says which branches are kept */
	u16 misc;
	int cpu, pid, tid; /* or TRBE_NO_ID */
	u64 time;	   /* as recording.h defines it */
	u64 ip;		   /* or TRBE_NO_ADDRESS */
	u64 period;	   /* or 0 */

	/*
	 * Newest first. A branch between privilege levels, of which only one is recorded, leaves
	 * a half record: its other address is 0.
	 */
	const struct perf_branch_entry *entries;
	size_t count;

	/* Of a snapshot at a wrap: the end of that AUX record, and the WRAP_ flags. */
	u64 wrap_offset;
	u32 wrap_state;
};

#define WRAP_USER     0x1 /* branches at EL0 were being recorded */
#define WRAP_FILTERED 0x4 /* some kinds of branch were left out */
#define WRAP_FROZEN   0x8 /* recording had stopped before the snapshot */

/* @sample is valid only during the call. Returns 0, or a negative errno that ends the walk. */
typedef int branch_sample_fn(void *context, const struct branch_sample *sample,
			     struct trbe_error *err);

/*
 * Visits the samples in the order of the file, which is time order only for each CPU. An input
 * that is no perf.data has none. Damaged samples are left out, with a warning.
 */
int for_each_branch_sample(struct recording *recording, branch_sample_fn *visit, void *context,
			   struct trbe_error *err);

/* The same for the samples of the tracepoint brbe:brbe_wrap. */
int for_each_wrap_snapshot(struct recording *recording, branch_sample_fn *visit, void *context,
			   struct trbe_error *err);

/* Whether every taken branch is recorded, so that the code between two records ran straight. */
bool records_every_branch(const struct perf_event_attr *attr);

/* One of PERF_BR_*. */
u8 perf_branch_type(enum trbe_branch_kind kind);

#endif
