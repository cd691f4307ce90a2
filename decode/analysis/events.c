// SPDX-License-Identifier: GPL-2.0
/* The public walk over a capture's events. */
#include "decode/analysis/brbe/bridge.h"
#include "decode/analysis/selection.h"
#include "decode/image/symbol_range.h"

/* A first guess at how much trace holds a number of taken branches. */
#define BYTES_PER_BRANCH 2

struct trbe_events {
	struct event_reader reader;
	bool whole_slice; /* all that is left of the reader's slice is selected */

	struct trbe_capture *capture;
	struct selection selection;
	struct bridge *bridge; /* or NULL */
	GHashTable *inside;    /* the CPUs whose last range was in the selected function */
	const struct trbe_event *waiting; /* it comes after @gap, which it ended */
	struct trbe_event gap;
	bool past; /* the selected time is over */
};

/* Bridging learns from every wrap, so that nothing can be left out for it. */
static struct merge_scope scope_of(const struct selection *selection)
{
	if (selection->bridge)
		return (struct merge_scope){ 0 };
	return (struct merge_scope){ .cpus = selection->cpus, .from = selection->from };
}

/* With @tail, the walk starts about that many bytes before the end, if there are so many. */
static struct trbe_events *events_new(struct trbe_capture *capture,
				      const struct trbe_events_opts *opts, u64 *tail,
				      struct trbe_error *err)
{
	g_autofree struct trbe_events *events = g_new0(struct trbe_events, 1);
	struct selection *selection = &events->selection;
	struct merge_scope scope;

	if (selection_init(selection, capture, opts, err))
		return NULL;
	if (selection->bridge) {
		events->bridge = bridge_new(capture, err);
		if (!events->bridge) {
			selection_clear(selection);
			return NULL;
		}
	}
	scope = scope_of(selection);
	if (*tail &&
	    (selection->bridge || !merge_scope_tail(capture, selection->until, *tail, &scope)))
		*tail = 0;
	events->capture = capture;
	events->inside = g_hash_table_new(NULL, NULL);
	event_reader_init(&events->reader, capture, &scope);
	return g_steal_pointer(&events);
}

/* Reads up to @limit taken branches, and returns how many there were. */
static u64 pass_branches(struct trbe_events *events, u64 limit)
{
	const struct trbe_event *event;
	u64 count = 0;

	while (count < limit && (event = trbe_events_next(events)))
		count += event->type == TRBE_EVENT_BRANCH;
	return count;
}

/* For the last branches, ever longer tails of the trace are tried until one has enough. */
struct trbe_events *trbe_events_new(struct trbe_capture *capture,
				    const struct trbe_events_opts *opts, struct trbe_error *err)
{
	u64 tail = 0, last, found;
	struct trbe_events *events = events_new(capture, opts, &tail, err);

	if (!events || !events->selection.last)
		return events;
	last = events->selection.last;
	for (tail = MIN(last, UINT32_MAX) * BYTES_PER_BRANCH;; tail = 4 * tail + BIT(16)) {
		trbe_events_free(events);
		events = events_new(capture, opts, &tail, err);
		found = events ? pass_branches(events, UINT64_MAX) : 0;
		if (!events || found > last || !tail)
			break;
	}
	trbe_events_free(events);
	events = events_new(capture, opts, &tail, err);
	if (events && found > last) {
		events->selection.skipping = true;
		pass_branches(events, found - last);
		events->selection.skipping = false;
	}
	return events;
}

static bool selects_code(struct selection *selection, const struct trbe_symbol *symbol,
			 const struct trbe_inline *copy)
{
	for (; copy; copy = copy->outer)
		if (selects_symbol(selection, copy->function))
			return true;
	return selects_symbol(selection, symbol);
}

static bool selects_location(struct selection *selection, const struct trbe_location *location)
{
	return selects_code(selection, trbe_symbol_at(location),
			    selection->inlined ? trbe_inline_at(location) : NULL);
}

static bool touches_function(struct selection *selection, const struct trbe_range *range)
{
	struct range_cursor cursor = range_cursor_of(range, selection->inlined);
	struct symbol_range part;

	while (take_symbol_range(&cursor, &part))
		if (selects_code(selection, part.symbol, part.copy))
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
		return selects_location(selection, &event->branch.from) ||
		       selects_location(selection, &event->branch.to);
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

static G_GNUC_NO_INLINE const struct trbe_event *next_selected(struct trbe_events *events)
{
	struct selection *selection = &events->selection;
	bool in_place = true;

	events->whole_slice = false;
	while (!events->past) {
		const struct trbe_event *event = g_steal_pointer(&events->waiting);

		if (!event) {
			if (events->bridge)
				event = bridge_next(events->bridge, &events->reader);
			else if (in_place)
				event = event_reader_next(&events->reader);
			else
				event = event_reader_next_slice(&events->reader);
			if (!event && is_growing(events->capture->recording))
				return NULL;
			events->past = !event || is_past(selection, event);
			if (events->past)
				break;
			if (selection_releases(selection, event, &events->gap)) {
				events->waiting = event;
				return &events->gap;
			}
		}
		/* The events of a slice all have the same thread and time. */
		in_place = selects_place(selection, event);
		if (in_place && selects_function(events, event) && !events->reader.before_tail) {
			events->whole_slice = !selection->function && !events->bridge;
			return event;
		}
	}
	return selection_releases(selection, NULL, &events->gap) ? &events->gap : NULL;
}

const struct trbe_event *trbe_events_next(struct trbe_events *events)
{
	if (events->whole_slice && event_reader_in_slice(&events->reader))
		return event_reader_step(&events->reader);
	return next_selected(events);
}

void trbe_events_free(struct trbe_events *events)
{
	if (!events)
		return;
	g_clear_pointer(&events->bridge, bridge_free);
	event_reader_clear(&events->reader);
	selection_clear(&events->selection);
	g_hash_table_unref(events->inside);
	g_free(events);
}
