// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/tracker.h"

#include "decode/analysis/calls/kept_callers.h"
#include "decode/base/thread_key.h"

static void thread_free(void *item)
{
	struct call_thread *thread = item;

	stack_clear(&thread->stack);
	inline_stack_free(thread->inlined);
	g_free(thread->own);
	g_free(thread);
}

static struct merge *new_merge(const struct tracker *tracker, const struct merge_scope *scope)
{
	return merge_new(tracker->capture,
			 tracker->selection.inlined ? DETAIL_INLINED : DETAIL_CALLS, scope);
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
	tracker->merge = new_merge(tracker, NULL);
	tracker->threads = g_ptr_array_new_with_free_func(thread_free);
	tracker->by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	tracker->by_cpu = g_hash_table_new(NULL, NULL);
	tracker->parked = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)parked_unref);
	tracker->overwritten = g_hash_table_new(NULL, NULL);
	tracker->max_depth = TRBE_MAX_DEPTH;
	return 0;
}

void tracker_set_scope(struct tracker *tracker, const struct merge_scope *scope)
{
	merge_free(tracker->merge);
	tracker->merge = new_merge(tracker, scope);
	tracker->is_tail = scope->first_aux;
}

void tracker_clear(struct tracker *tracker)
{
	merge_free(tracker->merge);
	selection_clear(&tracker->selection);
	g_hash_table_unref(tracker->by_key);
	g_hash_table_unref(tracker->by_cpu);
	g_hash_table_unref(tracker->parked);
	g_hash_table_unref(tracker->overwritten);
	g_ptr_array_unref(tracker->threads);
}

void tracker_finish(struct tracker *tracker)
{
	for (guint i = 0; i < tracker->threads->len; i++)
		stack_forget(&((struct call_thread *)tracker->threads->pdata[i])->stack);
}

/* A coroutine may go on in another thread of its process. */
static void share_parked(struct tracker *tracker, struct call_thread *thread)
{
	void *pid = GINT_TO_POINTER(thread->pid);
	struct parked *shared = g_hash_table_lookup(tracker->parked, pid);

	if (shared) {
		parked_unref(thread->stack.parked);
		thread->stack.parked = parked_ref(shared);
	} else if (thread->pid != TRBE_NO_ID) {
		g_hash_table_insert(tracker->parked, pid, parked_ref(thread->stack.parked));
	}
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
		thread->stack.max_depth = tracker->max_depth;
		share_parked(tracker, thread);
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
			"%s: a call stack grew beyond %u frames; it starts afresh there, with its callers unknown",
			tracker->capture->recording->name, thread->stack.max_depth);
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

/* A wrap that names a thread ended a record of that thread alone. */
static void see_gap(struct tracker *tracker, struct call_thread *thread,
		    const struct trbe_event *event)
{
	enum trbe_cause cause = event->gap.cause;

	if (tracker->before_loss && !lacks_only_code(cause))
		tracker->before_loss(tracker, thread);
	stack_gap(&thread->stack, cause);
	if (!lacks_only_code(cause) && (cause != TRBE_CAUSE_WRAP || event->tid == TRBE_NO_ID))
		tracker->losses++;
}

/*
 * Gives the stack the callers that the recorder kept before @time. @next is the address that the
 * thread runs next, which for an empty stack must be the very next after they were kept.
 */
static void pass_stops(struct tracker *tracker, struct call_thread *thread, u64 time, u64 next)
{
	const struct recording *recording = tracker->capture->recording;

	if (tracker->is_tail || recording->aux_snapshots || tracker->losses)
		next = TRBE_NO_ADDRESS;
	for (; thread->next_stop < recording->stops->len; thread->next_stop++) {
		const struct stop *stop = recording->stops->pdata[thread->next_stop];
		const struct kept_thread *kept;

		if (stop->public.time >= time)
			return;
		kept = stop_thread(stop, thread->tid);
		if (kept && kept->time >= time)
			return;
		if (kept)
			supply_kept_callers(tracker->capture, kept, &thread->stack, next);
	}
}

bool tracker_skips(const struct tracker *tracker, const struct run *run)
{
	if (!tracker->user_only)
		return false;
	if (run->start)
		return is_kernel_address(run->end);
	/* A branch alone is the kernel's if the stack has last seen an exception. */
	return tracker->thread->stack.suspension.active;
}

/* A thread that was out of sight during a loss elsewhere may have run in what was lost. */
static void see_runs(struct tracker *tracker, struct call_thread *thread)
{
	const struct slice *slice = &tracker->merged->slice;

	tracker->run = tracker->merged->ops->runs + slice->first_run;
	tracker->runs_end = tracker->run + slice->run_count;
	if (!slice->instructions)
		return;
	pass_stops(tracker, thread, slice->time,
		   tracker->run->start ? tracker->run->start->location.address : TRBE_NO_ADDRESS);
	if (thread->losses == tracker->losses)
		return;
	if (!tracker->run->start && !tracker_skips(tracker, tracker->run))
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

	if (tracker->merged->aux->start == START_OVERWRITTEN &&
	    g_hash_table_add(tracker->overwritten, (void *)tracker->merged->aux))
		tracker->losses++;

	if (tracker->see_slice)
		tracker->see_slice(tracker, thread);
	tracker->selected = selects_place(&tracker->selection, event);
	if (tracker->selected)
		thread->time = event->time;
	else
		tracker_leave(tracker, thread, 0, true, tracker->visitor);

	if (event->type == TRBE_EVENT_RANGE) {
		see_runs(tracker, thread);
		return;
	}
	if (thread->stack.depth)
		pass_stops(tracker, thread, event->time, TRBE_NO_ADDRESS);
	if (event->type == TRBE_EVENT_EXCEPTION)
		stack_exception(&thread->stack, &event->exception);
	else if (event->type == TRBE_EVENT_PAUSE)
		stack_pause(&thread->stack);
	else
		see_gap(tracker, thread, event);
	catch_up(tracker, thread);

	if (tracker->selected && (is_gap || !tracker->selection.function || thread->shown))
		tracker->visitor->event(tracker, thread, event);
}

static void close_thread(struct tracker *tracker, struct call_thread *thread)
{
	pass_stops(tracker, thread, tracker->selection.until, TRBE_NO_ADDRESS);
	tracker_leave(tracker, thread, 0, true, tracker->visitor);
}

/* Before a tail, slices may have been left out after any that comes. */
static const struct merged *next_merged(struct tracker *tracker)
{
	const struct merged *merged;

	while ((merged = merge_next(tracker->merge)) && merged->before_tail)
		continue;
	return merged;
}

bool tracker_advance(struct tracker *tracker)
{
	struct trbe_event event = {}, gap;

	tracker->run = tracker->runs_end = NULL;
	tracker->merged = tracker->past ? NULL : next_merged(tracker);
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
		close_thread(tracker, tracker->threads->pdata[tracker->closed++]);
	else if (tracker->past)
		return false;

	if (!tracker->past)
		see_slice(tracker, &event);
	return true;
}
