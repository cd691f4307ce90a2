/* SPDX-License-Identifier: GPL-2.0 */
/* A process that runs program.S. It needs no file, and ends when we do. */
#ifndef TRBE_SELFTEST_WORKLOAD_H
#define TRBE_SELFTEST_WORKLOAD_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "userspace/selftest/program.h"

struct answer {
	uint64_t calls[NR_COUNTED]; /* since the process began */
	struct timespec begin, end; /* of the last burst */
};

struct workload {
	int pid; /* 0 unless it has been started */
	int socket;
	uint32_t rounds; /* so far */
	struct answer answer;
};

/* These two return NULL, or a sentence on why they failed. */

/* Starts the process, and ties it to @cpu. */
char *workload_start(struct workload *workload, int cpu);

/* Has it run a burst of one or more rounds, and waits for the answer. */
char *workload_run(struct workload *workload, uint32_t rounds);

/* How long the last burst took, by the process's own reading of the clock. */
uint64_t workload_nanoseconds(const struct workload *workload);

void workload_end(struct workload *workload);

#endif
