// SPDX-License-Identifier: GPL-2.0
/*
 * A snapshot taken in a wrap's interrupt ends with the branches that the trace lost:
 *
 *	trace      ... a b c d e |  gap  | resumes
 *	snapshot         b c d e   f g h
 *
 * The gap is filled if the older part overlaps the end of the trace in one way only, and the code
 * leads from there through the newer part to where the trace resumes.
 */
#include "decode/analysis/brbe/bridge.h"

#include "decode/analysis/brbe/branch_history.h"
#include "decode/analysis/brbe/record_fit.h"
#include "decode/input/perf/stack_spool.h"

/* Shorter overlaps happen by chance at almost every wrap, and say nothing either way. */
#define MIN_OVERLAP 8

/* How much of the thread's past must be known, to say that a sequence is new. */
#define MIN_PAST 1024

/* An overlap must be this many times as likely to be true as to be a coincidence. */
#define MIN_ODDS 100

/* Instructions between two taken branches. */
#define MAX_STRAIGHT 65536

struct snapshot {
	u64 offset, time;
	u64 first; /* in the spool, newest first */
	u32 count;
	int cpu, pid, tid;
};

struct thread {
	struct branch_history history;
	/* While a gap waits for the thread to run again. The branch history does not have it yet. */
	const struct snapshot *snapshot;
	struct trbe_event gap;
};

struct bridge {
	struct trbe_capture *capture;
	struct spool spool;
	GArray *snapshots; /* those that can be of use, by offset */
	u64 seen;
	u64 within_reach; /* wraps whose overlap was a sequence never seen before */
	u64 out_of_reach; /* wraps with no overlap */
	GHashTable *threads;
	GArray *queue;
	guint next;
};

static int add_snapshot(void *context, const struct branch_sample *sample,
			struct trbe_error *err G_GNUC_UNUSED)
{
	struct bridge *bridge = context;
	struct code_view view =
		view_of(bridge->capture->machine, sample->cpu, sample->tid, sample->time);
	struct snapshot snapshot = {
		.offset = sample->wrap_offset,
		.time = sample->time,
		.first = bridge->spool.count,
		.cpu = sample->cpu,
		.pid = sample->pid,
		.tid = sample->tid,
	};

	bridge->seen++;
	if ((sample->wrap_state & (WRAP_USER | WRAP_FILTERED | WRAP_FROZEN)) != WRAP_USER)
		return 0;
	for (size_t i = 0; i < sample->count; i++) {
		const struct perf_branch_entry *entry = &sample->entries[i];
		struct trbe_branch branch;

		if (!is_plain_record(entry) || is_kernel_address(entry->from) ||
		    view_fit(&view, entry->from, entry->to, &branch) == RECORD_IS_BARRIER)
			continue;
		spool_add(&bridge->spool, entry);
		snapshot.count++;
	}
	if (snapshot.count >= MIN_OVERLAP)
		g_array_append_val(bridge->snapshots, snapshot);
	return 0;
}

/* Each ring counts its own offsets, and belongs to a CPU or to a thread. */
static const struct snapshot *find_snapshot(const struct bridge *bridge,
					    const struct trbe_event *gap)
{
	const struct snapshot *all = (void *)bridge->snapshots->data, *found = NULL;
	size_t size = bridge->snapshots->len;

	for (size_t i = count_while(n, size, all[n].offset < gap->position);
	     i < size && all[i].offset == gap->position; i++) {
		if ((gap->cpu != TRBE_NO_ID && all[i].cpu != TRBE_NO_ID &&
		     gap->cpu != all[i].cpu) ||
		    (gap->tid != TRBE_NO_ID && gap->tid != all[i].tid))
			continue;
		if (found)
			return NULL;
		found = &all[i];
	}
	return found;
}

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

/*
 * If the gap is longer than the snapshot there is no true overlap, yet the snapshot may begin with
 * the sequence that ends the trace, simply because the program runs that sequence often. The odds
 * of that are the odds of so long a gap, going by the wraps that left no doubt, times the chance
 * that the sequence turns up at one of the snapshot's places.
 */
static bool is_credible(struct bridge *bridge, const struct branch_history *history,
			const struct perf_branch_entry *overlap, size_t length, size_t places)
{
	u64 past = MIN(history->count, BRANCH_HISTORY_SIZE),
	    earlier = count_earlier(history, overlap, length);
	bool credible = (bridge->out_of_reach + 1) * (earlier + 1) * places * MIN_ODDS <=
			(bridge->within_reach + 1) * past;

	bridge->within_reach += !earlier && past >= MIN_PAST;
	return credible;
}

/* Returns how many of the records are newer than the trace, or -1 if that is not certain. */
static int count_lost(struct bridge *bridge, const struct branch_history *history,
		      const struct perf_branch_entry *entries, size_t count)
{
	int lost = -1;

	for (size_t i = 0; i + MIN_OVERLAP <= count; i++) {
		if (!ends_at(history, history->count, entries + i, count - i))
			continue;
		if (lost >= 0)
			return -1;
		lost = (int)i;
	}
	if (lost < 0) {
		bridge->out_of_reach++;
		return -1;
	}
	return is_credible(bridge, history, entries + lost, count - lost, count) ? lost : -1;
}

struct path {
	struct code_view view;
	struct trbe_event event; /* what all its events have in common */
	GArray *queue;
	u64 pc;
};

static void add_range(struct path *path, u64 end, enum trbe_branch_kind kind, bool taken)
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
static bool fall_through(struct path *path, u64 end)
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

static bool take_branch(struct path *path, const struct perf_branch_entry *entry)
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
	const struct snapshot *snapshot = thread->snapshot;
	const struct perf_branch_entry *entries = spool_at(&bridge->spool, snapshot->first);
	int lost = count_lost(bridge, &thread->history, entries, snapshot->count);
	struct path path = {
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
	/* Nothing is ever inferred from what was itself inferred. */
	branch_history_add_hole(&thread->history);
	thread->snapshot = NULL;
}

static void release_unfilled(void *key G_GNUC_UNUSED, void *thread, void *bridge)
{
	if (((struct thread *)thread)->snapshot)
		release(bridge, thread, TRBE_NO_ADDRESS);
}

/* A thread may run unseen in a gap that names none, such as a full ring of a whole CPU. */
static void take_event(struct bridge *bridge, const struct trbe_event *event)
{
	bool is_gap = event->type == TRBE_EVENT_GAP;
	const struct snapshot *snapshot =
		is_gap && event->gap.cause == TRBE_CAUSE_WRAP ? find_snapshot(bridge, event) : NULL;
	int tid = snapshot ? snapshot->tid : event->tid;
	struct thread *thread = g_hash_table_lookup(bridge->threads, history_key(event->cpu, tid));

	if (is_gap && tid == TRBE_NO_ID && event->gap.cause != TRBE_CAUSE_WRAP)
		g_hash_table_foreach(bridge->threads, release_unfilled, bridge);
	if (thread && thread->snapshot)
		release(bridge, thread, event_start(event));

	if (thread && snapshot) {
		thread->snapshot = snapshot;
		thread->gap = *event;
		thread->gap.tid = tid;
		if (event->pid == TRBE_NO_ID)
			thread->gap.pid = snapshot->pid;
		return;
	}
	if (thread)
		branch_history_add(&thread->history, event);
	g_array_append_vals(bridge->queue, event, 1);
}

const struct trbe_event *bridge_next(struct bridge *bridge, struct merge *merge)
{
	if (bridge->next == bridge->queue->len) {
		g_array_set_size(bridge->queue, 0);
		bridge->next = 0;
	}
	while (!bridge->queue->len) {
		const struct trbe_event *event = merge_next(merge);

		if (event) {
			take_event(bridge, event);
			continue;
		}
		g_hash_table_foreach(bridge->threads, release_unfilled, bridge);
		if (!bridge->queue->len)
			return NULL;
	}
	return &g_array_index(bridge->queue, struct trbe_event, bridge->next++);
}

static void thread_free(void *thread)
{
	branch_history_clear(&((struct thread *)thread)->history);
	g_free(thread);
}

static int by_offset(const void *a, const void *b)
{
	return compare(((const struct snapshot *)a)->offset, ((const struct snapshot *)b)->offset);
}

static int note_sample(void *found, const struct branch_sample *sample G_GNUC_UNUSED,
		       struct trbe_error *err G_GNUC_UNUSED)
{
	*(bool *)found = true;
	return 0;
}

/* A recording that was made for bridging but never wrapped has no snapshots, and needs none. */
static int check_snapshots(struct bridge *bridge, struct trbe_error *err)
{
	struct recording *recording = bridge->capture->recording;
	bool sampled = false;

	if (bridge->seen && !bridge->snapshots->len)
		report_warning(
			recording->reporter,
			"%s: its snapshots are all empty, filtered or frozen. BRBE runs only beside a branch-stack event, and each sample empties it; record with 'trbe record --branches' and a long --branch-period",
			recording->name);
	if (!bridge->seen && !recording->totals.aux_wraps)
		for_each_branch_sample(recording, note_sample, &sampled, NULL);
	if (bridge->seen || sampled)
		return 0;
	return set_error(
		err, -ENODATA,
		"%s: there are no BRBE snapshots in it to bridge gaps with; record as root with 'trbe record --branches', on a CPU with BRBE and with the module arm_brbe_snapshot loaded",
		recording->name);
}

struct bridge *bridge_new(struct trbe_capture *capture, struct trbe_error *err)
{
	struct bridge *bridge = g_new0(struct bridge, 1);
	const struct snapshot *snapshot;

	bridge->capture = capture;
	bridge->snapshots = g_array_new(FALSE, FALSE, sizeof(struct snapshot));
	bridge->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	bridge->queue = g_array_new(FALSE, FALSE, sizeof(struct trbe_event));
	if (spool_open(&bridge->spool, err) ||
	    for_each_wrap_snapshot(capture->recording, add_snapshot, bridge, err) ||
	    spool_seal(&bridge->spool, err) || check_snapshots(bridge, err)) {
		bridge_free(bridge);
		return NULL;
	}

	g_array_sort(bridge->snapshots, by_offset);
	for_each_item(snapshot, bridge->snapshots)
		g_hash_table_insert(bridge->threads, history_key(snapshot->cpu, snapshot->tid),
				    g_new0(struct thread, 1));
	return bridge;
}

void bridge_free(struct bridge *bridge)
{
	g_array_unref(bridge->queue);
	g_hash_table_unref(bridge->threads);
	g_array_unref(bridge->snapshots);
	spool_clear(&bridge->spool);
	g_free(bridge);
}
