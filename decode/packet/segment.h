/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cuts an AUX buffer into segments that each decode alone: from one sync that restates the context
 * and the address to the next. The cuts depend on the bytes only, so that every engine and any
 * number of threads decode the same segments.
 *
 * A unit may put atoms between a sync and its address. They go on from where the trace was before
 * the sync, so they belong to the segment before it. Two segments then overlap: both hold the
 * sync, the first decodes those atoms, and the second passes over them.
 */
#ifndef TRBE_PACKET_SEGMENT_H
#define TRBE_PACKET_SEGMENT_H

#include "decode/packet/speculation.h"

/* One unit's trace, without framing and without speculation. A batch is several whole segments. */
struct segment {
	const struct aux_buffer *aux;
	struct unit_config config; /* that the bytes are to be read with */
	const u8 *data;
	size_t size;
	size_t lookahead; /* how much of what follows may be read */
	u64 position;
	bool first, last; /* of its AUX buffer */
	bool unresolved;  /* it is the last, and speculative elements after it were left out */

	size_t overlap;	     /* the bytes at its start that the segment before decodes */
	size_t next_overlap; /* the bytes at its end that the next segment starts with */
	u64 next_address;    /* where that one goes on, unless tracing pauses before it */
};

/* Hands out an AUX buffer in batches, each worth a thread's while. */
struct splitter {
	const struct aux_buffer *aux;
	size_t used;	/* of the AUX buffer's bytes */
	u64 offset;	/* of the next batch in the unit's trace */
	size_t overlap; /* of that batch */
	guint batches;	/* handed out so far */
	bool done;
	bool as_written; /* leave speculation in, for a listing of the packets */

	/* For trace that cannot be decoded in place. */
	GByteArray *pending; /* ready, and not handed out yet */
	u8 trace_id;	     /* the one in force in the frames */
	struct speculation *speculation;
	bool unresolved;
};

void splitter_init(struct splitter *splitter, const struct aux_buffer *aux);
void splitter_clear(struct splitter *splitter);

/* Returns the owner of the batch's bytes, for the caller to unref, or NULL at the end. */
GBytes *splitter_next(struct splitter *splitter, struct segment *batch);

/* Moves the first segment out of @batch. Returns false if that is empty. */
bool batch_take_segment(struct segment *batch, struct segment *segment);

#endif
