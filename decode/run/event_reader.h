/* SPDX-License-Identifier: GPL-2.0 */
/* Spells a merge's slices out as events. Nothing below this builds a struct trbe_event. */
#ifndef TRBE_RUN_EVENT_READER_H
#define TRBE_RUN_EVENT_READER_H

#include "decode/run/merge.h"

struct event_reader {
	struct merge *merge;
	struct trbe_event event;
	const struct path_store *store;
	const u32 *op, *ops_end;
	const struct path_step *step, *steps_end;
	u64 position;	  /* of the current op */
	bool before_tail; /* see struct merged */
};

/* @scope may be NULL. */
void event_reader_init(struct event_reader *reader, struct trbe_capture *capture,
		       const struct merge_scope *scope);
void event_reader_clear(struct event_reader *reader);

/* As event_reader_next(), but it passes over what is left of the current slice. */
const struct trbe_event *event_reader_next_slice(struct event_reader *reader);

static inline bool event_reader_in_slice(const struct event_reader *reader)
{
	return reader->step != reader->steps_end || reader->op != reader->ops_end;
}

/* The next event of the current slice, which must have one. */
static inline const struct trbe_event *event_reader_step(struct event_reader *reader)
{
	struct trbe_event *event = &reader->event;
	const struct element *element;
	struct path_step step;

	if (reader->step == reader->steps_end) {
		const struct path *path = path_at(reader->store, op_path(*reader->op));

		reader->position += op_advance(*reader->op++);
		reader->step = path->steps;
		reader->steps_end = path->steps + path->length;
	}
	step = *reader->step++;
	element = element_at(reader->store, step.element);

	/* A branch is the larger of the two, and has the position of the range before it. */
	memcpy(&event->branch, &element->branch, sizeof(event->branch));
	event->type = element->is_branch ? TRBE_EVENT_BRANCH : TRBE_EVENT_RANGE;
	event->position = element->is_branch ? event->position : reader->position + step.offset;
	event->cycles = 0;
	return event;
}

/* As trbe_events_next(). */
static inline const struct trbe_event *event_reader_next(struct event_reader *reader)
{
	return event_reader_in_slice(reader) ? event_reader_step(reader) :
					       event_reader_next_slice(reader);
}

#endif
