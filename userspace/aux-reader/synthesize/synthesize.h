/* SPDX-License-Identifier: GPL-2.0 */
/* The records that a capture starts with: what the kernel will not say by itself. */
#ifndef TRBE_AUX_READER_SYNTHESIZE_SYNTHESIZE_H
#define TRBE_AUX_READER_SYNTHESIZE_SYNTHESIZE_H

#include "userspace/aux-reader/events/events.h"
#include "userspace/aux-reader/synthesize/kernel.h"

/* The events, the machine, its clock and its trace units. */
int describe_events(GByteArray *bytes, const struct events *events, struct trbe_error *err);

/* Code that is there already. @id goes with each record. */
void describe_process(GByteArray *bytes, int pid, const struct record_id *id);
void describe_kernel(GByteArray *bytes, const struct kernel *kernel, const struct record_id *id);

/* The vDSO's bytes and build ID. With @for_perf it also goes into perf's build-id cache. */
void describe_vdso(GByteArray *bytes, bool for_perf);

#endif
