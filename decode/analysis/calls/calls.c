// SPDX-License-Identifier: GPL-2.0
/* The public walk over a capture's calls, which makes a step of each thing that a tracker tells. */
#include "decode/analysis/calls/tracker.h"

/* A frame whose ENTER has been given, and whose LEAVE has not. */
struct shown {
	struct trbe_frame frame;
	u64 instructions; /* the thread's, at the ENTER */
};

/* What is kept for each thread. */
struct thread_frames {
	u64 instructions; /* that were selected */
	guint capacity;
	struct shown frames[];
};

struct queued {
	struct trbe_step step;
	union {
		struct trbe_frame frame;
		struct trbe_event event;
	};
};

struct trbe_calls {
	struct tracker tracker;
	struct queued *queue;
	guint next, length, capacity;
};

static inline struct queued *add_step(struct tracker *tracker, const struct call_thread *thread,
				      enum trbe_step_type type, guint depth)
{
	struct trbe_calls *calls = container_of(tracker, struct trbe_calls, tracker);
	struct queued *queued;

	if (G_UNLIKELY(calls->length == calls->capacity)) {
		calls->capacity = 2 * calls->capacity + 16;
		calls->queue = g_renew(struct queued, calls->queue, calls->capacity);
	}
	queued = &calls->queue[calls->length++];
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

static struct thread_frames *grow_frames(struct call_thread *thread)
{
	guint capacity = 2 * thread->shown + 16;
	struct thread_frames *own =
		g_realloc(thread->own, sizeof(*own) + capacity * sizeof(*own->frames));

	if (!thread->own)
		own->instructions = 0;
	own->capacity = capacity;
	return thread->own = own;
}

static inline void add_enter(struct tracker *tracker, struct call_thread *thread,
			     const struct trbe_frame *frame, bool earlier)
{
	struct queued *queued = add_step(tracker, thread, TRBE_STEP_ENTER, thread->shown);
	struct thread_frames *own = thread->own;

	if (G_UNLIKELY(!own || own->capacity == thread->shown))
		own = grow_frames(thread);
	own->frames[thread->shown] = (struct shown){ *frame, own->instructions };
	queued->frame = *frame;
	queued->step.cut = earlier;
}

static inline void add_leave(struct tracker *tracker, struct call_thread *thread, bool cut)
{
	struct queued *queued = add_step(tracker, thread, TRBE_STEP_LEAVE, thread->shown);
	const struct thread_frames *own = thread->own;

	queued->frame = own->frames[thread->shown].frame;
	queued->step.cut = cut;
	queued->step.instructions = own->instructions - own->frames[thread->shown].instructions;
}

static inline void add_run(struct tracker *tracker, struct call_thread *thread, u64 instructions)
{
	struct queued *queued = add_step(tracker, thread, TRBE_STEP_RUN, thread->shown - 1);
	struct thread_frames *own = thread->own;

	queued->frame = own->frames[thread->shown - 1].frame;
	queued->step.instructions = instructions;
	own->instructions += instructions;
}

static void add_event(struct tracker *tracker, struct call_thread *thread,
		      const struct trbe_event *event)
{
	struct queued *queued = add_step(tracker, thread, TRBE_STEP_EVENT, thread->shown);

	queued->step.time = event->time;
	queued->event = *event;
}

static const struct call_visitor step_maker = { add_enter, add_leave, add_run, add_event };

/* Several runs at a time make for fewer turns between this and the caller's code. */
#define MIN_QUEUED 48

static G_GNUC_NO_INLINE bool fill_queue(struct trbe_calls *calls)
{
	struct tracker *tracker = &calls->tracker;

	calls->next = calls->length = 0;
	while (!calls->length) {
		if (tracker->run == tracker->runs_end && !tracker_advance(tracker))
			return false;
		while (tracker->run != tracker->runs_end && calls->length < MIN_QUEUED)
			tracker_see_run(tracker, tracker->run++, &step_maker);
	}
	return true;
}

const struct trbe_step *trbe_calls_next(struct trbe_calls *calls)
{
	struct queued *queued;
	bool is_event;

	if (calls->next == calls->length && !fill_queue(calls))
		return NULL;
	queued = &calls->queue[calls->next++];
	is_event = queued->step.type == TRBE_STEP_EVENT;
	queued->step.event = is_event ? &queued->event : NULL;
	queued->step.frame = is_event ? NULL : &queued->frame;
	return &queued->step;
}

struct trbe_calls *trbe_calls_new(struct trbe_capture *capture, const struct trbe_events_opts *opts,
				  struct trbe_error *err)
{
	g_autofree struct trbe_calls *calls = g_new0(struct trbe_calls, 1);

	if (tracker_init(&calls->tracker, capture, opts, &step_maker, err))
		return NULL;
	return g_steal_pointer(&calls);
}

void trbe_calls_free(struct trbe_calls *calls)
{
	if (!calls)
		return;
	tracker_clear(&calls->tracker);
	g_free(calls->queue);
	g_free(calls);
}
