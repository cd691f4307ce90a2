/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts an AUX buffer into segments that each decode alone: from one sync that restates the context and
 * the address to the next. The cuts depend on the bytes only, so that every engine and any number
 * of threads decode the same segments.
 */
#ifndef TRBE_PACKET_SEGMENT_H
#define TRBE_PACKET_SEGMENT_H

#include "decode/input/recording.h"

/* Whole segments of one AUX buffer, without framing. */
struct segment {
	const struct aux_buffer *aux;
	const u8 *data;
	size_t size;
	size_t lookahead; /* how much of what follows may be read */
	u64 position;
	bool first, last; /* of its AUX buffer */
	u64 next_address; /* where the next segment goes on, unless tracing pauses before it */
};

/* Hands out an AUX buffer in batches of segments, each worth a thread's while. */
struct splitter {
	const struct aux_buffer *aux;
	size_t used;	 /* of the AUX buffer's bytes */
	u64 handed;	 /* bytes in the batches so far */
	GByteArray *raw; /* taken out of frames, and not handed out yet */
	u8 trace_id;
	bool done;
};

void splitter_init(struct splitter *splitter, const struct aux_buffer *aux);
void splitter_clear(struct splitter *splitter);

/* Returns the owner of the batch's bytes, for the caller to unref, or NULL at the end. */
GBytes *splitter_next(struct splitter *splitter, struct segment *batch);

/* Moves the first segment out of @batch. Returns false if that is empty. */
bool batch_take_segment(struct segment *batch, struct segment *segment);

#endif
