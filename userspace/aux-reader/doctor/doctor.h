/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRBE_AUX_READER_DOCTOR_DOCTOR_H
#define TRBE_AUX_READER_DOCTOR_DOCTOR_H

#include <trbe/record.h>

#include "userspace/aux-reader/host.h"

#define DEFAULT_RING_SIZE (4 * MIB)

#define REALTIME_REMEDY \
	"run as root, with CAP_SYS_NICE, or with a real-time limit (ulimit -r) of 1 or more"
#define LOCKED_MEMORY_REMEDY "raise ulimit -l or the sysctl kernel.perf_event_mlock_kb"

/* The machine to examine. The tests describe one with a folder of their own. */
struct patient {
	const char *root; /* where /sys and /proc are */
	const char *architecture;
	struct privileges may;
	int refusal; /* the negative errno that a harmless perf_event_open() gets, or 0 */
};

bool doctor_examine(const struct patient *patient,
		    void (*visit)(void *context, const struct trbe_finding *finding),
		    void *context);

/* Fails with the first finding that rules out tracing on this machine, if there is one. */
int doctor_check(struct trbe_error *err);

#endif
