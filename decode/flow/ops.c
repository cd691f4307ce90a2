// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/ops.h"

/* Neither the slices nor the items are ever NULL, so that even an empty run of them has a place. */
void ops_init(struct ops *ops)
{
	*ops = (struct ops){
		.slices = g_array_sized_new(FALSE, FALSE, sizeof(struct slice), 1),
		.items = g_new(u32, 1),
		.capacity = 1,
	};
}

void ops_clear(struct ops *ops)
{
	g_clear_pointer(&ops->store, path_store_unref);
	g_array_unref(ops->slices);
	g_free(ops->items);
	g_free(ops->runs);
}

void ops_reset(struct ops *ops, struct path_store *store)
{
	if (ops->store != store) {
		g_clear_pointer(&ops->store, path_store_unref);
		ops->store = store ? path_store_ref(store) : NULL;
	}
	ops->count = 0;
	ops->skipped_bytes = 0;
	ops->has_cycles = false;
	ops->stats = (struct engine_stats){ 0 };
	g_array_set_size(ops->slices, 0);
}

struct slice gap_of_aux(const struct aux_buffer *aux)
{
	return (struct slice){
		.type = TRBE_EVENT_GAP,
		.pid = aux->pid,
		.tid = aux->tid,
		.position = aux->position,
		.gap = { .cause = aux->cause,
			 .bytes = aux->lost_bytes,
			 .address = TRBE_NO_ADDRESS },
	};
}

void ops_set_gap(struct ops *ops, const struct aux_buffer *aux)
{
	struct slice gap = gap_of_aux(aux);

	ops_reset(ops, NULL);
	g_array_append_val(ops->slices, gap);
}

struct slice *ops_take_back(struct ops *ops, guint first, const struct trbe_gap *like)
{
	struct slice *gap = NULL;

	for (guint i = first; i < ops->slices->len; i++) {
		struct slice *slice = slice_at(ops, i);

		if (slice->type == TRBE_EVENT_RANGE) {
			ops->count = MIN(ops->count, slice->first_op);
			slice->first_op = ops->count;
			slice->op_count = slice->instructions = 0;
			if (gap && gap->tid == slice->tid)
				continue;
			slice->type = TRBE_EVENT_GAP;
			slice->gap = *like;
		}
		if (gap)
			gap->gap.bytes = slice->position - MIN(slice->position, gap->position);
		gap = slice;
	}
	return gap;
}

void ops_grow(struct ops *ops, size_t count)
{
	ops->capacity = 2 * ops->count + count;
	ops->items = g_renew(u32, ops->items, ops->capacity);
}
