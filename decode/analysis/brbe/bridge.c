// SPDX-License-Identifier: GPL-2.0
/*
 * A BRBE snapshot taken in a wrap's interrupt ends with the branches that the trace lost:
 *
 *	trace      ... a b c d e |  gap  | resumes
 *	snapshot         b c d e   f g h
 *
 * The gap is filled if the older part overlaps the end of the trace in one way only, and the code
 * leads from there through the newer part to where the trace resumes.
 *
 * Nothing says how long a gap is. If it is longer than the snapshot there is no true overlap, yet
 * the snapshot may begin with the sequence that ends the trace, because the program ran it again.
 * One wrap cannot tell the two apart, but a capture's wraps together can: where gaps outrun the
 * snapshots, most have no overlap at all. So a file's wraps are all surveyed before any is bridged.
 */
#include "decode/analysis/brbe/bridge.h"

#include "decode/analysis/brbe/branch_history.h"
#include "decode/analysis/brbe/record_fit.h"
#include "decode/analysis/brbe/snapshots.h"

/* A sequence counts as new only if at least this many earlier steps of the thread are known. */
#define MIN_PAST 1024

/* So many wraps must have overlapped in a new sequence, before any overlap is believed. */
#define MIN_WITNESSES 4

/* An overlap must be this many times as likely to be true as to be a coincidence. */
#define MIN_ODDS 100

/* A longer run of instructions between two taken branches is not believed. */
#define MAX_STRAIGHT 65536

/* The state of one thread's bridging. */
struct thread {
	struct branch_history history;

	/* While a gap waits for the thread to run again. The history does not have the gap yet. */
	bool waiting;
	struct trbe_event gap;
	struct brbe_snapshot snapshot;
};

/* What the wraps show of how far the snapshots reach. */
struct evidence {
	u64 witnesses;	  /* wraps whose overlap was a sequence never seen before */
	size_t too_short; /* the most records in a snapshot that had no overlap */
};

struct bridge {
	struct trbe_capture *capture;
	struct brbe_snapshots *snapshots;
	bool follow_all; /* it is not known beforehand which threads will have a snapshot */
	struct evidence evidence;
	bool surveyed; /* it is that of the whole capture, and not of the wraps so far */
	GHashTable *threads;
	GArray *queue; /* of events that are ready */
	guint next;
};

/* Whether @count records, newest first, are the branches before position @at. */
static bool ends_at(const struct branch_history *history, u64 at,
		    const struct perf_branch_entry *entries, size_t count)
{
	for (size_t i = 0; i < count; at--) {
		const struct history_step *step = branch_history_before(history, at);

		if (step->type == STEP_INTERRUPT)
			continue;
		if (step->type == STEP_HOLE || !step_is(step, entries[i].from, entries[i].to))
			return false;
		i++;
	}
	return true;
}

/* How many times the records occur in the branch history before its end. */
static u64 count_earlier(const struct branch_history *history,
			 const struct perf_branch_entry *entries, size_t count)
{
	u64 at = history->count, oldest = at - MIN(at, BRANCH_HISTORY_SIZE), found = 0;

	while (branch_history_before(history, at)->type == STEP_INTERRUPT)
		at--;
	while (--at > oldest)
		found += branch_history_before(history, at)->type == STEP_BRANCH &&
			 ends_at(history, at, entries, count);
	return found;
}

/* Whether the last @count branches are all known, so that no true overlap can be missed. */
static bool knows_last(const struct branch_history *history, size_t count)
{
	for (u64 at = history->count; count; at--) {
		const struct history_step *step = branch_history_before(history, at);

		if (step->type == STEP_HOLE)
			return false;
		count -= step->type == STEP_BRANCH;
	}
	return true;
}

/*
 * Even if no gap was seen to outrun a snapshot of @count records, this one may be the first. The
 * odds of that fall with each witness, and are multiplied by the chance that the sequence turns up
 * at one of the places in the snapshot.
 */
static bool is_credible(struct bridge *bridge, const struct branch_history *history,
			const struct perf_branch_entry *overlap, size_t length, size_t count)
{
	struct evidence *evidence = &bridge->evidence;
	u64 past = MIN(history->count, BRANCH_HISTORY_SIZE),
	    earlier = count_earlier(history, overlap, length);

	evidence->witnesses += !bridge->surveyed && !earlier && past >= MIN_PAST;
	return evidence->witnesses >= MIN_WITNESSES && count > evidence->too_short &&
	       (earlier + 1) * count * MIN_ODDS <= evidence->witnesses * past;
}

/* Returns how many of the records are newer than the trace, or -1 if that is not certain. */
static int count_lost(struct bridge *bridge, const struct branch_history *history,
		      const struct perf_branch_entry *entries, size_t count)
{
	int lost = -1;

	if (!knows_last(history, count))
		return -1;
	for (size_t i = 0; i + MIN_OVERLAP <= count; i++) {
		if (!ends_at(history, history->count, entries + i, count - i))
			continue;
		if (lost >= 0)
			return -1;
		lost = (int)i;
	}
	if (lost < 0) {
		bridge->evidence.too_short = MAX(bridge->evidence.too_short, count);
		return -1;
	}
	return is_credible(bridge, history, entries + lost, count - lost, count) ? lost : -1;
}

struct inference {
	struct code_view view;
	struct trbe_event event; /* what all its events have in common */
	GArray *queue;
	u64 pc;
};

static void add_range(struct inference *path, u64 end, enum trbe_branch_kind kind, bool taken)
{
	path->event.type = TRBE_EVENT_RANGE;
	path->event.range = (struct trbe_range){
		.start = view_locate(&path->view, path->pc),
		.end = end,
		.instructions = (end - path->pc) / A64_SIZE,
		.kind = kind,
		.last_size = A64_SIZE,
		.taken = taken,
	};
	g_array_append_val(path->queue, path->event);
	path->pc = end;
}

/* Runs up to @end with no branch taken, and ends a range wherever the trace would. */
static bool fall_through(struct inference *path, u64 end)
{
	struct a64_instruction instruction;

	if (end < path->pc || end - path->pc > MAX_STRAIGHT * A64_SIZE ||
	    (end | path->pc) % A64_SIZE)
		return false;
	for (u64 at = path->pc; at < end; at += A64_SIZE) {
		if (!view_decode(&path->view, at, &instruction) ||
		    instruction.class == A64_UNSURE ||
		    (instruction.kind && instruction.kind != TRBE_BRANCH_CONDITIONAL))
			return false;
		if (instruction.class == A64_BRANCH || instruction.class == A64_WAYPOINT)
			add_range(path, at + A64_SIZE, instruction.kind, false);
	}
	return true;
}

static bool take_branch(struct inference *path, const struct perf_branch_entry *entry)
{
	struct trbe_branch branch;

	if (!fall_through(path, entry->from) ||
	    view_fit(&path->view, entry->from, entry->to, &branch) != RECORD_FITS)
		return false;
	add_range(path, entry->from + A64_SIZE, branch.kind, true);
	path->event.type = TRBE_EVENT_BRANCH;
	path->event.branch = branch;
	g_array_append_val(path->queue, path->event);
	path->pc = entry->to;
	return true;
}

/* Queues the events that lead to @resume. Returns false if there is no telling what they are. */
static bool infer(struct bridge *bridge, const struct thread *thread, u64 resume)
{
	const struct brbe_snapshot *snapshot = &thread->snapshot;
	const struct perf_branch_entry *entries = snapshot->entries;
	int lost = count_lost(bridge, &thread->history, entries, snapshot->count);
	struct inference path = {
		.view = view_of(bridge->capture->machine, snapshot->cpu, snapshot->tid,
				snapshot->time),
		.event = thread->gap,
		.queue = bridge->queue,
		.pc = thread->history.pc,
	};

	if (lost < 0)
		return false;
	path.event.inferred = true;
	/* The wrap may have cut the last branch from its target. */
	if (path.pc == TRBE_NO_ADDRESS)
		path.pc = entries[lost].to;
	while (lost--)
		if (!take_branch(&path, &entries[lost]))
			return false;
	if (!fall_through(&path, resume))
		return false;
	if (path.pc < resume)
		add_range(&path, resume, TRBE_BRANCH_NONE, false);
	return true;
}

/* Queues the waiting gap, and what fills it if the thread has come back at @resume. */
static void release(struct bridge *bridge, struct thread *thread, u64 resume)
{
	guint at = bridge->queue->len;

	g_array_append_val(bridge->queue, thread->gap);
	if (resume != TRBE_NO_ADDRESS && infer(bridge, thread, resume))
		g_array_index(bridge->queue, struct trbe_event, at).gap.bridged = true;
	else
		g_array_set_size(bridge->queue, at + 1);
	/* The history gets a hole, so that no later bridge rests on inferred branches. */
	branch_history_add_hole(&thread->history);
	brbe_snapshot_clear(&thread->snapshot);
	thread->waiting = false;
}

static void release_unfilled(void *key G_GNUC_UNUSED, void *thread, void *bridge)
{
	if (((struct thread *)thread)->waiting)
		release(bridge, thread, TRBE_NO_ADDRESS);
}

/* Returns NULL for a thread that has no snapshot, and so needs no history. */
static struct thread *thread_of(struct bridge *bridge, int cpu, int tid)
{
	void *key = history_key(cpu, tid);
	struct thread *thread = g_hash_table_lookup(bridge->threads, key);

	if (!thread &&
	    (bridge->follow_all || brbe_snapshots_has_thread(bridge->snapshots, cpu, tid))) {
		thread = g_new0(struct thread, 1);
		g_hash_table_insert(bridge->threads, key, thread);
	}
	return thread;
}

static void take_event(struct bridge *bridge, const struct trbe_event *event)
{
	bool is_gap = event->type == TRBE_EVENT_GAP;
	struct brbe_snapshot snapshot = { 0 };
	bool has_snapshot = is_gap && event->gap.cause == TRBE_CAUSE_WRAP &&
			    brbe_snapshots_take(bridge->snapshots, event, &snapshot);
	int tid = has_snapshot ? snapshot.tid : event->tid;
	struct thread *thread = thread_of(bridge, event->cpu, tid);

	/* Any thread may run unseen in a gap that names none, such as a whole CPU's full ring. */
	if (is_gap && tid == TRBE_NO_ID && event->gap.cause != TRBE_CAUSE_WRAP)
		g_hash_table_foreach(bridge->threads, release_unfilled, bridge);
	if (thread && thread->waiting)
		release(bridge, thread, event_start(event));

	if (thread && has_snapshot) {
		thread->waiting = true;
		thread->snapshot = snapshot;
		thread->gap = *event;
		thread->gap.tid = tid;
		if (event->pid == TRBE_NO_ID)
			thread->gap.pid = snapshot.pid;
		return;
	}
	brbe_snapshot_clear(&snapshot);
	if (thread)
		branch_history_add(&thread->history, event);
	g_array_append_vals(bridge->queue, event, 1);
}

const struct trbe_event *bridge_next(struct bridge *bridge, struct event_reader *reader)
{
	if (bridge->next == bridge->queue->len) {
		g_array_set_size(bridge->queue, 0);
		bridge->next = 0;
	}
	while (!bridge->queue->len) {
		const struct trbe_event *event = event_reader_next(reader);

		if (event) {
			take_event(bridge, event);
			continue;
		}
		/* The threads that wait may yet run again. */
		if (is_growing(bridge->capture->recording))
			return NULL;
		brbe_snapshots_end(bridge->snapshots);
		g_hash_table_foreach(bridge->threads, release_unfilled, bridge);
		if (!bridge->queue->len)
			return NULL;
	}
	return &g_array_index(bridge->queue, struct trbe_event, bridge->next++);
}

static void thread_free(void *item)
{
	struct thread *thread = item;

	brbe_snapshot_clear(&thread->snapshot);
	branch_history_clear(&thread->history);
	g_free(thread);
}

static struct bridge *start(struct trbe_capture *capture, struct trbe_error *err)
{
	struct brbe_snapshots *snapshots = brbe_snapshots_new(capture, err);
	struct bridge *bridge;

	if (!snapshots)
		return NULL;
	bridge = g_new0(struct bridge, 1);
	bridge->capture = capture;
	bridge->snapshots = snapshots;
	bridge->follow_all = is_growing(capture->recording);
	bridge->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	bridge->queue = g_array_new(FALSE, FALSE, sizeof(struct trbe_event));
	return bridge;
}

/* A stream is read only once, and is judged by its wraps so far. */
struct bridge *bridge_new(struct trbe_capture *capture, struct trbe_error *err)
{
	struct bridge *bridge = start(capture, err);
	struct event_reader reader = { 0 };
	struct evidence evidence;

	if (!bridge || capture->stream)
		return bridge;

	event_reader_init(&reader, capture, &(struct merge_scope){ 0 });
	while (bridge_next(bridge, &reader))
		continue;
	event_reader_clear(&reader);
	evidence = bridge->evidence;
	bridge_free(bridge);

	bridge = start(capture, err);
	if (bridge) {
		bridge->evidence = evidence;
		bridge->surveyed = true;
	}
	return bridge;
}

void bridge_free(struct bridge *bridge)
{
	g_array_unref(bridge->queue);
	g_hash_table_unref(bridge->threads);
	brbe_snapshots_free(bridge->snapshots);
	g_free(bridge);
}
