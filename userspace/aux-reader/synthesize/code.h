/* SPDX-License-Identifier: GPL-2.0 */
/* Synthesized records for the code and the threads that were there before the recording. */
#ifndef TRBE_AUX_READER_SYNTHESIZE_CODE_H
#define TRBE_AUX_READER_SYNTHESIZE_CODE_H

#include "decode/export/perf_data.h"
#include "userspace/aux-reader/synthesize/kernel.h"

/* Append the records that the kernel would have written at the time. Each ends with @id. */
void describe_process(GByteArray *bytes, int pid, const struct record_id *id);
void describe_kernel(GByteArray *bytes, const struct kernel *kernel, const struct record_id *id);

/* Of a loaded module, which is named as in "[ext4]". The size is 0 if it has none. */
struct build_id module_build_id(const char *name);

/* Every process. Each is dated by @clock, the control page of a ring, unless that is NULL. */
void describe_processes(GByteArray *bytes, struct record_id id,
			const struct perf_event_mmap_page *clock);

/* The vDSO's bytes and build ID. With @for_perf it also goes into perf's build-id cache. */
void describe_vdso(GByteArray *bytes, bool for_perf);

#endif
