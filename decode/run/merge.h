/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decodes the AUX buffers that overlap in time side by side, and merges their slices by time.
 * Slices of equal time come in the order of their AUX buffers.
 */
#ifndef TRBE_RUN_MERGE_H
#define TRBE_RUN_MERGE_H

#include "decode/run/capture.h"
#include "decode/run/decoder.h"

/* The part of a capture that a merge needs to decode. All zeros mean the whole. */
struct merge_scope {
	GHashTable *cpus; /* a set, or NULL for all */

	/* Of each CPU's slices before this time, the last ones come, and the rest may be left out. */
	u64 from;

	/* If set, the scope is a tail: from this batch of this AUX buffer, which starts at @from. */
	const struct aux_buffer *first_aux;
	guint first_batch;
};

struct merged {
	struct slice slice;    /* its time is filled in, if the capture has times */
	const struct ops *ops; /* that it belongs to */
	const struct aux_buffer *aux;
	int cpu;
	bool before_tail;  /* so slices after it may have been left out */
	bool opens_buffer; /* it is the first slice of its AUX buffer */
	bool opens_batch;  /* it is the first slice of its batch */
};

struct merge;
struct merge_mark;

/* @scope may be NULL. Its set of CPUs must outlive the merge. */
struct merge *merge_new(struct trbe_capture *capture, enum detail detail,
			const struct merge_scope *scope);
void merge_free(struct merge *merge);

/* Shows all ops to @sink too, on the caller's thread. It must come before the first slice. */
void merge_tap(struct merge *merge, const struct ops_sink *sink);

/* The next slice, valid until the next call. NULL at the end, or if a stream has none yet. */
const struct merged *merge_next(struct merge *merge);

/* Notes the place just before the last slice, which must open a batch. Free it with g_free(). */
struct merge_mark *merge_mark(const struct merge *merge);

/* Makes a new merge start at @mark, which a merge of the same scope gave. Not for a stream. */
void merge_resume(struct merge *merge, const struct merge_mark *mark);

/*
 * Narrows @scope to about the last @bytes of trace before the time @until. Returns false, and
 * leaves it alone, if it has no more than that.
 */
bool merge_scope_tail(struct trbe_capture *capture, u64 until, u64 bytes,
		      struct merge_scope *scope);

#endif
