/* SPDX-License-Identifier: GPL-2.0 */
/* What the timeline's formats share: a buffer, and the names and IDs that a viewer shows. */
#ifndef TRBE_EXPORT_TIMELINE_WRITER_H
#define TRBE_EXPORT_TIMELINE_WRITER_H

#include <stdio.h>

#include "decode/analysis/timeline/slices.h"

#define WRITER_BUFFER_SIZE 65536

/* The most that a mark needs, other than for its label. */
#define MARK_ROOM 320

/* It is the first member of a format's own struct. */
struct timeline_writer {
	struct slice_sink sink;
	/* Ends the file, and frees all but the struct. */
	void (*finish)(struct timeline_writer *writer);
	struct trbe_capture *capture;
	bool timed;
	FILE *out;
	size_t used;
	u8 buffer[WRITER_BUFFER_SIZE];
};

struct timeline_writer *json_writer_new(struct trbe_capture *capture,
					const struct trbe_timeline_opts *opts, FILE *out);
struct timeline_writer *perfetto_writer_new(struct trbe_capture *capture,
					    const struct trbe_timeline_opts *opts, FILE *out);

/* Whether a file that begins with @start is one that the second of those wrote. */
bool is_perfetto_timeline(GBytes *start);

void writer_init(struct timeline_writer *writer, struct trbe_capture *capture, FILE *out);
void writer_flush(struct timeline_writer *writer);
void writer_put(struct timeline_writer *writer, const void *bytes, size_t size);

/* Where MARK_ROOM bytes may be written. writer_used() takes the end of those that were. */
static inline u8 *writer_room(struct timeline_writer *writer)
{
	if (G_UNLIKELY(WRITER_BUFFER_SIZE - writer->used < MARK_ROOM))
		writer_flush(writer);
	return writer->buffer + writer->used;
}

static inline void writer_used(struct timeline_writer *writer, const void *end)
{
	writer->used = (const u8 *)end - writer->buffer;
}

/* The array grows as needed, with NULL in each new place. */
static inline void **slot_at(GPtrArray *array, guint index)
{
	if (G_UNLIKELY(index >= array->len))
		g_ptr_array_set_size(array, (int)index + 1);
	return &array->pdata[index];
}

/* A sentence on what the times are. */
const char *writer_note(const struct timeline_writer *writer);

/* Where the trace gives no IDs, or the same for many threads, these are made up. */
int viewer_pid(const struct timeline_track *track);
int viewer_tid(const struct timeline_track *track);

/* Free these two with g_free(). They may hold any bytes. */
char *writer_thread_name(const struct timeline_writer *writer, const struct timeline_track *track);
char *label_name(const struct timeline_label *label);

/* What else there is to say of a label, and in @key what that is; or NULL. */
const char *label_detail(const struct timeline_label *label, const char **key);

const char *category_of(enum mark_type type);

#endif
