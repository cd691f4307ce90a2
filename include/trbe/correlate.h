/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libtrbe: join a capture's branch-stack samples with its trace.
 *
 * The trace has every branch, but does not say which were mispredicted. A sample has that for the
 * last few taken branches. The rules in <trbe/trbe.h> hold here too.
 */
#ifndef TRBE_CORRELATE_H
#define TRBE_CORRELATE_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most branches that a sample's history can have. */
#define TRBE_MAX_HISTORY 16384

enum trbe_placement {
	TRBE_MATCHED,	    /* at one point of the trace */
	TRBE_AMBIGUOUS,	    /* it fits several, or one and a gap */
	TRBE_OUTSIDE_TRACE, /* the trace does not cover it */
	TRBE_CONFLICTING,   /* it contradicts the trace or the code: suspect a wrong image */
};

struct trbe_sample {
	enum trbe_placement placement;
	int cpu;
	int pid;
	int tid;
	uint64_t time; /* in nanoseconds of perf's clock; 0 if unknown */
	size_t records;

	/* If matched: which of its thread's taken branches in the trace it ends at, from 0. */
	uint64_t branch_index;
	/* If matched: that branch and those before it, newest first, back to a gap at most. */
	const struct trbe_branch *history;
	size_t history_length;

	/* If conflicting: the record that contradicts the code, or else the newest one. */
	struct trbe_branch conflict;
};

/* One source and target of a taken branch. The addresses as executed are those first seen. */
struct trbe_branch_cost {
	struct trbe_branch branch;
	uint64_t taken;	       /* exact, from the trace */
	uint64_t sampled;      /* records of it in all samples */
	uint64_t mispredicted; /* those that were */
	uint64_t timed;	       /* those that have a count of cycles since the record before */
	uint64_t cycles;       /* the sum of these counts */
};

struct trbe_correlation_totals {
	uint64_t samples;
	uint64_t matched;
	uint64_t ambiguous;
	uint64_t outside_trace;
	uint64_t conflicting;
	uint64_t taken_branches; /* in the trace */
};

struct trbe_correlation_opts {
	size_t size;
	bool samples_only;    /* leave the trace alone: no sample is placed, and .taken is 0 */
	unsigned int history; /* branches to give with each matched sample */
	/* Called for each sample, in time order within a thread. It is valid during the call. */
	void (*visit)(void *context, const struct trbe_sample *sample);
	void *context;
};

struct trbe_correlation;

/*
 * Fails with -ENODATA, and without decoding, if the capture has no branch-stack samples.
 *
 * A stream keeps its samples in a temporary file; if it could not, this fails with the reason.
 * Placing them takes all of the stream's trace, so this fails with -EINVAL before the stream's end,
 * or if its trace has been decoded already. With .samples_only it works at any time, on the
 * samples so far.
 */
struct trbe_correlation *trbe_correlate(struct trbe_capture *capture,
					const struct trbe_correlation_opts *opts,
					struct trbe_error *err);

const struct trbe_correlation_totals *trbe_correlation_totals(struct trbe_correlation *correlation);

/* Branches come worst first, by trbe_estimated_mispredicts(). Past the last one there is NULL. */
const struct trbe_branch_cost *trbe_correlation_branch(struct trbe_correlation *correlation,
						       size_t index);

/* The branch at @from, summed over its targets, or NULL if it was never sampled. */
const struct trbe_branch_cost *trbe_correlation_at(struct trbe_correlation *correlation,
						   const struct trbe_location *from);

/* The exact count times the sampled rate. */
uint64_t trbe_estimated_mispredicts(const struct trbe_branch_cost *cost);

void trbe_correlation_free(struct trbe_correlation *correlation);

#ifdef __cplusplus
}
#endif

#endif
