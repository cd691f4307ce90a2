/* SPDX-License-Identifier: GPL-2.0 */
/* One recording of the workload, made and decoded in memory. */
#ifndef TRBE_SELFTEST_TRIAL_H
#define TRBE_SELFTEST_TRIAL_H

#include <jansson.h>
#include <trbe/record.h>

#include "userspace/selftest/rounds.h"
#include "userspace/selftest/workload.h"

struct trial {
	char *problem; /* the first, as a sentence; or NULL. After one, no more is run. */
	struct workload workload;
	size_t ring_size;

	/* From trial_finish(). */
	GBytes *capture;      /* a perf.data that names no host; NULL if none was made */
	struct tally ran;     /* the calls as the workload counted them, the rest by construction */
	struct tally decoded; /* as trbe report counts */
	struct trbe_totals totals;
	json_t *gaps;		  /* a count for each cause */
	json_t *declined;	  /* bytes for each reason */
	struct follower follower; /* it has seen the decode, unless there was a filter */

	struct trbe_record_opts opts;
	struct trbe_recording *recording;
	char *path;
	int fd;
};

/* Readies this process, so that its recordings write no file and ask no server. Call it once. */
void trials_prepare(void);

/*
 * Starts a workload on @cpu and traces it with @opts, which need no output and no process. The
 * ring is smaller than asked for if the locked-memory limit demands it.
 */
struct trial *trial_start(int cpu, const struct trbe_record_opts *opts);

void trial_run(struct trial *trial, uint32_t rounds);
void trial_finish(struct trial *trial);

/* Takes @problem, which may be NULL, and keeps it if it is the first. */
void trial_fail(struct trial *trial, char *problem);

void trial_free(struct trial *trial);

#endif
