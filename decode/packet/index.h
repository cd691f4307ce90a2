/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The segment index: where an AUX buffer can be entered, and at what time. Making it reads the
 * head of one segment in each batch, and decodes nothing.
 */
#ifndef TRBE_PACKET_INDEX_H
#define TRBE_PACKET_INDEX_H

#include "decode/packet/segment.h"

/* There is one for each batch, in order. */
struct index_entry {
	size_t used; /* the AUX buffer's bytes before the batch */
	u64 time;    /* of the batch's first timestamp; 0 if it does not start with one */
};

GArray *segment_index_new(const struct recording *recording, const struct aux_buffer *aux);

/* The last batch that starts before @time, or 0. All that the batches before it hold is earlier. */
guint segment_index_find(const GArray *index, u64 time);

/* Makes the batch with that number the next one of a new splitter. */
void splitter_seek(struct splitter *splitter, guint batch);

#endif
