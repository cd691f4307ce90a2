// SPDX-License-Identifier: GPL-2.0
#include "decode/run/event_reader.h"

G_STATIC_ASSERT(sizeof(struct trbe_branch) >= sizeof(struct trbe_range));

void event_reader_init(struct event_reader *reader, struct trbe_capture *capture,
		       const struct merge_scope *scope)
{
	*reader = (struct event_reader){ .merge = merge_new(capture, DETAIL_EVENTS, scope) };
}

void event_reader_clear(struct event_reader *reader)
{
	merge_free(reader->merge);
}

const struct trbe_event *event_reader_next_slice(struct event_reader *reader)
{
	const struct merged *merged = merge_next(reader->merge);
	const struct slice *slice;

	reader->step = reader->steps_end;
	reader->op = reader->ops_end;
	if (!merged)
		return NULL;
	slice = &merged->slice;
	reader->before_tail = merged->before_tail;
	reader->event = event_of_slice(slice, merged->cpu);
	if (slice->type != TRBE_EVENT_RANGE)
		return &reader->event;

	reader->store = merged->ops->store;
	reader->op = merged->ops->items + slice->first_op;
	reader->ops_end = reader->op + slice->op_count;
	reader->position = slice->position;
	event_reader_step(reader);
	reader->event.cycles = slice->cycles;
	return &reader->event;
}
