// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/call_graph.h"

#include "decode/analysis/calls/tracker.h"

struct open_call {
	struct graph_call *call;
	u64 bias;		/* an address in its function, less the image address */
	u64 instructions, pace; /* the thread's when it began */
};

/* What is kept for each thread. */
struct open_calls {
	u64 instructions, pace;
	guint capacity;
	struct open_call calls[];
};

struct builder {
	struct tracker tracker;
	struct call_graph *graph;
	GHashTable *calls;
	struct call_thread *current; /* whose frames the functions count */
};

static guint hash_call(const void *item)
{
	const struct graph_call *call = item;

	return hash_pair((uintptr_t)call->caller + call->site, (uintptr_t)call->callee);
}

static gboolean same_call(const void *left, const void *right)
{
	const struct graph_call *a = left, *b = right;

	return a->caller == b->caller && a->callee == b->callee && a->site == b->site;
}

static struct graph_function *function_for(struct builder *builder, const void *key,
					   struct graph_function like)
{
	struct graph_function *function = g_hash_table_lookup(builder->graph->functions, key);

	if (!function) {
		function = g_memdup2(&like, sizeof(like));
		g_hash_table_insert(builder->graph->functions, (void *)key, function);
	}
	return function;
}

static struct graph_function *label(struct builder *builder, const char *text)
{
	return function_for(builder, text, (struct graph_function){ .label = text });
}

static void count_frames(const struct call_thread *thread, guint frames, int change)
{
	for (guint i = 0; i < frames; i++)
		((struct open_calls *)thread->own)->calls[i].call->callee->running += change;
}

/* @frames is how many the thread has open. */
static struct builder *turn_to(struct tracker *tracker, struct call_thread *thread, guint frames)
{
	struct builder *builder = container_of(tracker, struct builder, tracker);

	if (builder->current != thread) {
		if (builder->current)
			count_frames(builder->current, builder->current->shown, -1);
		count_frames(thread, frames, 1);
		builder->current = thread;
	}
	return builder;
}

/* After a tail call, the site is that of the call which it continues. */
static u64 site_of(const struct open_call *caller, const struct trbe_frame *frame)
{
	const struct trbe_symbol *symbol = caller->call->callee->symbol;
	u64 site = container_of(frame, struct frame, public)->link - A64_SIZE - caller->bias;

	if (!symbol)
		return 0;
	return site >= symbol->start && site < symbol->end ? site : symbol->start;
}

static struct open_calls *make_room(struct call_thread *thread)
{
	struct open_calls *own = thread->own;
	guint capacity = 2 * thread->shown + 16;
	size_t size = sizeof(*own) + capacity * sizeof(*own->calls);

	if (own && own->capacity > thread->shown)
		return own;
	own = own ? g_realloc(own, size) : g_malloc0(size);
	own->capacity = capacity;
	return thread->own = own;
}

static void enter(struct tracker *tracker, struct call_thread *thread,
		  const struct trbe_frame *frame, bool earlier G_GNUC_UNUSED)
{
	struct builder *builder = turn_to(tracker, thread, thread->shown);
	struct trbe_image *image = frame->location.image;
	bool is_first = !thread->own || !thread->shown;
	struct open_calls *own = make_room(thread);
	const struct open_call *caller = is_first ? NULL : &own->calls[thread->shown - 1];
	struct graph_call key = {
		.callee = function_for(builder, function_key(image, frame->symbol),
				       (struct graph_function){ .image = image, .symbol = frame->symbol }),
	}, *call;

	if (frame->detached || !caller) {
		key.caller = label(builder, frame->detached ? "[unknown callers]" : "[start]");
	} else {
		key.caller = caller->call->callee;
		key.site = site_of(caller, frame);
	}
	call = g_hash_table_lookup(builder->calls, &key);
	if (!call) {
		call = g_memdup2(&key, sizeof(key));
		g_hash_table_add(builder->calls, call);
		g_ptr_array_add(builder->graph->calls, call);
	}
	call->calls += is_call_entry(frame->entry);
	call->callee->running++;
	own->calls[thread->shown] = (struct open_call){
		call,
		frame->location.address - frame->location.image_address,
		own->instructions,
		own->pace,
	};
}

static void leave(struct tracker *tracker, struct call_thread *thread, bool cut G_GNUC_UNUSED)
{
	const struct open_calls *own = thread->own;
	const struct open_call *open = &own->calls[thread->shown];

	turn_to(tracker, thread, thread->shown + 1);
	if (--open->call->callee->running)
		return;
	open->call->instructions += own->instructions - open->instructions;
	open->call->pace += own->pace - open->pace;
}

static void count(struct tracker *tracker, struct call_thread *thread, u64 instructions)
{
	struct open_calls *own = thread->own;

	own->instructions += instructions;
	own->pace += instructions * tracker->merged->slice.pace;
}

static void ignore(struct tracker *tracker G_GNUC_UNUSED, struct call_thread *thread G_GNUC_UNUSED,
		   const struct trbe_event *event G_GNUC_UNUSED)
{
}

static const struct call_visitor visitor = {
	.enter = enter, .leave = leave, .run = count, .event = ignore
};

void call_graph_init(struct call_graph *graph, struct trbe_capture *capture,
		     const struct ops_sink *tap)
{
	g_autoptr(GHashTable) calls = g_hash_table_new(hash_call, same_call);
	struct builder builder = { .graph = graph, .calls = calls };
	struct tracker *tracker = &builder.tracker;

	graph->calls = g_ptr_array_new_with_free_func(g_free);
	graph->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tracker_init(tracker, capture, NULL, &visitor, NULL);
	merge_tap(tracker->merge, tap);
	while (tracker_advance(tracker))
		while (tracker->run != tracker->runs_end)
			tracker_see_run(tracker, tracker->run++, &visitor);
	tracker_clear(tracker);
}

void call_graph_clear(struct call_graph *graph)
{
	g_ptr_array_unref(graph->calls);
	g_hash_table_unref(graph->functions);
}
