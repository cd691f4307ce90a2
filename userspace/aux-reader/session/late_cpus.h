/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture must say of the CPUs that come online while it is recorded. */
#ifndef TRBE_AUX_READER_SESSION_LATE_CPUS_H
#define TRBE_AUX_READER_SESSION_LATE_CPUS_H

#include "decode/input/perf/stream.h"
#include "userspace/aux-reader/events/events.h"

struct late_cpus;

/* @cpus is as in struct trbe_record_opts. Call this before the events are opened. */
struct late_cpus *late_cpus_new(const struct events *events, const char *cpus,
				struct trbe_error *err);
void late_cpus_free(struct late_cpus *late);

/* Takes each record of a batch, and may change it in place. */
void late_cpus_see(struct late_cpus *late, const struct perf_record *record);

/* Then appends to the batch what there is to say. */
void late_cpus_add(struct late_cpus *late, GByteArray *batch);

#endif
