// SPDX-License-Identifier: GPL-2.0
#include "decode/input/perf/aux_join.h"

#include "decode/input/frames.h"
#include "decode/input/perf/units.h"

/* This many of the bytes that no AUX record covers are checked for being only padding. */
#define UNCLAIMED_PROBE 8192
#define IGNORE_PACKET	0x70

/* The bytes of one AUXTRACE record, which is one read of a ring. */
struct extent {
	u64 start, end;
	u64 claimed; /* the bytes before this offset have been given to AUX records */
	GBytes *bytes;
	u64 round; /* of the recorder over all rings, from 1; in AUX snapshots, each is one */
};

struct ring {
	int cpu, tid;  /* a ring belongs to one of these, and the other is TRBE_NO_ID */
	bool cpu_wide; /* it traces every thread that runs on the CPU */
	GQueue extents;
	u64 time; /* of its last event */
	enum aux_start next_start;
	enum trbe_cause last_cause;
	struct aux_body last_record;
};

struct aux_join {
	struct recording *recording;
	bool per_thread;
	GHashTable *rings;
	GHashTable *thread_times;  /* when each thread's last AUX buffer ended */
	GHashTable *thread_rounds; /* the AUX snapshot that has each thread's latest trace */
	u64 round;
	GHashTable *unit_times;		 /* the same for each unit's last framed AUX buffer */
	GBytes *last_frames;		 /* or NULL */
	const struct unit *last_emptier; /* of the CPU that handed those over */
};

static void free_extent(void *extent)
{
	g_bytes_unref(((struct extent *)extent)->bytes);
	g_free(extent);
}

static void free_ring(void *ring)
{
	g_queue_clear_full(&((struct ring *)ring)->extents, free_extent);
	g_free(ring);
}

struct aux_join *aux_join_new(struct recording *recording)
{
	struct aux_join *join = g_new0(struct aux_join, 1);

	join->recording = recording;
	join->rings = g_hash_table_new_full(NULL, NULL, NULL, free_ring);
	join->thread_times = g_hash_table_new(NULL, NULL);
	join->thread_rounds = g_hash_table_new(NULL, NULL);
	join->round = 1;
	join->unit_times = g_hash_table_new(NULL, NULL);
	return join;
}

void aux_join_free(struct aux_join *join)
{
	g_hash_table_unref(join->rings);
	g_hash_table_unref(join->thread_times);
	g_hash_table_unref(join->thread_rounds);
	g_hash_table_unref(join->unit_times);
	g_bytes_unref(join->last_frames);
	g_free(join);
}

void aux_join_set_per_thread(struct aux_join *join)
{
	join->per_thread = true;
}

void aux_join_end_round(struct aux_join *join)
{
	join->round++;
}

static struct ring *find_ring(struct aux_join *join, int cpu, int tid)
{
	void *key = GINT_TO_POINTER(join->per_thread ? tid : cpu);
	struct ring *ring = g_hash_table_lookup(join->rings, key);

	if (!ring) {
		ring = g_new0(struct ring, 1);
		ring->cpu = join->per_thread ? TRBE_NO_ID : cpu;
		ring->tid = join->per_thread ? tid : TRBE_NO_ID;
		g_hash_table_insert(join->rings, key, ring);
	}
	return ring;
}

void aux_join_add_trace(struct aux_join *join, const struct auxtrace_body *body, GBytes *trace)
{
	struct extent *extent;
	struct ring *ring;

	if ((int)body->cpu == TRBE_NO_ID)
		join->per_thread = true;
	if (!trace || body->offset > UINT64_MAX - g_bytes_get_size(trace))
		return;

	ring = find_ring(join, (int)body->cpu, (int)body->tid);
	ring->cpu_wide = (int)body->tid == TRBE_NO_ID;

	extent = g_new(struct extent, 1);
	extent->start = extent->claimed = body->offset;
	extent->end = body->offset + g_bytes_get_size(trace);
	extent->bytes = g_bytes_ref(trace);
	extent->round = join->round;
	g_queue_push_tail(&ring->extents, extent);
}

static void add_gap(struct aux_join *join, struct ring *ring, const struct aux_buffer *where,
		    enum trbe_cause cause, u64 lost_bytes)
{
	recording_add_gap(join->recording, where, cause, lost_bytes);
	ring->next_start = START_AFTER_GAP;
	ring->last_cause = cause;
}

static bool is_padding(const u8 *bytes, size_t size)
{
	/* Mostly it is all of one kind. */
	size_t count = memcmp(bytes, bytes + 1, size - 1) ? size : 1;

	for (size_t i = 0; i < count; i++)
		if (bytes[i] && bytes[i] != IGNORE_PACKET)
			return false;
	return true;
}

/*
 * Drivers leave padding between AUX records. Any other bytes there belong to an AUX record that was
 * lost. They are not decoded, because only that record could say where their trace has gaps.
 */
static void check_unclaimed(struct aux_join *join, struct ring *ring, struct extent *extent,
			    u64 upto)
{
	const u8 *data = g_bytes_get_data(extent->bytes, NULL);
	struct aux_buffer where = { .cpu = ring->cpu, .pid = TRBE_NO_ID, .tid = ring->tid };

	where.begin = where.end = ring->time;
	where.position = extent->claimed;
	if (join->recording->aux_snapshots || upto <= extent->claimed)
		return;

	if (!is_padding(data + (extent->claimed - extent->start),
			MIN(upto - extent->claimed, UNCLAIMED_PROBE)))
		add_gap(join, ring, &where, TRBE_CAUSE_LOST_RECORDS, upto - extent->claimed);
}

static void drop_extent(struct aux_join *join, struct ring *ring)
{
	struct extent *extent = g_queue_pop_head(&ring->extents);

	check_unclaimed(join, ring, extent, extent->end);
	free_extent(extent);
}

/*
 * Finds the read that holds the trace from @start to @end. The ring's head moves one AUX record at
 * a time, so no record is split between reads. But reads overlap, by their padding and in AUX
 * snapshots, so this takes the one that holds the most, and drops all before it.
 */
static struct extent *find_extent(struct aux_join *join, struct ring *ring, u64 start, u64 end)
{
	struct extent *best = NULL;
	u64 most = 0;

	for (GList *link = ring->extents.head; link; link = link->next) {
		struct extent *extent = link->data;
		u64 from = MAX(start, extent->claimed), to = MIN(end, extent->end);

		if (to > from && to - from >= most) {
			most = to - from;
			best = extent;
		} else if (best || (join->recording->aux_snapshots && extent->start >= end)) {
			break;
		}
	}
	while (best && g_queue_peek_head(&ring->extents) != best)
		drop_extent(join, ring);
	return best;
}

/* Returns the time stored for @key, and stores @time. */
static u64 swap_time(GHashTable *times, const void *key, u64 time)
{
	u64 old = GPOINTER_TO_SIZE(g_hash_table_lookup(times, key));

	g_hash_table_insert(times, (void *)key, GSIZE_TO_POINTER(time));
	return MIN(old, time);
}

/* A shared sink is read when its last user stops, and then holds the others' trace too. */
static const struct unit *unit_in_frames(void *context, u8 trace_id, struct aux_buffer *aux)
{
	struct aux_join *join = context;
	const struct unit *unit = unit_by_trace_id(join->recording, trace_id, aux->cpu);

	if (!unit) {
		recording_add_gap(join->recording, aux, TRBE_CAUSE_UNSUPPORTED, 0);
		return NULL;
	}
	if (!join->per_thread) {
		u64 emptied = swap_time(join->unit_times, unit, aux->end);

		aux->begin = MIN(aux->begin, emptied);
		if (unit->cpu != aux->cpu)
			aux->pid = aux->tid = TRBE_NO_ID;
	}
	aux->cpu = unit->cpu;
	return unit;
}

/*
 * If a CPU starts just as another empties their sink, the in-tree driver leaves the sink stopped. The
 * new trace is lost, and the old is handed over a second time.
 */
static bool is_stale(struct aux_join *join, const struct aux_buffer *aux, GBytes *frames)
{
	const struct unit *unit = unit_on_cpu(join->recording, aux->cpu),
			  *last = join->last_emptier;

	if (unit && last && unit != last && unit->sink == last->sink &&
	    g_bytes_equal(frames, join->last_frames))
		return true;
	g_bytes_unref(join->last_frames);
	join->last_frames = g_bytes_ref(frames);
	join->last_emptier = unit;
	return false;
}

static void add_bytes(struct aux_join *join, struct aux_buffer *aux, GBytes *bytes, bool raw)
{
	join->recording->totals.trace_bytes += g_bytes_get_size(bytes);
	if (!raw && is_stale(join, aux, bytes)) {
		recording_add_gap(join->recording, aux, TRBE_CAUSE_MISSING_TRACE, 0);
		return;
	}
	if (!raw) {
		frames_add(join->recording, aux, bytes, unit_in_frames, join);
		return;
	}

	aux->unit = unit_for_raw_trace(join->recording, aux->cpu);
	if (aux->unit)
		recording_add_trace(join->recording, aux, bytes);
	else
		recording_add_gap(join->recording, aux, TRBE_CAUSE_UNSUPPORTED,
				  g_bytes_get_size(bytes));
}

/*
 * An AUX snapshot is meant to lack what is older than it. But each ring reaches back a different
 * way, so a thread that changed CPU can lack a stretch after one that the same snapshot has.
 */
static void check_overwritten(struct aux_join *join, struct ring *ring,
			      const struct aux_buffer *where)
{
	void *tid = GINT_TO_POINTER(where->tid);
	u64 round = GPOINTER_TO_SIZE(g_hash_table_lookup(join->thread_rounds, tid));

	g_hash_table_remove(join->thread_rounds, tid);
	for (GList *link = ring->extents.head; round && link; link = link->next) {
		const struct extent *extent = link->data;

		if (extent->end <= where->position)
			continue;
		if (extent->round == round)
			recording_add_gap(join->recording, where, TRBE_CAUSE_OVERWRITTEN, 0);
		break;
	}
}

static void add_absent(struct aux_join *join, struct ring *ring, const struct aux_buffer *where,
		       u64 size)
{
	if (!size)
		return;
	if (join->recording->aux_snapshots) {
		join->recording->totals.overwritten_bytes += size;
		check_overwritten(join, ring, where);
		ring->next_start = START_OVERWRITTEN;
	} else {
		add_gap(join, ring, where, TRBE_CAUSE_MISSING_TRACE, size);
	}
}

/* Adds what the file holds of a record's trace, and leaves @aux at its end. */
static void add_trace(struct aux_join *join, struct ring *ring, struct aux_buffer *aux, u64 size,
		      bool raw)
{
	u64 start = aux->position, end = start + size, from = end, to = end;
	struct extent *extent = find_extent(join, ring, start, end);

	if (extent) {
		to = MIN(end, extent->end);
		from = MAX(start, extent->claimed);
		check_unclaimed(join, ring, extent, from);
		extent->claimed = to;
		if (!raw)
			from = MIN(to, from + (start - from) % FRAME_SIZE);
	}

	add_absent(join, ring, aux, from - start);
	if (to > from) {
		g_autoptr(GBytes) bytes =
			g_bytes_new_from_bytes(extent->bytes, from - extent->start, to - from);

		aux->position = from;
		aux->cut |= to < end;
		aux->start = ring->next_start;
		aux->cause = ring->last_cause;
		add_bytes(join, aux, bytes, raw);
		ring->next_start = START_FRESH;
		if (join->recording->aux_snapshots && aux->tid > 0)
			g_hash_table_insert(join->thread_rounds, GINT_TO_POINTER(aux->tid),
					    GSIZE_TO_POINTER(extent->round));
	}

	aux->position = end;
	aux->begin = aux->end;
	add_absent(join, ring, aux, end - to);
}

bool aux_loss_after(const struct aux_body *body, enum trbe_cause *cause)
{
	if (body->flags & PERF_AUX_FLAG_PARTIAL)
		*cause = TRBE_CAUSE_FAULT;
	else if ((body->flags & PERF_AUX_FLAG_TRUNCATED) && !body->size)
		*cause = TRBE_CAUSE_RING_FULL;
	else
		*cause = TRBE_CAUSE_WRAP;
	return body->flags &
	       (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION);
}

static void add_record(struct aux_join *join, struct ring *ring, struct aux_buffer *aux,
		       const struct aux_body *body)
{
	struct trbe_totals *totals = &join->recording->totals;
	bool raw = body->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	enum trbe_cause cause;
	bool lost = aux_loss_after(body, &cause);
	u64 size = body->size;

	join->recording->aux_snapshots |= !!(body->flags & PERF_AUX_FLAG_OVERWRITE);
	aux->position = body->offset;
	if (body->flags & PERF_AUX_FLAG_OVERWRITE)
		aux->position -= MIN(size, body->offset);
	size = MIN(size, UINT64_MAX - aux->position);

	/* An ETR keeps writing round its buffer, so it loses the record's start and not its end. */
	if (lost && !raw && cause == TRBE_CAUSE_WRAP) {
		add_gap(join, ring, aux, TRBE_CAUSE_OVERRUN, 0);
		lost = false;
	}

	totals->aux_records++;
	totals->aux_truncated += !!(body->flags & PERF_AUX_FLAG_TRUNCATED);
	totals->aux_wraps += lost && cause == TRBE_CAUSE_WRAP;

	aux->cut = lost;
	add_trace(join, ring, aux, size, raw);
	if (lost && ring->next_start != START_OVERWRITTEN)
		add_gap(join, ring, aux, cause, 0);
}

/* Now and then perf copies a record out of its ring twice. */
static bool is_repeated(const struct ring *ring, const struct aux_event *event)
{
	return event->time && event->time == ring->time && event->aux.size &&
	       !memcmp(&event->aux, &ring->last_record, sizeof(event->aux));
}

void aux_join_add_event(struct aux_join *join, const struct aux_event *event)
{
	struct ring *ring = find_ring(join, event->cpu, event->tid);
	struct aux_buffer aux = {
		.cpu = event->cpu,
		.pid = ring->cpu_wide ? TRBE_NO_ID : event->pid,
		.tid = ring->cpu_wide ? TRBE_NO_ID : event->tid,
		.one_thread = join->per_thread && !ring->cpu_wide && event->tid > 0,
		.begin = MIN(ring->time, event->time),
		.end = event->time,
	};

	if (event->type == PERF_RECORD_LOST) {
		aux.begin = aux.end;
		recording_add_gap(join->recording, &aux, TRBE_CAUSE_LOST_RECORDS, 0);
		return;
	}
	if (event->type == PERF_RECORD_AUX && !is_repeated(ring, event)) {
		ring->last_record = event->aux;
		/*
		 * A thread runs on one CPU at a time, so this began after its last AUX buffer
		 * ended.
		 */
		if (aux.tid > 0) {
			u64 free = swap_time(join->thread_times, GINT_TO_POINTER(aux.tid), aux.end);

			aux.begin = MAX(aux.begin, free);
		}
		add_record(join, ring, &aux, &event->aux);
	}
	ring->time = event->time;
}

void aux_join_finish(struct aux_join *join, u64 time)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, join->rings);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		struct ring *ring = value;

		ring->time = time;
		while (!g_queue_is_empty(&ring->extents))
			drop_extent(join, ring);
	}
}
