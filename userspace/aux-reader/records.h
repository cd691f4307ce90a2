/* SPDX-License-Identifier: GPL-2.0 */
/* Writing perf records, in the form that a pipe has. */
#ifndef TRBE_AUX_READER_RECORDS_H
#define TRBE_AUX_READER_RECORDS_H

#include "decode/input/perf/format.h"

/* What ends each of the kernel's records, since every event has these bits in its sample_type. */
#define SAMPLE_ID_TYPE \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct record_id {
	int pid, tid;
	u64 time;
	int cpu, reserved;
	u64 id;
};

struct lost_body {
	u64 id, count;
};

#define append_value(bytes, value) g_byte_array_append(bytes, (const u8 *)&(value), sizeof(value))

/* Appends zeros until the length is a multiple of 8. */
void append_padding(GByteArray *bytes);

/* Appends a record: @size bytes of @body, then @name and @id unless they are NULL. */
void append_record(GByteArray *bytes, u32 type, u16 misc, const void *body, size_t size,
		   const char *name, const struct record_id *id);

/* Reads the counter and CLOCK_MONOTONIC together, so that a jitdump file can be dated. */
void append_clock_pair(GByteArray *bytes);

void append_lost(GByteArray *bytes, u64 count, const struct record_id *id);

#endif
