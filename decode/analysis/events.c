// SPDX-License-Identifier: GPL-2.0
/* The public walk over a capture's events. */
#include "decode/analysis/brbe/bridge.h"
#include "decode/run/merge.h"
#include "decode/image/symbol_range.h"
#include "decode/analysis/selection.h"

struct trbe_events {
	struct trbe_capture *capture;
	struct selection selection;
	struct merge *merge;
	struct bridge *bridge; /* or NULL */
	GHashTable *inside;    /* the CPUs whose last range was in the selected function */
	const struct trbe_event *waiting; /* behind the gap that it ended */
	struct trbe_event gap;
	bool past;
};

struct trbe_events *trbe_events_new(struct trbe_capture *capture,
				    const struct trbe_events_opts *opts, struct trbe_error *err)
{
	g_autofree struct trbe_events *events = g_new0(struct trbe_events, 1);

	if (selection_init(&events->selection, capture, opts, err))
		return NULL;
	if (events->selection.bridge) {
		events->bridge = bridge_new(capture, err);
		if (!events->bridge) {
			selection_clear(&events->selection);
			return NULL;
		}
	}
	events->capture = capture;
	events->merge = merge_new(capture);
	events->inside = g_hash_table_new(NULL, NULL);
	return g_steal_pointer(&events);
}

static bool touches_function(struct selection *selection, const struct trbe_range *range)
{
	struct range_cursor rest = rest_of(range);
	struct symbol_range piece;

	while (take_symbol_range(&rest, &piece))
		if (selects_symbol(selection, piece.symbol))
			return true;
	return false;
}

static bool selects_function(struct trbe_events *events, const struct trbe_event *event)
{
	struct selection *selection = &events->selection;
	void *cpu = GINT_TO_POINTER(event->cpu);

	if (!selection->function)
		return true;
	if (event->type == TRBE_EVENT_BRANCH)
		return selects_symbol(selection, trbe_symbol_at(&event->branch.from)) ||
		       selects_symbol(selection, trbe_symbol_at(&event->branch.to));
	/* Even the code that is missing may be the function's, so every gap counts. */
	if (event->type != TRBE_EVENT_RANGE)
		return event->type == TRBE_EVENT_GAP || g_hash_table_contains(events->inside, cpu);

	if (!touches_function(selection, &event->range)) {
		g_hash_table_remove(events->inside, cpu);
		return false;
	}
	g_hash_table_add(events->inside, cpu);
	return true;
}

const struct trbe_event *trbe_events_next(struct trbe_events *events)
{
	struct selection *selection = &events->selection;

	while (!events->past) {
		const struct trbe_event *event = g_steal_pointer(&events->waiting);

		if (!event) {
			event = events->bridge ? bridge_next(events->bridge, events->merge) :
						 merge_next(events->merge);
			if (!event && events->capture->stream)
				return NULL;
			events->past = !event || is_past(selection, event);
			if (events->past)
				break;
			if (selection_releases(selection, event, &events->gap)) {
				events->waiting = event;
				return &events->gap;
			}
		}
		if (selects_place(selection, event) && selects_function(events, event))
			return event;
	}
	return selection_releases(selection, NULL, &events->gap) ? &events->gap : NULL;
}

void trbe_events_free(struct trbe_events *events)
{
	if (!events)
		return;
	g_clear_pointer(&events->bridge, bridge_free);
	merge_free(events->merge);
	selection_clear(&events->selection);
	g_hash_table_unref(events->inside);
	g_free(events);
}
