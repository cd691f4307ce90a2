// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/history/endings.h"

#include "decode/analysis/calls/tracker.h"

/* Enough for a recursion that has overflowed a stack of 16 MiB. */
#define MAX_DEPTH BIT(20)

#define MAX_BAD_RETURNS 4

struct finder {
	struct tracker tracker;
	GPtrArray *endings;
	u64 slices;
};

static void moment_clear(void *moment)
{
	g_clear_pointer(&((struct moment *)moment)->callers, backtrace_free);
}

static void ending_free(void *item)
{
	struct ending *ending = item;

	moment_clear(&ending->last);
	g_array_unref(ending->bad_returns);
	g_free(ending);
}

static struct ending *ending_of(struct tracker *tracker, struct call_thread *thread)
{
	struct ending *ending = thread->own;

	if (!ending) {
		ending = thread->own = g_new0(struct ending, 1);
		ending->pid = thread->pid;
		ending->tid = thread->tid;
		ending->bad_returns = g_array_new(FALSE, FALSE, sizeof(struct bad_return));
		g_array_set_clear_func(ending->bad_returns, moment_clear);
		g_ptr_array_add(container_of(tracker, struct finder, tracker)->endings, ending);
	}
	ending->cpu = thread->cpu;
	return ending;
}

static struct moment moment_of(const struct call_thread *thread)
{
	const struct stack *stack = &thread->stack;
	const struct suspension *suspension = &stack->suspension;
	const struct onward *onward = suspension->active ? &suspension->onward : &stack->onward;

	return (struct moment){
		.callers = backtrace_new(stack),
		.running = caller_in(frame_at(stack, stack->depth - 1), onward->link),
		.onward = *onward,
		.pc = suspension->active ? suspension->resume : onward->target,
		.time = thread->time,
	};
}

static void note_last(struct ending *ending, const struct call_thread *thread)
{
	if (!thread->stack.depth)
		return;
	moment_clear(&ending->last);
	ending->last = moment_of(thread);
}

static void before_loss(struct tracker *tracker, struct call_thread *thread)
{
	note_last(ending_of(tracker, thread), thread);
}

/* An exception that nothing has run since is the first, since it says what was interrupted. */
static void see_event(struct tracker *tracker, struct call_thread *thread,
		      const struct trbe_event *event)
{
	struct ending *ending = ending_of(tracker, thread);

	if (event->type == TRBE_EVENT_GAP) {
		ending->has_gap = true;
		ending->gap = event->gap;
	} else if (event->type == TRBE_EVENT_EXCEPTION &&
		   event->exception.return_address == thread->stack.suspension.resume) {
		ending->has_exception = true;
		ending->exception = event->exception;
		ending->order = container_of(tracker, struct finder, tracker)->slices;
	}
}

static const struct call_visitor visitor = { ignore_enter, ignore_leave, ignore_run, see_event };

/* Some functions are made to return elsewhere, and the kernel's probes make others do so. */
static bool must_return_to_link(const struct frame *frame)
{
	return frame->link != TRBE_NO_ADDRESS && !frame->public.detached && !frame->switches &&
	       !name_has(frame->public.symbol, "_Unwind_") && !is_kernel_address(frame->link);
}

static void check_return(struct ending *ending, const struct call_thread *thread, u64 target)
{
	const struct stack *stack = &thread->stack;
	guint index = stack->depth ? owner_of(stack->frames, stack->depth - 1) : 0;
	const struct frame *frame = index ? frame_at(stack, index) : NULL;
	struct bad_return bad;

	if (!frame || frame->link == target || target == TRBE_NO_ADDRESS ||
	    !must_return_to_link(frame))
		return;
	bad = (struct bad_return){ moment_of(thread), caller_in(frame - 1, frame->link) };
	bad.moment.onward.kind = TRBE_BRANCH_RETURN;
	bad.moment.pc = bad.moment.onward.target = target;
	if (ending->bad_returns->len == MAX_BAD_RETURNS)
		g_array_remove_index(ending->bad_returns, 0);
	g_array_append_val(ending->bad_returns, bad);
}

/* A return probe sends the return through a trap, and then on to the caller after all. */
static void excuse_return(struct ending *ending, const struct stack *stack, u64 address)
{
	GArray *all = ending->bad_returns;
	const struct bad_return *bad = &g_array_index(all, struct bad_return, all->len - 1);

	if (stack->suspension.onward.kind == TRBE_BRANCH_RETURN &&
	    stack->suspension.resume == bad->moment.pc && address == bad->expected.location.address)
		g_array_set_size(all, all->len - 1);
}

/* A return is looked at after the instructions before it, and before it changes the stack. */
static void see_run(struct tracker *tracker, struct ending *ending, const struct run *run)
{
	const struct stack *stack = &tracker->thread->stack;
	struct run part = *run;

	if (run->start) {
		if (G_UNLIKELY(stack->suspension.active && ending->bad_returns->len))
			excuse_return(ending, stack, run->start->location.address);
		part.kind = TRBE_BRANCH_NONE;
		tracker_see_run(tracker, &part, &visitor);
		ending->instructions += run->instructions;
		ending->order = container_of(tracker, struct finder, tracker)->slices;
		ending->has_exception = ending->has_gap = false;
	}
	if (run->kind == TRBE_BRANCH_RETURN)
		check_return(ending, tracker->thread, run->target);
	part = (struct run){ .target = run->target, .kind = run->kind };
	tracker_see_run(tracker, &part, &visitor);
}

GPtrArray *find_endings(struct trbe_capture *capture, const struct merge_scope *scope, u64 until,
			bool user_only)
{
	struct trbe_events_opts opts = { sizeof(opts), .until = until == UINT64_MAX ? 0 : until };
	struct finder finder = { .endings = g_ptr_array_new_with_free_func(ending_free) };
	struct tracker *tracker = &finder.tracker;

	if (tracker_init(tracker, capture, &opts, &visitor, NULL))
		return finder.endings;
	tracker_set_scope(tracker, scope);
	tracker->max_depth = MAX_DEPTH;
	tracker->user_only = user_only;
	tracker->before_loss = before_loss;

	for (; tracker_advance(tracker); finder.slices++) {
		struct ending *ending = tracker->run ? ending_of(tracker, tracker->thread) : NULL;

		for (const struct run *run = tracker->run; ending && run != tracker->runs_end;
		     run++)
			if (!user_only || !tracker_skips(tracker, run))
				see_run(tracker, ending, run);
	}

	for (guint i = 0; i < tracker->threads->len; i++) {
		struct call_thread *thread = tracker->threads->pdata[i];

		if (thread->own)
			note_last(g_steal_pointer(&thread->own), thread);
	}
	tracker_finish(tracker);
	tracker_clear(tracker);
	return finder.endings;
}
