// SPDX-License-Identifier: GPL-2.0
/*
 * Calls over time, as the B and E events of the Trace Event format. Timestamps are sparse, so each
 * thread's events wait for its next one, and are then spread out by their instruction counts.
 */
#include <jansson.h>

#include "decode/base/thread_key.h"
#include "decode/export/picture.h"

/* When more events than this wait in all, they are placed by estimate. */
#define MAX_WAITING 262144

/* Some releases of Perfetto drop a slice that is 255 deep, and then end the wrong ones. */
#define MAX_NESTING 250

/* Beyond the kernel's limit for IDs. A CPU's track, where no thread is known, is this + CPU. */
#define CPU_TRACKS  0x40000000
#define IDLE_TRACKS 0x20000000

enum mark_type {
	MARK_CALL,
	MARK_CONTINUED, /* the function was running already */
	MARK_GAP,
	MARK_END,
	MARK_EXCEPTION,
};

struct mark {
	enum mark_type type;
	const char *name; /* JSON's "name" and "args" members, owned by the timeline */
	u64 at;		  /* instructions since the track's last timestamp */
	u64 instructions; /* of the slice that ends */
};

struct track {
	u64 key;
	int pid, tid; /* as written */
	GArray *marks;
	u64 time;	  /* the last timestamp, or 0 */
	u64 instructions; /* since then */
	u64 written;	  /* the time of the last event; none goes back before it */
	double pace;	  /* nanoseconds for an instruction, as last measured */
	bool stopped;	  /* nothing has been traced since a pause or a gap */
	bool in_gap;
};

struct timeline {
	struct trbe_capture *capture;
	FILE *out;
	bool timed;
	GHashTable *tracks;
	GPtrArray *order;
	GHashTable *names;
	u64 instructions;
	size_t waiting;
	bool flattened;
};

static void track_free(void *item)
{
	struct track *track = item;

	g_array_unref(track->marks);
	g_free(track);
}

static char *quoted(const char *name)
{
	g_autofree char *text = trbe_printable(name);
	json_auto_t *string = json_string(text);

	return json_dumps(string, JSON_ENCODE_ANY);
}

/* @key stands for the rest, which is put into words only once. */
static const char *name_for(struct timeline *timeline, const void *key, const char *name,
			    const char *argument, const char *value)
{
	char *members = g_hash_table_lookup(timeline->names, key);

	if (!members) {
		g_autofree char *first = quoted(name), *second = quoted(value);

		members = g_strdup_printf("\"name\":%s,\"args\":{\"%s\":%s}", first, argument,
					  second);
		g_hash_table_insert(timeline->names, (void *)key, members);
	}
	return members;
}

static void write_name(struct timeline *timeline, const struct track *track, const char *what,
		       const char *name)
{
	g_autofree char *text = quoted(name);

	fprintf(timeline->out,
		"%s\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"name\":%s}}",
		timeline->order->len ? "," : "", track->pid, track->tid, what, text);
}

static struct track *track_of(struct timeline *timeline, const struct trbe_step *step)
{
	u64 key = thread_key(step->cpu, step->pid, step->tid);
	struct track *track = g_hash_table_lookup(timeline->tracks, &key);
	g_autofree char *name = NULL;

	if (track)
		return track;
	track = g_new(struct track, 1);
	*track = (struct track){ .key = key, .pid = step->pid, .tid = step->tid, .pace = 1 };
	track->marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
	if (step->tid == TRBE_NO_ID)
		track->tid = CPU_TRACKS + (step->cpu & (CPU_TRACKS - 1));
	else if (!step->tid)
		track->tid = IDLE_TRACKS + (step->cpu & (IDLE_TRACKS - 1));
	if (step->pid == TRBE_NO_ID)
		track->pid = track->tid;

	name = picture_thread_name(timeline->capture, step);
	write_name(timeline, track, "thread_name", name);
	g_hash_table_insert(timeline->tracks, &track->key, track);
	g_ptr_array_add(timeline->order, track);
	if (track->pid == track->tid)
		write_name(timeline, track, "process_name", name);
	return track;
}

static void write_mark(struct timeline *timeline, struct track *track, const struct mark *mark,
		       u64 time)
{
	static const char *const heads[] = {
		[MARK_CALL] = "\"B\",\"cat\":\"call\"",
		[MARK_CONTINUED] = "\"B\",\"cat\":\"continued\"",
		[MARK_GAP] = "\"B\",\"cat\":\"gap\"",
		[MARK_END] = "\"E\"",
		[MARK_EXCEPTION] = "\"i\",\"s\":\"t\",\"cat\":\"exception\"",
	};

	/* The format counts microseconds. */
	track->written = MAX(track->written, time);
	fprintf(timeline->out, ",\n{\"ph\":%s,\"pid\":%d,\"tid\":%d,\"ts\":%" PRIu64 ".%03u",
		heads[mark->type], track->pid, track->tid, track->written / 1000,
		(unsigned int)(track->written % 1000));
	if (mark->name)
		fprintf(timeline->out, ",%s}", mark->name);
	else if (mark->instructions)
		fprintf(timeline->out, ",\"args\":{\"instructions\":%" PRIu64 "}}",
			mark->instructions);
	else
		fputc('}', timeline->out);
}

/*
 * Places the waiting marks before the timestamp @next, or by estimate if that is 0. A thread that
 * stopped did so at an unknown time, and keeps its last pace rather than fill the interval.
 */
static void flush(struct timeline *timeline, struct track *track, u64 next)
{
	double count = (double)track->instructions, length = count * track->pace;
	u64 start = MAX(track->time, track->written);
	const struct mark *mark;

	if (next && !track->time) {
		start = next - MIN(next, (u64)length);
	} else if (next) {
		double room = (double)(next - MIN(next, start));

		length = track->stopped ? MIN(length, room) : room;
		if (!track->stopped && count && room)
			track->pace = room / count;
	}
	for_each_item(mark, track->marks)
		write_mark(timeline, track, mark,
			   start + (count ? (u64)(length * (double)mark->at / count) : 0));
	track->written = MAX(track->written, start + (u64)length);

	timeline->waiting -= track->marks->len;
	g_free(g_array_steal(track->marks, NULL));
	track->instructions = 0;
}

static void flush_all(struct timeline *timeline)
{
	for (guint i = 0; i < timeline->order->len; i++)
		flush(timeline, timeline->order->pdata[i], 0);
}

static void add_mark(struct timeline *timeline, struct track *track, enum mark_type type,
		     const char *name, u64 instructions)
{
	struct mark mark = { type, name, track->instructions, instructions };

	if (!timeline->timed) {
		write_mark(timeline, track, &mark, timeline->instructions);
		return;
	}
	g_array_append_val(track->marks, mark);
	if (++timeline->waiting >= MAX_WAITING)
		flush_all(timeline);
}

static void end_gap(struct timeline *timeline, struct track *track)
{
	if (track->in_gap)
		add_mark(timeline, track, MARK_END, NULL, 0);
	track->in_gap = false;
}

static void add_event(struct timeline *timeline, struct track *track,
		      const struct trbe_event *event)
{
	if (event->type == TRBE_EVENT_EXCEPTION) {
		const char *kind = trbe_exception_name(event->exception.type);

		add_mark(timeline, track, MARK_EXCEPTION,
			 name_for(timeline, kind, kind, "kind", kind), 0);
		return;
	}
	track->stopped = true;
	if (event->type == TRBE_EVENT_GAP) {
		const char *cause = trbe_cause_name(event->gap.cause);
		g_autofree char *name = g_strconcat("GAP ", cause, NULL);

		add_mark(timeline, track, MARK_GAP,
			 name_for(timeline, cause, name, "remedy",
				  trbe_cause_remedy(event->gap.cause)),
			 0);
		track->in_gap = true;
	}
}

static void add_entry(struct timeline *timeline, struct track *track, const struct trbe_step *step)
{
	const struct trbe_frame *frame = step->frame;
	g_autofree char *name = picture_function_name(frame->location.image, frame->symbol);
	bool from_start = frame->symbol ? frame->symbol->start == frame->location.image_address :
					  frame->entry != TRBE_ENTRY_UNSEEN;

	add_mark(timeline, track, from_start && !step->cut ? MARK_CALL : MARK_CONTINUED,
		 name_for(timeline, function_key(frame), name, "binary",
			  trbe_image_name(frame->location.image)),
		 0);
	if (step->depth >= MAX_NESTING) {
		add_mark(timeline, track, MARK_END, NULL, 0);
		timeline->flattened = true;
	}
}

static void add_step(struct timeline *timeline, const struct trbe_step *step)
{
	struct track *track = track_of(timeline, step);

	if (timeline->timed && step->time > track->time) {
		flush(timeline, track, step->time);
		track->time = step->time;
	}
	end_gap(timeline, track);

	if (step->type == TRBE_STEP_RUN) {
		track->instructions += step->instructions;
		timeline->instructions += step->instructions;
		track->stopped = false;
	} else if (step->type == TRBE_STEP_ENTER) {
		add_entry(timeline, track, step);
	} else if (step->type == TRBE_STEP_LEAVE) {
		if (step->depth < MAX_NESTING)
			add_mark(timeline, track, MARK_END, NULL, step->instructions);
	} else {
		add_event(timeline, track, step->event);
	}
}

static bool draw(struct trbe_capture *capture, struct trbe_calls *calls, FILE *out)
{
	g_autoptr(GHashTable) tracks = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) order = g_ptr_array_new_with_free_func(track_free);
	struct timeline timeline = {
		capture, out, has_timestamps(capture->recording), tracks, order, .names = names,
	};
	const char *note =
		timeline.timed ?
			"times between the trace's timestamps are interpolated by instruction count" :
			"the trace has no timestamps, so each instruction is drawn as 1 ns";
	const struct trbe_step *step;

	fprintf(out, "{\"metadata\":{\"clock\":\"%s\",\"note\":\"%s\"},\"traceEvents\":[",
		timeline.timed ? "interpolated" : "instructions", note);
	while (!ferror(out) && (step = trbe_calls_next(calls)))
		add_step(&timeline, step);
	for (guint i = 0; i < order->len; i++)
		end_gap(&timeline, order->pdata[i]);
	flush_all(&timeline);
	fputs("\n]}\n", out);

	if (timeline.instructions)
		report_warning(capture->reporter, "%s: %s", capture->recording->name, note);
	if (timeline.flattened)
		report_warning(capture->reporter,
			       "%s: calls more than %d deep are drawn with no length",
			       capture->recording->name, MAX_NESTING);
	return timeline.instructions;
}

int trbe_write_timeline(struct trbe_capture *capture, const struct trbe_events_opts *opts,
			const char *path, struct trbe_error *err)
{
	return picture_write(capture, opts, path, draw, err);
}
