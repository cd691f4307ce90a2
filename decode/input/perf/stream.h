/* SPDX-License-Identifier: GPL-2.0 */
/* Splits perf.data into records, whatever its form: file, pipe or compressed. */
#ifndef TRBE_INPUT_PERF_STREAM_H
#define TRBE_INPUT_PERF_STREAM_H

#include "decode/input/perf/format.h"

struct perf_record {
	u32 type;
	u16 misc;
	const u8 *body; /* unaligned, and valid only during the visit */
	size_t size;

	/* For the kernel's records, from the sample or the sample ID. */
	const struct perf_event_attr *attr;
	int pid, tid, cpu; /* or TRBE_NO_ID */
	u64 time;	   /* or 0 */
	u64 id;

	GBytes *trace; /* of an AUXTRACE record; less than it announces if the file ends there */
	u64 feature;   /* of a FEATURE record, whose body is then the feature's alone */
};

/* Returns 0, or a negative errno that ends the walk. */
typedef int perf_visit_fn(void *context, const struct perf_record *record, struct trbe_error *err);

struct perf_stream;

/* @name is for messages, and must outlive the stream. */
struct perf_stream *perf_stream_new(const char *name, perf_visit_fn *visit, void *context);
void perf_stream_free(struct perf_stream *stream);

/*
 * Visits the records in @bytes. Where they are damaged or end early, it stops there and fails
 * with -ENODATA; all that was visited stands. @origin is their offset, for messages.
 */
int perf_stream_feed(struct perf_stream *stream, GBytes *bytes, u64 origin, struct trbe_error *err);

/* Whether the kernel's records all carry a time. */
bool perf_stream_is_timed(const struct perf_stream *stream);

/* Copies the start of the body, if the record is long enough. */
#define perf_record_get(record, to) \
	((record)->size >= sizeof(*(to)) && memcpy(to, (record)->body, sizeof(*(to))))

/* For file.c, which finds the attributes and the features outside the records. */
const char *perf_stream_name(const struct perf_stream *stream);
void perf_stream_add_attr(struct perf_stream *stream, const u8 *attr, size_t size, const u8 *ids,
			  size_t count);
int perf_stream_visit(struct perf_stream *stream, const struct perf_record *record,
		      struct trbe_error *err);

#endif
