// SPDX-License-Identifier: GPL-2.0
/*
 * The public walk over a capture's calls. The stacks follow every event, selected or not, so that
 * a selection starts with the true stack. Steps tell how its selected part changes.
 */
#include "decode/run/merge.h"
#include "decode/image/symbol_range.h"
#include "decode/analysis/selection.h"
#include "decode/analysis/calls/stack.h"
#include "decode/base/thread_key.h"

/* A frame whose ENTER has been given, and whose LEAVE has not. */
struct shown {
	struct trbe_frame frame;
	u64 instructions; /* the thread's, at the ENTER */
};

struct thread {
	u64 key;
	int cpu, pid, tid;
	u64 time;
	u64 instructions; /* that were selected */
	u64 losses;	  /* of the whole trace, when it last ran */
	struct stack stack;
	GArray *shown;
	guint base; /* the stack's first frame of the selected function; or else its size */
};

struct queued {
	struct trbe_step step;
	union {
		struct trbe_frame frame;
		struct trbe_event event;
	};
};

struct trbe_calls {
	struct trbe_capture *capture;
	struct selection selection;
	struct merge *merge;
	GPtrArray *threads;
	GHashTable *by_key;
	GHashTable *by_cpu; /* the thread that ran there last */
	struct thread *last;
	u64 losses;
	bool past;
	guint closed; /* threads, at the end */

	GArray *queue;
	guint next;
};

static void thread_free(void *item)
{
	struct thread *thread = item;

	stack_clear(&thread->stack);
	g_array_unref(thread->shown);
	g_free(thread);
}

static struct thread *thread_of(struct trbe_calls *calls, const struct trbe_event *event)
{
	u64 key = thread_key(event->cpu, event->pid, event->tid);
	struct thread *thread = calls->last;

	if (thread && thread->key == key && thread->cpu == event->cpu)
		return thread;
	thread = g_hash_table_lookup(calls->by_key, &key);
	if (!thread) {
		thread = g_new(struct thread, 1);
		*thread = (struct thread){ .key = key, .pid = event->pid, .tid = event->tid };
		stack_init(&thread->stack);
		thread->shown = g_array_new(FALSE, FALSE, sizeof(struct shown));
		g_ptr_array_add(calls->threads, thread);
		g_hash_table_insert(calls->by_key, &thread->key, thread);
	}
	thread->cpu = event->cpu;
	g_hash_table_insert(calls->by_cpu, GINT_TO_POINTER(event->cpu), thread);
	return calls->last = thread;
}

static struct queued *add_step(struct trbe_calls *calls, const struct thread *thread,
			       enum trbe_step_type type, guint depth)
{
	struct queued *queued;

	g_array_set_size(calls->queue, calls->queue->len + 1);
	queued = &g_array_index(calls->queue, struct queued, calls->queue->len - 1);
	queued->step = (struct trbe_step){
		.type = type,
		.cpu = thread->cpu,
		.pid = thread->pid,
		.tid = thread->tid,
		.time = thread->time,
		.depth = depth,
	};
	return queued;
}

static void add_event(struct trbe_calls *calls, const struct thread *thread,
		      const struct trbe_event *event)
{
	struct queued *queued = add_step(calls, thread, TRBE_STEP_EVENT, thread->shown->len);

	queued->step.time = event->time;
	queued->event = *event;
}

static void hide_frames(struct trbe_calls *calls, struct thread *thread, guint keep, bool cut)
{
	while (thread->shown->len > keep) {
		guint depth = thread->shown->len - 1;
		const struct shown *shown = &g_array_index(thread->shown, struct shown, depth);
		struct queued *queued = add_step(calls, thread, TRBE_STEP_LEAVE, depth);

		queued->frame = shown->frame;
		queued->step.cut = cut;
		queued->step.instructions = thread->instructions - shown->instructions;
		g_array_set_size(thread->shown, depth);
	}
}

/* Takes in the stack's changes. Returns the index of its first frame that is new. */
static guint catch_up(struct trbe_calls *calls, struct thread *thread)
{
	struct stack *stack = &thread->stack;
	guint unchanged = stack->unchanged;

	thread->base = MIN(thread->base, unchanged);
	hide_frames(calls, thread, unchanged - thread->base, stack->abandoned);
	while (thread->base < stack->frames->len &&
	       !selects_symbol(&calls->selection, frame_at(stack, thread->base)->public.symbol))
		thread->base++;

	if (stack->overflowed)
		report_warning(
			calls->capture->reporter,
			"%s: a call stack grew beyond %d frames; it starts afresh there, with its callers unknown",
			calls->capture->recording->name, TRBE_MAX_DEPTH);
	stack->unchanged = stack->frames->len;
	stack->abandoned = stack->overflowed = false;
	return unchanged;
}

static void show_frames(struct trbe_calls *calls, struct thread *thread, guint first_new)
{
	for (guint i = thread->base + thread->shown->len; i < thread->stack.frames->len; i++) {
		struct shown shown = { frame_at(&thread->stack, i)->public, thread->instructions };
		struct queued *queued =
			add_step(calls, thread, TRBE_STEP_ENTER, thread->shown->len);

		queued->frame = shown.frame;
		queued->step.cut = i < first_new;
		g_array_append_val(thread->shown, shown);
	}
}

static void see_range(struct trbe_calls *calls, struct thread *thread,
		      const struct trbe_event *event, bool selected)
{
	u64 bias = event->range.start.address - event->range.start.image_address;
	struct range_cursor rest = rest_of(&event->range);
	struct symbol_range piece;

	if (thread->losses != calls->losses &&
	    (thread->stack.away || thread->stack.suspension.active))
		stack_doubt(&thread->stack);
	thread->losses = calls->losses;

	while (take_symbol_range(&rest, &piece)) {
		struct trbe_location start = { piece.start + bias, rest.image, piece.start };
		struct queued *queued;
		guint first_new;

		stack_run(&thread->stack, &start, piece.symbol, rest.start + bias);
		first_new = catch_up(calls, thread);
		if (!selected || thread->base == thread->stack.frames->len)
			continue;

		show_frames(calls, thread, first_new);
		queued = add_step(calls, thread, TRBE_STEP_RUN, thread->shown->len - 1);
		queued->frame = frame_at(&thread->stack, thread->stack.frames->len - 1)->public;
		queued->step.instructions = piece.instructions;
		thread->instructions += piece.instructions;
	}
}

/* A gap that names no thread cuts into the one that ran last on its CPU. */
static struct thread *thread_of_gap(struct trbe_calls *calls, const struct trbe_event *event)
{
	struct thread *thread = g_hash_table_lookup(calls->by_cpu, GINT_TO_POINTER(event->cpu));

	if (event->tid == TRBE_NO_ID && event->gap.cause != TRBE_CAUSE_UNKNOWN_THREAD && thread &&
	    thread->cpu == event->cpu)
		return thread;
	return thread_of(calls, event);
}

static void see_gap(struct trbe_calls *calls, struct thread *thread, const struct trbe_gap *gap)
{
	if (!lacks_only_code(gap->cause)) {
		stack_forget(&thread->stack);
		calls->losses++;
	} else if (gap->cause == TRBE_CAUSE_AMBIGUOUS_IMAGE) {
		stack_doubt(&thread->stack);
	} else {
		stack_pause(&thread->stack);
	}
}

static void see_event(struct trbe_calls *calls, const struct trbe_event *event)
{
	bool is_gap = event->type == TRBE_EVENT_GAP;
	struct thread *thread = is_gap ? thread_of_gap(calls, event) : thread_of(calls, event);
	bool selected = selects_place(&calls->selection, event);

	if (selected)
		thread->time = event->time;
	else
		hide_frames(calls, thread, 0, true);

	if (event->type == TRBE_EVENT_RANGE) {
		see_range(calls, thread, event, selected);
		return;
	}
	if (event->type == TRBE_EVENT_BRANCH)
		stack_branch(&thread->stack, &event->branch);
	else if (event->type == TRBE_EVENT_EXCEPTION)
		stack_exception(&thread->stack, event->exception.return_address);
	else if (event->type == TRBE_EVENT_PAUSE)
		stack_pause(&thread->stack);
	else
		see_gap(calls, thread, &event->gap);
	catch_up(calls, thread);

	if (selected && event->type != TRBE_EVENT_BRANCH &&
	    (is_gap || !calls->selection.function || thread->shown->len))
		add_event(calls, thread, event);
}

/* Queues the steps of the next event, which may be none. Returns false at the end. */
static bool advance(struct trbe_calls *calls)
{
	const struct trbe_event *event = calls->past ? NULL : merge_next(calls->merge);
	struct trbe_event gap;

	calls->past = !event || is_past(&calls->selection, event);
	if (calls->past)
		event = NULL;

	if (selection_releases(&calls->selection, event, &gap))
		add_event(calls, thread_of_gap(calls, &gap), &gap);
	else if (!event && calls->closed < calls->threads->len)
		hide_frames(calls, calls->threads->pdata[calls->closed++], 0, true);
	else if (!event)
		return false;

	if (event)
		see_event(calls, event);
	return true;
}

const struct trbe_step *trbe_calls_next(struct trbe_calls *calls)
{
	struct queued *queued;

	while (calls->next == calls->queue->len) {
		g_array_set_size(calls->queue, 0);
		calls->next = 0;
		if (!advance(calls))
			return NULL;
	}
	queued = &g_array_index(calls->queue, struct queued, calls->next++);
	if (queued->step.type == TRBE_STEP_EVENT)
		queued->step.event = &queued->event;
	else
		queued->step.frame = &queued->frame;
	return &queued->step;
}

struct trbe_calls *trbe_calls_new(struct trbe_capture *capture, const struct trbe_events_opts *opts,
				  struct trbe_error *err)
{
	g_autofree struct trbe_calls *calls = g_new0(struct trbe_calls, 1);

	if (capture->stream) {
		set_error(err, -EINVAL,
			  "%s: calls cannot be followed in a stream; record to a file",
			  capture->recording->name);
		return NULL;
	}
	if (selection_init(&calls->selection, capture, opts, err))
		return NULL;
	if (calls->selection.bridge) {
		selection_clear(&calls->selection);
		set_error(err, -EINVAL, "calls are followed in the trace alone, with no bridging");
		return NULL;
	}
	calls->capture = capture;
	calls->merge = merge_new(capture);
	calls->threads = g_ptr_array_new_with_free_func(thread_free);
	calls->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	calls->by_cpu = g_hash_table_new(NULL, NULL);
	calls->queue = g_array_new(FALSE, FALSE, sizeof(struct queued));
	return g_steal_pointer(&calls);
}

void trbe_calls_free(struct trbe_calls *calls)
{
	if (!calls)
		return;
	merge_free(calls->merge);
	selection_clear(&calls->selection);
	g_hash_table_unref(calls->by_key);
	g_hash_table_unref(calls->by_cpu);
	g_ptr_array_unref(calls->threads);
	g_array_unref(calls->queue);
	g_free(calls);
}
