// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/index.h"

#include "decode/packet/timestamps.h"

GArray *segment_index_new(const struct recording *recording, const struct aux_buffer *aux)
{
	GArray *index = g_array_new(FALSE, FALSE, sizeof(struct index_entry));
	struct index_entry entry = { 0 };
	struct splitter splitter;
	struct segment batch;
	GBytes *owner;

	splitter_init(&splitter, aux);
	while ((owner = splitter_next(&splitter, &batch))) {
		entry.time = first_timestamp(recording, &batch);
		g_array_append_val(index, entry);
		entry.used = splitter.used;
		g_bytes_unref(owner);
	}
	splitter_clear(&splitter);
	return index;
}

guint segment_index_find(const GArray *index, u64 time)
{
	guint found = 0;

	for (guint i = 0; i < index->len; i++) {
		u64 first = g_array_index(index, struct index_entry, i).time;

		if (first >= time)
			break;
		if (first)
			found = i;
	}
	return found;
}

/* Frames and speculation carry state from one batch to the next, so this goes through them all. */
void splitter_seek(struct splitter *splitter, guint batch)
{
	struct segment skipped;

	while (splitter->batches < batch && !splitter->done)
		g_bytes_unref(splitter_next(splitter, &skipped));
}
