/* SPDX-License-Identifier: GPL-2.0 */
/* Samples that carry branch records: those of "perf record -b", and BRBE snapshots at wraps. */
#ifndef TRBE_INPUT_PERF_BRANCH_SAMPLES_H
#define TRBE_INPUT_PERF_BRANCH_SAMPLES_H

#include "decode/input/perf/stream.h"
#include "decode/input/recording.h"

/* What messages call the contents of a spool. */
#define BRANCH_RECORDS "the branch records"

struct branch_sample {
	/* Its branch_sample_type says which branches are recorded. */
	const struct perf_event_attr *attr;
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

	/* Of a BRBE snapshot: the AUX offset at which the trace wrapped, and the WRAP_ flags. */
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
 * Visits the samples in the order in which they were written, which is time order only for each
 * CPU. A stream has those that it has been fed so far, and fails if it could not keep them all. An
 * Arm snapshot has none. Damaged samples are left out, with a warning.
 */
int for_each_branch_sample(struct recording *recording, branch_sample_fn *visit, void *context,
			   struct trbe_error *err);

/*
 * The same for the BRBE snapshots at wraps, which are samples of the tracepoint brbe:brbe_wrap.
 * @position starts as 0. A later call with it visits only those that have arrived since.
 */
int for_each_wrap_snapshot(struct recording *recording, u64 *position, branch_sample_fn *visit,
			   void *context, struct trbe_error *err);

/* For the reader of a stream: keeps @record for the two walks above, if either would visit it. */
void keep_branch_sample(struct recording *recording, const struct perf_record *record, u64 time);

/* Warns if the samples so far could not all be kept. */
void flush_branch_samples(struct recording *recording);

/*
 * Whether a record is of a branch instruction that stayed at its privilege level. The others are
 * exceptions and their returns, which are also the only half records.
 */
bool is_plain_record(const struct perf_branch_entry *entry);

/* Whether every taken branch is recorded, so that the code between two records ran straight. */
bool records_every_branch(const struct perf_event_attr *attr);

/* One of PERF_BR_*. */
u8 perf_branch_type(enum trbe_branch_kind kind);

#endif
