// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/tracker.h"

#include "decode/base/thread_key.h"

static void thread_free(void *item)
{
	struct call_thread *thread = item;

	stack_clear(&thread->stack);
	inline_stack_free(thread->inlined);
	g_free(thread->own);
	g_free(thread);
}

int tracker_init(struct tracker *tracker, struct trbe_capture *capture,
		 const struct trbe_events_opts *opts, const struct call_visitor *visitor,
		 struct trbe_error *err)
{
	int ret;

	*tracker = (struct tracker){ .capture = capture, .visitor = visitor };
	ret = selection_init(&tracker->selection, capture, opts, err);
	if (ret)
		return ret;
	if (tracker->selection.bridge || tracker->selection.last) {
		selection_clear(&tracker->selection);
		return set_error(
			err, -EINVAL,
			"calls are followed from the start and in the trace alone, so not with .last or .bridge");
	}
	tracker->merge = merge_new(
		capture, tracker->selection.inlined ? DETAIL_INLINED : DETAIL_CALLS, NULL);
	tracker->threads = g_ptr_array_new_with_free_func(thread_free);
	tracker->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	tracker->by_cpu = g_hash_table_new(NULL, NULL);
	return 0;
}

void tracker_clear(struct tracker *tracker)
{
	merge_free(tracker->merge);
	selection_clear(&tracker->selection);
	g_hash_table_unref(tracker->by_key);
	g_hash_table_unref(tracker->by_cpu);
	g_ptr_array_unref(tracker->threads);
}

static struct call_thread *thread_of(struct tracker *tracker, const struct trbe_event *event)
{
	u64 key = thread_key(event->cpu, event->pid, event->tid);
	struct call_thread *thread = tracker->thread;

	if (thread && thread->key == key && thread->cpu == event->cpu)
		return thread;
	thread = g_hash_table_lookup(tracker->by_key, &key);
	if (!thread) {
		thread = g_new(struct call_thread, 1);
		*thread = (struct call_thread){ .key = key, .pid = event->pid, .tid = event->tid };
		stack_init(&thread->stack);
		thread->inlined = tracker->selection.inlined ? inline_stack_new() : NULL;
		thread->view = thread->inlined ? &thread->inlined->stack : &thread->stack;
		g_ptr_array_add(tracker->threads, thread);
		g_hash_table_insert(tracker->by_key, &thread->key, thread);
	}
	thread->cpu = event->cpu;
	g_hash_table_insert(tracker->by_cpu, GINT_TO_POINTER(event->cpu), thread);
	return tracker->thread = thread;
}

/* A gap that names no thread cuts into the one that ran last on its CPU. */
static struct call_thread *thread_of_gap(struct tracker *tracker, const struct trbe_event *event)
{
	struct call_thread *thread =
		g_hash_table_lookup(tracker->by_cpu, GINT_TO_POINTER(event->cpu));

	if (event->tid == TRBE_NO_ID && event->gap.cause != TRBE_CAUSE_UNKNOWN_THREAD && thread &&
	    thread->cpu == event->cpu)
		return thread;
	return thread_of(tracker, event);
}

void tracker_find_base(struct tracker *tracker, struct call_thread *thread)
{
	struct stack *stack = thread->view;

	while (thread->base < stack->depth &&
	       !selects_symbol(&tracker->selection, frame_at(stack, thread->base)->public.symbol))
		thread->base++;
	if (stack->overflowed)
		report_warning(
			tracker->capture->reporter,
			"%s: a call stack grew beyond %d frames; it starts afresh there, with its callers unknown",
			tracker->capture->recording->name, TRBE_MAX_DEPTH);
	stack->overflowed = false;
}

static void catch_up(struct tracker *tracker, struct call_thread *thread)
{
	if (thread->inlined)
		inline_stack_follow(thread->inlined, &thread->stack, NULL);
	tracker_catch_up(tracker, thread, tracker->visitor);
}

void tracker_see_inlined_run(struct tracker *tracker, const struct run *run)
{
	struct call_thread *thread = tracker->thread;

	if (run->start) {
		stack_run(&thread->stack, run->start, run->end);
		inline_stack_follow(thread->inlined, &thread->stack, run->start);
		tracker_show_run(tracker, run->instructions, tracker->visitor);
	}
	if (run->kind) {
		stack_branch(&thread->stack, run->kind, run->target);
		catch_up(tracker, thread);
	}
}

static void see_gap(struct tracker *tracker, struct stack *stack, const struct trbe_gap *gap)
{
	if (!lacks_only_code(gap->cause)) {
		stack_forget(stack);
		tracker->losses++;
	} else if (gap->cause == TRBE_CAUSE_AMBIGUOUS_IMAGE ||
		   gap->cause == TRBE_CAUSE_CHANGED_CODE) {
		stack_doubt(stack);
	} else {
		stack_pause(stack);
	}
}

/* A thread that was out of sight during a loss elsewhere may have run in what was lost. */
static void see_runs(struct tracker *tracker, struct call_thread *thread)
{
	const struct slice *slice = &tracker->merged->slice;

	tracker->run = tracker->merged->ops->runs + slice->first_run;
	tracker->runs_end = tracker->run + slice->run_count;
	if (!slice->instructions || thread->losses == tracker->losses)
		return;
	if (!tracker->run->start)
		tracker_see_run(tracker, tracker->run++, tracker->visitor);
	if (thread->stack.away || thread->stack.suspension.active)
		stack_doubt(&thread->stack);
	thread->losses = tracker->losses;
}

static void see_slice(struct tracker *tracker, const struct trbe_event *event)
{
	bool is_gap = event->type == TRBE_EVENT_GAP;
	struct call_thread *thread =
		is_gap ? thread_of_gap(tracker, event) : thread_of(tracker, event);

	tracker->selected = selects_place(&tracker->selection, event);
	if (tracker->selected)
		thread->time = event->time;
	else
		tracker_leave(tracker, thread, 0, true, tracker->visitor);

	if (event->type == TRBE_EVENT_RANGE) {
		see_runs(tracker, thread);
		return;
	}
	if (event->type == TRBE_EVENT_EXCEPTION)
		stack_exception(&thread->stack, event->exception.return_address);
	else if (event->type == TRBE_EVENT_PAUSE)
		stack_pause(&thread->stack);
	else
		see_gap(tracker, &thread->stack, &event->gap);
	catch_up(tracker, thread);

	if (tracker->selected && (is_gap || !tracker->selection.function || thread->shown))
		tracker->visitor->event(tracker, thread, event);
}

bool tracker_advance(struct tracker *tracker)
{
	struct trbe_event event = {}, gap;

	tracker->run = tracker->runs_end = NULL;
	tracker->merged = tracker->past ? NULL : merge_next(tracker->merge);
	if (tracker->merged)
		event = event_of_slice(&tracker->merged->slice, tracker->merged->cpu);
	else if (!tracker->past && is_growing(tracker->capture->recording))
		return false;
	tracker->past = !tracker->merged || is_past(&tracker->selection, &event);
	if (tracker->past)
		tracker->merged = NULL;

	if (selection_releases(&tracker->selection, tracker->past ? NULL : &event, &gap))
		tracker->visitor->event(tracker, thread_of_gap(tracker, &gap), &gap);
	else if (tracker->past && tracker->closed < tracker->threads->len)
		tracker_leave(tracker, tracker->threads->pdata[tracker->closed++], 0, true,
			      tracker->visitor);
	else if (tracker->past)
		return false;

	if (!tracker->past)
		see_slice(tracker, &event);
	return true;
}
