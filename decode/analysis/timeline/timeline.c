// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/timeline/timeline.h"

#include "decode/analysis/calls/tracker.h"
#include "decode/analysis/timeline/thread_clock.h"
#include "decode/base/vector.h"
#include "decode/input/clocks.h"

#define PREFETCH_RUNS 4
#define RECENT_LABELS 4096
#define NO_DEPTH      G_MAXUINT

struct track {
	struct thread_clock clock;
	int cpu;
	bool in_gap;

	/* For whole calls. */
	VECTOR(bool) wanted; /* for each frame from the outermost such call on, whether it is one */
	guint left_depth;    /* of a frame among those that has just ended, or NO_DEPTH */
	bool left_wanted;
};

/* A label, and what its function is to the wanted one. */
struct known_label {
	const void *key;
	u32 number;
	bool wanted;
	bool part; /* the compiler has split it off another function */
};

struct timeline {
	struct tracker tracker;
	struct clock_setup setup;
	struct timeline_totals totals;
	bool whole_calls;
	struct selection wanted;

	GPtrArray *tracks;
	GHashTable *by_cpu;    /* the track that ran there last */
	struct track *current; /* the one that ran last anywhere */

	GHashTable *labels;			  /* by key */
	struct known_label recent[RECENT_LABELS]; /* a cache of those */
};

static struct timeline *timeline_of(struct tracker *tracker)
{
	return container_of(tracker, struct timeline, tracker);
}

static G_GNUC_NO_INLINE struct track *add_track(struct timeline *timeline,
						struct call_thread *thread)
{
	struct track *track = g_new(struct track, 1);

	*track = (struct track){ .left_depth = NO_DEPTH };
	thread_clock_init(&track->clock, &timeline->setup,
			  (struct timeline_track){ timeline->tracks->len, thread->cpu, thread->pid,
						   thread->tid });
	g_ptr_array_add(timeline->tracks, track);
	return thread->own = track;
}

static G_GNUC_NO_INLINE struct known_label find_label(struct timeline *timeline, const void *key,
						      const struct timeline_label *label)
{
	struct known_label *known = g_hash_table_lookup(timeline->labels, key);
	GArray *labels = timeline->setup.sink->labels;

	if (known)
		return *known;
	known = g_new(struct known_label, 1);
	*known = (struct known_label){ .key = key, .number = labels->len };
	if (timeline->whole_calls && label->symbol) {
		const char *name = label->symbol->name;

		known->wanted = selects_symbol(&timeline->wanted, label->symbol);
		known->part = name && (strstr(name, ".cold") || strstr(name, ".part."));
	}
	g_hash_table_insert(timeline->labels, (void *)key, known);
	g_array_append_vals(labels, label, 1);
	return *known;
}

static inline const struct known_label *label_of_frame(struct timeline *timeline,
						       const struct trbe_frame *frame)
{
	const void *key = function_key(frame->location.image, frame->symbol);
	struct known_label *recent =
		&timeline->recent[hash_pair(0, (uintptr_t)key) % RECENT_LABELS];

	if (G_UNLIKELY(recent->key != key))
		*recent =
			find_label(timeline, key,
				   &(struct timeline_label){
					   LABEL_FUNCTION, frame->location.image, frame->symbol,
					   .kernel = is_kernel_address(frame->location.address) });
	return recent;
}

static inline struct timeline_mark *add_mark(struct timeline *timeline, struct track *track,
					     enum mark_type type, u32 label)
{
	struct timeline_mark *mark = thread_clock_mark(&track->clock, type, label);

	mark->time = timeline->totals.instructions;
	return mark;
}

static void end_gap(struct timeline *timeline, struct track *track)
{
	add_mark(timeline, track, MARK_END, 0);
	track->in_gap = false;
}

static inline enum mark_type type_of_start(const struct trbe_frame *frame, bool earlier)
{
	bool from_start = frame->symbol ? frame->symbol->start == frame->location.image_address :
					  frame->entry != TRBE_ENTRY_UNSEEN;

	if (frame->entry == TRBE_ENTRY_INLINED)
		return MARK_INLINED;
	return from_start && !earlier ? MARK_CALL : MARK_CONTINUED;
}

static inline void enter(struct tracker *tracker, struct call_thread *thread,
			 const struct trbe_frame *frame, bool earlier)
{
	struct timeline *timeline = timeline_of(tracker);

	add_mark(timeline, thread->own, type_of_start(frame, earlier),
		 label_of_frame(timeline, frame)->number);
}

static inline void leave(struct tracker *tracker, struct call_thread *thread, bool cut)
{
	struct track *track = thread->own;

	if (G_UNLIKELY(track->in_gap))
		end_gap(timeline_of(tracker), track);
	add_mark(timeline_of(tracker), track, MARK_END, 0)->cut = cut;
}

static inline void run(struct tracker *tracker, struct call_thread *thread, u64 instructions)
{
	((struct track *)thread->own)->clock.instructions += instructions;
	timeline_of(tracker)->totals.instructions += instructions;
}

/* The names of exceptions and causes are constant strings, so their addresses serve as keys. */
static void see_event(struct tracker *tracker, struct call_thread *thread,
		      const struct trbe_event *event)
{
	struct timeline *timeline = timeline_of(tracker);
	struct track *track = thread->own ?: add_track(timeline, thread);
	struct timeline_label label = { .type = LABEL_GAP };

	if (event->type == TRBE_EVENT_GAP) {
		if (track->in_gap)
			end_gap(timeline, track);
		label.cause = event->gap.cause;
		add_mark(timeline, track, MARK_GAP,
			 find_label(timeline, trbe_cause_name(label.cause), &label).number);
		track->in_gap = true;
	} else if (event->type == TRBE_EVENT_EXCEPTION &&
		   (!timeline->whole_calls || track->wanted.count)) {
		label.type = LABEL_EXCEPTION;
		label.exception = event->exception.type;
		add_mark(timeline, track, MARK_EXCEPTION,
			 find_label(timeline, trbe_exception_name(label.exception), &label).number);
	}
}

static const struct call_visitor all_calls = { enter, leave, run, see_event };

/* Outside the wanted calls, these make no marks. */

TRACKER_INLINE void enter_wanted(struct tracker *tracker, struct call_thread *thread,
				 const struct trbe_frame *frame, bool earlier)
{
	struct timeline *timeline = timeline_of(tracker);
	const struct known_label *label = label_of_frame(timeline, frame);
	struct track *track = thread->own;
	bool tail = track->left_depth == thread->shown &&
		    (frame->entry == TRBE_ENTRY_TAIL_CALL || frame->entry == TRBE_ENTRY_JUMP);
	bool goes_on = tail && track->left_wanted;
	bool starts = label->wanted && !goes_on && frame->entry != TRBE_ENTRY_INLINED &&
		      !(label->part && track->wanted.count && *vector_last(&track->wanted));
	bool wanted = starts || goes_on;
	struct timeline_mark *mark;

	track->left_depth = NO_DEPTH;
	if (!wanted && !track->wanted.count)
		return;
	if (tail)
		track->clock.marks[track->clock.count - 1].tail = true;
	*vector_add(&track->wanted) = wanted;
	mark = add_mark(timeline, track, type_of_start(frame, earlier), label->number);
	mark->wanted = starts;
	if (starts && mark->type == MARK_CALL)
		mark->number = timeline->totals.calls++;
}

static inline void leave_wanted(struct tracker *tracker, struct call_thread *thread, bool cut)
{
	struct track *track = thread->own;

	track->left_depth = NO_DEPTH;
	if (!track->wanted.count)
		return;
	track->left_wanted = track->wanted.items[--track->wanted.count];
	if (!cut)
		track->left_depth = thread->shown;
	leave(tracker, thread, cut);
}

static inline void run_wanted(struct tracker *tracker, struct call_thread *thread, u64 instructions)
{
	((struct track *)thread->own)->left_depth = NO_DEPTH;
	run(tracker, thread, instructions);
}

static const struct call_visitor wanted_calls = { enter_wanted, leave_wanted, run_wanted,
						  see_event };

/* With the kernel traced, one thread follows another with no pause between them. */
static void switch_to(struct timeline *timeline, struct track *track, const struct merged *merged)
{
	struct track *last = g_hash_table_lookup(timeline->by_cpu, GINT_TO_POINTER(merged->cpu));

	timeline->current = track;
	track->cpu = merged->cpu;
	if (last == track)
		return;
	if (last && last->clock.aux == merged->aux && !last->clock.stopped)
		thread_clock_hand_over(&last->clock, &track->clock, merged);
	g_hash_table_insert(timeline->by_cpu, GINT_TO_POINTER(merged->cpu), track);
}

static void see_slice(struct tracker *tracker, struct call_thread *thread)
{
	struct timeline *timeline = timeline_of(tracker);
	struct track *track = thread->own ?: add_track(timeline, thread);
	const struct merged *merged = tracker->merged;
	enum trbe_event_type type = merged->slice.type;

	if ((track != timeline->current || track->cpu != merged->cpu) && type != TRBE_EVENT_GAP)
		switch_to(timeline, track, merged);
	thread_clock_see(&track->clock, merged);
	track->left_depth = NO_DEPTH;

	if (type == TRBE_EVENT_PAUSE)
		thread_clock_stop(&track->clock);
	else if (G_UNLIKELY(track->clock.stopped) && type != TRBE_EVENT_GAP)
		thread_clock_resume(&track->clock,
				    timeline->whole_calls ? track->wanted.count : thread->shown);
	if (G_UNLIKELY(track->in_gap) && type != TRBE_EVENT_PAUSE)
		end_gap(timeline, track);
}

/* The clock must also know of the instructions that are not selected. */
TRACKER_INLINE void follow(struct timeline *timeline, const struct call_visitor *visitor)
{
	struct tracker *tracker = &timeline->tracker;

	while (!timeline->setup.sink->done && tracker_advance(tracker)) {
		const struct run *next = tracker->run, *end = tracker->runs_end;
		struct track *track = next != end ? tracker->thread->own : NULL;

		for (; next != end; next++) {
			u64 after = track->clock.instructions + next->instructions;

			if (end - next > PREFETCH_RUNS)
				__builtin_prefetch(next[PREFETCH_RUNS].start);
			tracker_see_run(tracker, next, visitor);
			track->clock.instructions = after;
		}
	}
}

static void finish_tracks(struct timeline *timeline)
{
	for (guint i = 0; i < timeline->tracks->len; i++) {
		struct track *track = timeline->tracks->pdata[i];

		if (track->in_gap)
			end_gap(timeline, track);
		thread_clock_finish(&track->clock);
		g_free(track->wanted.items);
	}
}

/* For whole calls the tracker selects no function, since it would drop a call at a tail call. */
static int start_tracker(struct timeline *timeline, struct trbe_capture *capture,
			 const struct trbe_events_opts *given, struct trbe_error *err)
{
	struct trbe_events_opts opts;
	int ret = copy_opts(&opts, sizeof(opts), given, err);

	if (ret)
		return ret;
	opts.size = sizeof(opts);
	if (!timeline->whole_calls)
		return tracker_init(&timeline->tracker, capture, &opts, &all_calls, err);
	if (!opts.function && !(opts.functions && *opts.functions))
		return set_error(err, -EINVAL, "select the function whose calls are meant");
	ret = selection_init(&timeline->wanted, capture, &opts, err);
	if (ret)
		return ret;
	opts.function = NULL;
	opts.functions = NULL;
	ret = tracker_init(&timeline->tracker, capture, &opts, &wanted_calls, err);
	if (ret)
		selection_clear(&timeline->wanted);
	return ret;
}

int timeline_follow(struct trbe_capture *capture, const struct timeline_request *request,
		    struct mark_sink *sink, struct timeline_totals *totals, struct trbe_error *err)
{
	static const struct timeline_label waits[] = { { .type = LABEL_WAIT },
						       { .type = LABEL_PREEMPTED } };
	g_autofree struct timeline *timeline = g_new0(struct timeline, 1);
	int ret = check_clock(capture->recording, request->clock, err);

	timeline->whole_calls = request->whole_calls;
	ret = ret ?: start_tracker(timeline, capture, request->selection, err);
	if (ret)
		return ret;
	timeline->tracker.see_slice = see_slice;
	timeline->setup = (struct clock_setup){ sink, capture->recording, request->clock,
						has_timestamps(capture->recording) };
	timeline->tracks = g_ptr_array_new();
	timeline->by_cpu = g_hash_table_new(NULL, NULL);
	timeline->labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_array_append_vals(sink->labels, waits, G_N_ELEMENTS(waits));

	if (timeline->whole_calls)
		follow(timeline, &wanted_calls);
	else
		follow(timeline, &all_calls);
	finish_tracks(timeline);
	if (totals)
		*totals = timeline->totals;

	tracker_clear(&timeline->tracker);
	if (timeline->whole_calls)
		selection_clear(&timeline->wanted);
	g_hash_table_unref(timeline->labels);
	g_hash_table_unref(timeline->by_cpu);
	g_ptr_array_unref(timeline->tracks);
	return 0;
}
