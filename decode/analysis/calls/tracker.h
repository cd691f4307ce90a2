/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps each thread's call stack through a capture, and tells a visitor how its selected part
 * changes. The stacks follow every slice, selected or not, so that a selection starts with the
 * true stack.
 *
 * What happens for each run is inline, so that it is compiled together with each visitor.
 */
#ifndef TRBE_ANALYSIS_CALLS_TRACKER_H
#define TRBE_ANALYSIS_CALLS_TRACKER_H

#include "decode/analysis/calls/inline_stack.h"
#include "decode/analysis/selection.h"
#include "decode/run/merge.h"

struct call_thread {
	u64 key;
	int cpu, pid, tid;
	u64 time;
	u64 losses;	 /* the tracker's, when it last ran */
	guint next_stop; /* the first of the capture's that its stack has not been given */
	struct stack stack;
	struct inline_stack *inlined; /* or NULL */
	struct stack *view;	      /* the one of those two that the visitor is shown */
	guint base;  /* the view's first frame of the selected function; or else its depth */
	guint shown; /* the frames from there on that the visitor has entered and not left */
	void *own;   /* the visitor's, which the tracker frees with g_free() */
};

struct tracker;

/* The frame that is entered or left is the one after the @thread->shown others. */
struct call_visitor {
	/* @earlier: the frame is older than the selection. */
	void (*enter)(struct tracker *tracker, struct call_thread *thread,
		      const struct trbe_frame *frame, bool earlier);
	/* @cut: its end was not seen. */
	void (*leave)(struct tracker *tracker, struct call_thread *thread, bool cut);
	void (*run)(struct tracker *tracker, struct call_thread *thread, u64 instructions);
	void (*event)(struct tracker *tracker, struct call_thread *thread,
		      const struct trbe_event *event);
};

static inline void ignore_enter(struct tracker *tracker G_GNUC_UNUSED,
				struct call_thread *thread G_GNUC_UNUSED,
				const struct trbe_frame *frame G_GNUC_UNUSED,
				bool earlier G_GNUC_UNUSED)
{
}

static inline void ignore_leave(struct tracker *tracker G_GNUC_UNUSED,
				struct call_thread *thread G_GNUC_UNUSED, bool cut G_GNUC_UNUSED)
{
}

static inline void ignore_run(struct tracker *tracker G_GNUC_UNUSED,
			      struct call_thread *thread G_GNUC_UNUSED,
			      u64 instructions G_GNUC_UNUSED)
{
}

static inline void ignore_event(struct tracker *tracker G_GNUC_UNUSED,
				struct call_thread *thread G_GNUC_UNUSED,
				const struct trbe_event *event G_GNUC_UNUSED)
{
}

struct tracker {
	struct trbe_capture *capture;
	const struct call_visitor *visitor;
	/* If set, it is told of each slice, selected or not, before the visitor is. */
	void (*see_slice)(struct tracker *tracker, struct call_thread *thread);
	struct selection selection;
	struct merge *merge;
	GPtrArray *threads;
	GHashTable *by_key;
	GHashTable *by_cpu;	 /* the thread that ran there last */
	GHashTable *parked;	 /* the parked stacks of each process */
	GHashTable *overwritten; /* the AUX buffers so far whose starts were overwritten */
	guint max_depth;	 /* for the stacks of threads that are yet to come */
	bool user_only;		 /* the stacks are to pass over the kernel's code */
	bool is_tail;
	/* If set, it is called before a gap empties the thread's stack. */
	void (*before_loss)(struct tracker *tracker, struct call_thread *thread);
	u64 losses;   /* gaps so far in which any thread may have run */
	bool past;    /* the trace or the selected time is over */
	guint closed; /* the threads whose frames have been left since then */

	/* The current slice, and the runs of it that are left. */
	const struct merged *merged;
	struct call_thread *thread;
	bool selected;
	const struct run *run, *runs_end;
};

int tracker_init(struct tracker *tracker, struct trbe_capture *capture,
		 const struct trbe_events_opts *opts, const struct call_visitor *visitor,
		 struct trbe_error *err);
void tracker_clear(struct tracker *tracker);

/* Follows only a tail of the trace. It must come before the first slice. */
void tracker_set_scope(struct tracker *tracker, const struct merge_scope *scope);

/*
 * Takes the next slice. If that has runs, the caller passes each to tracker_see_run(). Returns
 * false at the end, or if a stream has no more yet.
 */
bool tracker_advance(struct tracker *tracker);

/* Empties the stacks at the end, so that each lineage learns what it can from before a gap. */
void tracker_finish(struct tracker *tracker);

/* Whether the caller is to pass over a run, which it need ask only if it has set @user_only. */
bool tracker_skips(const struct tracker *tracker, const struct run *run);

/* Looks for the selected function among the new frames, and reports an overflow. */
void tracker_find_base(struct tracker *tracker, struct call_thread *thread);

#define TRACKER_INLINE static inline __attribute__((always_inline))

TRACKER_INLINE void tracker_leave(struct tracker *tracker, struct call_thread *thread, guint keep,
				  bool cut, const struct call_visitor *visitor)
{
	while (thread->shown > keep) {
		thread->shown--;
		visitor->leave(tracker, thread, cut);
	}
}

/* Takes in the stack's changes. Returns the index of its first frame that is new. */
TRACKER_INLINE guint tracker_catch_up(struct tracker *tracker, struct call_thread *thread,
				      const struct call_visitor *visitor)
{
	struct stack *stack = thread->view;
	guint unchanged = stack->unchanged;

	thread->base = MIN(thread->base, unchanged);
	tracker_leave(tracker, thread, unchanged - thread->base, stack->abandoned, visitor);
	if (G_UNLIKELY(tracker->selection.function || stack->overflowed))
		tracker_find_base(tracker, thread);
	stack->unchanged = stack->depth;
	stack->abandoned = false;
	return unchanged;
}

/* Tells the visitor of @instructions in the top frame of the view. */
TRACKER_INLINE void tracker_show_run(struct tracker *tracker, u64 instructions,
				     const struct call_visitor *visitor)
{
	struct call_thread *thread = tracker->thread;
	guint first_new = tracker_catch_up(tracker, thread, visitor);
	const struct stack *view = thread->view;

	if (G_UNLIKELY(!tracker->selected || thread->base >= view->depth))
		return;
	for (guint i; (i = thread->base + thread->shown) < view->depth; thread->shown++)
		visitor->enter(tracker, thread, &frame_at(view, i)->public, i < first_new);
	visitor->run(tracker, thread, instructions);
}

/* The slow part of tracker_see_run(), for stacks with inlined frames. */
void tracker_see_inlined_run(struct tracker *tracker, const struct run *run);

/* @visitor is the tracker's own, given again so that the compiler knows it. */
TRACKER_INLINE void tracker_see_run(struct tracker *tracker, const struct run *run,
				    const struct call_visitor *visitor)
{
	struct call_thread *thread = tracker->thread;
	struct stack *stack = &thread->stack;

	if (G_UNLIKELY(thread->inlined)) {
		tracker_see_inlined_run(tracker, run);
		return;
	}
	if (G_LIKELY(run->start)) {
		stack_run(stack, run->start, run->end);
		tracker_show_run(tracker, run->instructions, visitor);
	}
	if (run->kind) {
		stack_branch(stack, run->kind, run->target);
		if (stack->unchanged < thread->base + thread->shown || stack->depth < thread->base)
			tracker_catch_up(tracker, thread, visitor);
	}
}

#endif
