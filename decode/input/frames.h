/* SPDX-License-Identifier: GPL-2.0 */
/* CoreSight's 16-byte frames, in which an ETR interleaves the trace of several units. */
#ifndef TRBE_INPUT_FRAMES_H
#define TRBE_INPUT_FRAMES_H

#include "decode/input/recording.h"

#define FRAME_SIZE 16

/* The IDs after the last, and 0, are reserved. */
#define LAST_TRACE_ID 0x6f
#define MAX_TRACE_IDS 128

/* Notes each ID that the frames name. */
void frames_find_ids(GBytes *frames, bool present[MAX_TRACE_IDS]);

/*
 * Copies the bytes of @wanted to @out, which needs room for @size bytes, and returns their count.
 * @current is the ID in force, and starts as 0.
 */
size_t frames_extract(const u8 *frames, size_t size, u8 wanted, u8 *current, u8 *out);

/* Returns the unit with this trace ID, or NULL to leave its bytes out. */
typedef const struct unit *unit_by_id_fn(void *context, u8 trace_id, struct aux_buffer *aux);

/* Adds an AUX buffer like @like for each unit in @frames. @lookup may adjust each. */
void frames_add(struct recording *recording, const struct aux_buffer *like, GBytes *frames,
		unit_by_id_fn *lookup, void *context);

#endif
