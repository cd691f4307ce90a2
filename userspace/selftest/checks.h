/* SPDX-License-Identifier: GPL-2.0 */
/* The checks that trbe selftest makes of one kind of core. */
#ifndef TRBE_SELFTEST_CHECKS_H
#define TRBE_SELFTEST_CHECKS_H

#include "userspace/selftest/cores.h"

enum status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_SKIPPED,
};

struct result {
	const char *name;
	enum status status;
	const char *detail; /* what was seen, what went wrong, or why it was skipped */
	json_t *figures;    /* of its recording; NULL if there was none */
	GBytes *capture;    /* or NULL */
};

/* Zero for what was not measured. */
struct measurements {
	double bytes_per_second;
	double instructions_per_byte;
	double slowdown;
	uint64_t trace_bytes; /* of all the checks */
	uint64_t accelerated_bytes;
	unsigned int wraps; /* whose loss was measured, in instructions */
	uint64_t median_loss;
	uint64_t max_loss;
};

/* Makes each check, and calls @visit as soon as it has the result. */
struct measurements checks_run(const struct core *core,
			       void (*visit)(void *context, const struct result *result),
			       void *context);

#endif
