// SPDX-License-Identifier: GPL-2.0
#include "decode/run/merge.h"

#include "decode/opencsd/adapter.h"

/* One AUX buffer on its way to events. */
struct lane {
	struct sink sink;
	struct opencsd *decoder;
	const struct aux_buffer *aux;
	struct splitter splitter;
	GBytes *batch_owner;
	struct segment batch, segment;
	bool in_segment;
	size_t reported; /* of the AUX buffer's bytes, as progress */

	GArray *events;
	guint next;
	u64 time;
	bool stamped;  /* there has been a timestamp since the thread came in */
	guint came_in; /* the first event since then */
	int tid;
};

struct merge {
	struct trbe_capture *capture;
	bool taken;
	GArray *aux_buffers;
	guint next_aux;
	GPtrArray *active; /* by the time of their next events */
	GPtrArray *idle;
	struct trbe_event current;
	u64 done, total;
};

static void queue_event(struct sink *sink, const struct trbe_event *event)
{
	struct lane *lane = container_of(sink, struct lane, sink);

	if (event->tid != lane->tid) {
		lane->tid = event->tid;
		lane->stamped = false;
		lane->came_in = lane->events->len;
	}
	g_array_append_vals(lane->events, event, 1);
	g_array_index(lane->events, struct trbe_event, lane->events->len - 1).time = lane->time;
	if (event->type == TRBE_EVENT_PAUSE || event->type == TRBE_EVENT_GAP) {
		lane->stamped = false;
		lane->came_in = lane->events->len;
	}
}

/*
 * The timestamp that a return to a thread requests comes a branch later. Until then the CPU's last
 * one is stale, and may be from before the thread's run on another CPU.
 */
static void set_time(struct sink *sink, u64 time)
{
	struct lane *lane = container_of(sink, struct lane, sink);

	lane->time = MAX(lane->time, time);
	if (lane->stamped || lane->came_in == lane->events->len)
		return;
	for (guint i = lane->came_in; i < lane->events->len; i++)
		g_array_index(lane->events, struct trbe_event, i).time = lane->time;
	lane->stamped = true;
}

static struct lane *lane_new(struct merge *merge)
{
	struct lane *lane = g_new0(struct lane, 1);

	lane->sink = (struct sink){ .event = queue_event, .time = set_time };
	lane->decoder = opencsd_new(merge->capture->machine);
	lane->events = g_array_new(FALSE, FALSE, sizeof(struct trbe_event));
	return lane;
}

static void lane_free(void *item, void *unused G_GNUC_UNUSED)
{
	struct lane *lane = item;

	splitter_clear(&lane->splitter);
	g_bytes_unref(lane->batch_owner);
	g_array_unref(lane->events);
	opencsd_free(lane->decoder);
	g_free(lane);
}

static bool next_segment(struct merge *merge, struct lane *lane)
{
	while (!batch_take_segment(&lane->batch, &lane->segment)) {
		merge->done += lane->splitter.used - lane->reported;
		lane->reported = lane->splitter.used;
		report_progress(merge->capture->reporter, merge->done, merge->total);

		g_bytes_unref(lane->batch_owner);
		lane->batch_owner = splitter_next(&lane->splitter, &lane->batch);
		if (!lane->batch_owner)
			return false;
	}
	opencsd_begin(lane->decoder, &lane->segment, &lane->sink);
	return true;
}

/* Returns false at the AUX buffer's end. */
static bool lane_fill(struct merge *merge, struct lane *lane)
{
	if (lane->next < lane->events->len)
		return true;

	g_array_set_size(lane->events, 0);
	lane->next = lane->came_in = 0;
	while (!lane->events->len && lane->aux->bytes) {
		if (!lane->in_segment && !next_segment(merge, lane))
			break;
		lane->in_segment = opencsd_step(lane->decoder);
	}
	return lane->events->len;
}

static const struct trbe_event *lane_peek(const struct lane *lane)
{
	return &g_array_index(lane->events, struct trbe_event, lane->next);
}

static bool comes_before(const struct lane *a, const struct lane *b)
{
	u64 left = lane_peek(a)->time, right = lane_peek(b)->time;

	return left < right || (left == right && a->aux < b->aux);
}

/* Puts the first lane, whose next event has changed, in its place. */
static void settle_first(struct merge *merge)
{
	void **lanes = merge->active->pdata;
	struct lane *lane = lanes[0];
	guint i;

	if (!lane_fill(merge, lane)) {
		splitter_clear(&lane->splitter);
		g_ptr_array_add(merge->idle, g_ptr_array_steal_index(merge->active, 0));
		return;
	}
	for (i = 0; i + 1 < merge->active->len && comes_before(lanes[i + 1], lane); i++)
		lanes[i] = lanes[i + 1];
	lanes[i] = lane;
}

static void start_queue(struct merge *merge, const struct aux_buffer *aux)
{
	struct lane *lane = merge->idle->len ?
				    g_ptr_array_steal_index(merge->idle, merge->idle->len - 1) :
				    lane_new(merge);

	lane->aux = aux;
	lane->time = aux->begin;
	lane->stamped = false;
	lane->reported = 0;
	splitter_init(&lane->splitter, aux);
	if (!aux->bytes) {
		struct trbe_event gap = gap_of_aux(aux);

		queue_event(&lane->sink, &gap);
	}
	g_ptr_array_insert(merge->active, 0, lane);
	settle_first(merge);
}

/* Starts each AUX buffer that may hold something earlier than the next event. */
static void start_queues(struct merge *merge)
{
	while (merge->aux_buffers && merge->next_aux < merge->aux_buffers->len) {
		const struct aux_buffer *aux =
			&g_array_index(merge->aux_buffers, struct aux_buffer, merge->next_aux);

		if (merge->active->len && aux->begin >= lane_peek(merge->active->pdata[0])->time)
			return;
		merge->next_aux++;
		start_queue(merge, aux);
	}
}

const struct trbe_event *merge_next(struct merge *merge)
{
	struct lane *lane;

	for (start_queues(merge); !merge->active->len; start_queues(merge)) {
		g_clear_pointer(&merge->aux_buffers, g_array_unref);
		merge->aux_buffers = capture_next_aux_buffers(merge->capture, &merge->taken);
		if (!merge->aux_buffers)
			return NULL;
		merge->next_aux = 0;
		merge->total += aux_buffers_size(merge->aux_buffers);
	}

	lane = merge->active->pdata[0];
	merge->current = *lane_peek(lane);
	if (!merge->capture->recording->timed)
		merge->current.time = 0;
	lane->next++;
	settle_first(merge);
	return &merge->current;
}

struct merge *merge_new(struct trbe_capture *capture)
{
	struct merge *merge = g_new0(struct merge, 1);

	merge->capture = capture;
	merge->active = g_ptr_array_new();
	merge->idle = g_ptr_array_new();
	return merge;
}

void merge_free(struct merge *merge)
{
	g_ptr_array_extend_and_steal(merge->idle, merge->active);
	g_ptr_array_foreach(merge->idle, lane_free, NULL);
	g_ptr_array_unref(merge->idle);
	g_clear_pointer(&merge->aux_buffers, g_array_unref);
	g_free(merge);
}
