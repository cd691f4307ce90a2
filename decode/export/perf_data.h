/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes perf.data: single records, and what a file has before and after them. A file is its
 * header, the events' IDs, their attributes, the records, a table of features, and the features.
 */
#ifndef TRBE_EXPORT_PERF_DATA_H
#define TRBE_EXPORT_PERF_DATA_H

#include "decode/input/perf/format.h"

/* With these bits in sample_type, each of the kernel's records ends in a struct record_id. */
#define SAMPLE_ID_TYPE \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct record_id {
	int pid, tid;
	u64 time;
	int cpu, reserved;
	u64 id;
};

#define append_value(bytes, value) g_byte_array_append(bytes, (const u8 *)&(value), sizeof(value))

void append_u32(GByteArray *bytes, u32 value);
void append_u64(GByteArray *bytes, u64 value);

/* Appends zeros until the length is a multiple of 8. */
void append_padding(GByteArray *bytes);

/* Appends a feature's string: a 32-bit size, and @text with zeros up to a multiple of @align. */
void append_string(GByteArray *bytes, const char *text, size_t align);

/* Appends a record: @size bytes of @body, then @name and @id unless they are NULL. */
void append_record(GByteArray *bytes, u32 type, u16 misc, const void *body, size_t size,
		   const char *name, const struct record_id *id);

/* Appends a record of the build ID of the file @name. @mode is PERF_RECORD_MISC_USER or _KERNEL. */
void append_build_id(GByteArray *bytes, u16 mode, const struct build_id *id, const char *name);

/* The parts of a file other than its records, which the caller writes between head and tail. */
struct perf_layout {
	struct perf_header header;
	GByteArray *ids, *attrs;
	GByteArray *features[FEATURE_AUXTRACE + 1]; /* NULL for one that the file does not have */
};

void perf_layout_init(struct perf_layout *layout);
void perf_layout_clear(struct perf_layout *layout);

/* Adds an event. Its struct perf_event_attr gives its own size; @ids has @ids_size bytes. */
void perf_layout_add_event(struct perf_layout *layout, const void *attr, const void *ids,
			   size_t ids_size);

/* The contents of a feature, to append to. Asking for it makes it part of the file. */
GByteArray *perf_layout_feature(struct perf_layout *layout, enum perf_feature feature);

/* As append_build_id(), but to the file's list of build IDs. */
void perf_layout_add_build_id(struct perf_layout *layout, u16 mode, const struct build_id *id,
			      const char *name);

/* Returns all that comes before the records. Its header gives their size as 0, for unfinished. */
GByteArray *perf_layout_head(struct perf_layout *layout);

/*
 * Returns all that follows the records, which end at the offset @end. Once that is written,
 * overwrite the start of the file with @header.
 */
GByteArray *perf_layout_tail(const struct perf_layout *layout, u64 end, struct perf_header *header);

#endif
