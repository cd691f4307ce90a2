// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/timeline/timeline.h"

#include "decode/base/thread_key.h"

/* When this many marks wait for timestamps, on all tracks together, they are placed by estimate. */
#define MAX_WAITING 262144
#define NO_MARK	    UINT32_MAX

/*
 * The made-up thread IDs, of a CPU whose threads are unknown and of a CPU's idle task, are these
 * plus the CPU's number. The kernel's own IDs stay far below.
 */
#define CPU_TRACKS  0x40000000
#define IDLE_TRACKS 0x20000000

#define RECENT_LABELS 4096

/* A mark that has no time yet. It is in its track's list, or else in the list of free ones. */
struct waiting_mark {
	struct timeline_mark mark;
	u64 at; /* the track's instructions before it, since the last timestamp */
	u32 next;
};

struct track {
	struct timeline_track public;
	u64 key;
	u32 first, last;  /* its waiting marks; @first is NO_MARK if there are none */
	u64 timestamp;	  /* the last one, or 0 */
	u64 instructions; /* since then */
	u64 placed;	  /* the time up to which it has been passed on */
	double pace;	  /* nanoseconds for an instruction, as last measured */
	bool stopped;	  /* nothing has been traced since a pause or a gap */
	bool in_gap;
};

struct recent_label {
	const void *key;
	unsigned int index;
};

struct timeline {
	struct timeline_sink *sink;
	bool timed;
	unsigned int max_depth;
	struct timeline_totals totals;

	GPtrArray *tracks;
	GHashTable *tracks_by_key;
	struct track *current; /* that of the last step */

	GHashTable *labels;			   /* the index of each, by its key */
	struct recent_label recent[RECENT_LABELS]; /* a cache of those */

	/* Only the first @used of these have ever been touched, and so take up memory. */
	struct waiting_mark *marks;
	u32 used, first_free, waiting;
};

struct timeline *timeline_new(struct timeline_sink *sink, bool timed, unsigned int max_depth)
{
	struct timeline *timeline = g_new0(struct timeline, 1);

	timeline->sink = sink;
	timeline->timed = timed;
	timeline->max_depth = max_depth;
	timeline->tracks = g_ptr_array_new_with_free_func(g_free);
	timeline->tracks_by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
	timeline->labels = g_hash_table_new(NULL, NULL);
	timeline->marks = timed ? g_new(struct waiting_mark, MAX_WAITING) : NULL;
	timeline->first_free = NO_MARK;
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	g_free(timeline->marks);
	g_hash_table_unref(timeline->labels);
	g_hash_table_unref(timeline->tracks_by_key);
	g_ptr_array_unref(timeline->tracks);
	g_free(timeline);
}

static int viewer_tid(const struct trbe_step *step)
{
	int base = step->tid ? CPU_TRACKS : IDLE_TRACKS;

	return is_per_cpu_thread(step->tid) ? base + (step->cpu & (base - 1)) : step->tid;
}

static struct track *add_track(struct timeline *timeline, const struct trbe_step *step, u64 key)
{
	struct track *track = g_new(struct track, 1);

	*track = (struct track){
		.public.index = timeline->tracks->len,
		.public.pid = step->pid == TRBE_NO_ID ? viewer_tid(step) : step->pid,
		.public.tid = viewer_tid(step),
		.key = key,
		.first = NO_MARK,
		.pace = 1,
	};
	g_ptr_array_add(timeline->tracks, track);
	g_hash_table_insert(timeline->tracks_by_key, &track->key, track);
	timeline->sink->track(timeline->sink, &track->public, step);
	return track;
}

static struct track *track_of(struct timeline *timeline, const struct trbe_step *step)
{
	u64 key = thread_key(step->cpu, step->pid, step->tid);

	if (!timeline->current || timeline->current->key != key)
		timeline->current = g_hash_table_lookup(timeline->tracks_by_key, &key) ?:
					    add_track(timeline, step, key);
	return timeline->current;
}

static unsigned int find_label(struct timeline *timeline, const void *key,
			       struct timeline_label label)
{
	void *index;

	if (g_hash_table_lookup_extended(timeline->labels, key, NULL, &index))
		return GPOINTER_TO_UINT(index);
	label.index = g_hash_table_size(timeline->labels);
	g_hash_table_insert(timeline->labels, (void *)key, GUINT_TO_POINTER(label.index));
	timeline->sink->label(timeline->sink, &label);
	return label.index;
}

/* @key is any pointer that stands for this label alone. Returns the label's index. */
static inline unsigned int label_of(struct timeline *timeline, const void *key,
				    struct timeline_label label)
{
	struct recent_label *recent =
		&timeline->recent[hash_pair(0, (uintptr_t)key) % RECENT_LABELS];

	if (recent->key != key)
		*recent = (struct recent_label){ key, find_label(timeline, key, label) };
	return recent->index;
}

static void pass_on(struct timeline *timeline, struct track *track, struct timeline_mark *mark,
		    u64 time)
{
	mark->time = track->placed = MAX(track->placed, time);
	timeline->sink->mark(timeline->sink, &track->public, mark);
}

/*
 * Places the waiting marks before the timestamp @next, or by estimate if that is 0. A thread that
 * stopped did so at an unknown time, so it keeps its last pace and does not fill the interval.
 */
static void place_marks(struct timeline *timeline, struct track *track, u64 next)
{
	double count = (double)track->instructions, length = count * track->pace;
	u64 start = MAX(track->timestamp, track->placed);

	if (next && !track->timestamp) {
		start = next - MIN(next, (u64)length);
	} else if (next) {
		double room = (double)(next - MIN(next, start));

		length = track->stopped ? MIN(length, room) : room;
		if (!track->stopped && count && room)
			track->pace = room / count;
	}

	for (u32 i = track->first; i != NO_MARK; i = timeline->marks[i].next) {
		struct waiting_mark *waiting = &timeline->marks[i];

		pass_on(timeline, track, &waiting->mark,
			start + (count ? (u64)(length * (double)waiting->at / count) : 0));
		timeline->waiting--;
	}
	if (track->first != NO_MARK) {
		timeline->marks[track->last].next = timeline->first_free;
		timeline->first_free = track->first;
		track->first = NO_MARK;
	}
	track->placed = MAX(track->placed, start + (u64)length);
	track->instructions = 0;
}

static void place_all_marks(struct timeline *timeline)
{
	for (guint i = 0; i < timeline->tracks->len; i++)
		place_marks(timeline, timeline->tracks->pdata[i], 0);
}

static void add_mark(struct timeline *timeline, struct track *track, enum mark_type type,
		     unsigned int label, u64 instructions)
{
	struct timeline_mark mark = { .type = type, .label = label, .instructions = instructions };
	u32 index = timeline->first_free;

	if (!timeline->timed) {
		pass_on(timeline, track, &mark, timeline->totals.instructions);
		return;
	}

	if (index == NO_MARK)
		index = timeline->used++;
	else
		timeline->first_free = timeline->marks[index].next;
	timeline->marks[index] = (struct waiting_mark){ mark, track->instructions, NO_MARK };
	if (track->first == NO_MARK)
		track->first = index;
	else
		timeline->marks[track->last].next = index;
	track->last = index;
	if (++timeline->waiting == MAX_WAITING)
		place_all_marks(timeline);
}

static void end_gap(struct timeline *timeline, struct track *track)
{
	if (track->in_gap)
		add_mark(timeline, track, MARK_END, 0, 0);
	track->in_gap = false;
}

/* The names of exceptions and causes are constant strings, so their addresses serve as keys. */
static void add_event(struct timeline *timeline, struct track *track,
		      const struct trbe_event *event)
{
	if (event->type == TRBE_EVENT_EXCEPTION) {
		struct timeline_label label = { .type = LABEL_EXCEPTION,
						.exception = event->exception.type };

		add_mark(timeline, track, MARK_EXCEPTION,
			 label_of(timeline, trbe_exception_name(label.exception), label), 0);
		return;
	}
	track->stopped = true;
	if (event->type == TRBE_EVENT_GAP) {
		struct timeline_label label = { .type = LABEL_GAP, .cause = event->gap.cause };

		add_mark(timeline, track, MARK_GAP,
			 label_of(timeline, trbe_cause_name(label.cause), label), 0);
		track->in_gap = true;
	}
}

static void add_entry(struct timeline *timeline, struct track *track, const struct trbe_step *step)
{
	const struct trbe_frame *frame = step->frame;
	struct timeline_label label = {
		.type = LABEL_FUNCTION,
		.image = frame->location.image,
		.symbol = frame->symbol,
	};
	const void *key = label.symbol ? (const void *)label.symbol : label.image;
	bool from_start = frame->symbol && !frame->symbol->inlined ?
				  frame->symbol->start == frame->location.image_address :
				  frame->entry != TRBE_ENTRY_UNSEEN;

	add_mark(timeline, track, from_start && !step->cut ? MARK_CALL : MARK_CONTINUED,
		 label_of(timeline, key, label), 0);
	if (step->depth >= timeline->max_depth) {
		add_mark(timeline, track, MARK_END, 0, 0);
		timeline->totals.flattened = true;
	}
}

void timeline_add(struct timeline *timeline, const struct trbe_step *step)
{
	struct track *track = track_of(timeline, step);

	if (timeline->timed && step->time > track->timestamp) {
		place_marks(timeline, track, step->time);
		track->timestamp = step->time;
	}
	end_gap(timeline, track);

	if (step->type == TRBE_STEP_RUN) {
		track->instructions += step->instructions;
		timeline->totals.instructions += step->instructions;
		track->stopped = false;
	} else if (step->type == TRBE_STEP_ENTER) {
		add_entry(timeline, track, step);
	} else if (step->type == TRBE_STEP_LEAVE) {
		if (step->depth < timeline->max_depth)
			add_mark(timeline, track, MARK_END, 0, step->instructions);
	} else {
		add_event(timeline, track, step->event);
	}
}

struct timeline_totals timeline_finish(struct timeline *timeline)
{
	for (guint i = 0; i < timeline->tracks->len; i++)
		end_gap(timeline, timeline->tracks->pdata[i]);
	place_all_marks(timeline);
	return timeline->totals;
}
