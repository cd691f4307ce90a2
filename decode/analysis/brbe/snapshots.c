// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/brbe/snapshots.h"

#include "decode/analysis/brbe/branch_history.h"
#include "decode/analysis/brbe/record_fit.h"
#include "decode/input/perf/branch_samples.h"

/* A snapshot whose gap has not been reached. */
struct pending {
	struct pending *next; /* another with the same AUX offset */
	u64 time;
	u64 first; /* the offset of its records in the spool */
	u32 count;
	int cpu, pid, tid;
};

struct brbe_snapshots {
	struct trbe_capture *capture;
	u64 position; /* for for_each_wrap_snapshot() */
	struct spool spool;
	GHashTable *pending; /* lists, by the AUX offset of the wrap */
	GHashTable *threads; /* the set of those with a usable snapshot */
	bool any;	     /* there has been a snapshot, usable or not */
	bool checked;	     /* check() has run */
};

void brbe_snapshot_clear(struct brbe_snapshot *snapshot)
{
	g_clear_pointer(&snapshot->entries, g_free);
}

static int add_snapshot(void *context, const struct branch_sample *sample,
			struct trbe_error *err G_GNUC_UNUSED)
{
	struct brbe_snapshots *snapshots = context;
	void *offset = GSIZE_TO_POINTER(sample->wrap_offset);
	struct pending pending = {
		.next = g_hash_table_lookup(snapshots->pending, offset),
		.time = sample->time,
		.first = snapshots->spool.size,
		.cpu = sample->cpu,
		.pid = sample->pid,
		.tid = sample->tid,
	};

	snapshots->any = true;
	if ((sample->wrap_state & (WRAP_USER | WRAP_FILTERED | WRAP_FROZEN)) != WRAP_USER)
		return 0;
	for (size_t i = 0; i < sample->count; i++) {
		const struct perf_branch_entry *entry = &sample->entries[i];

		if (!is_plain_record(entry) || is_kernel_address(entry->from))
			continue;
		spool_add(&snapshots->spool, entry, sizeof(*entry));
		pending.count++;
	}
	if (pending.count >= MIN_OVERLAP) {
		g_hash_table_insert(snapshots->pending, offset,
				    g_memdup2(&pending, sizeof(pending)));
		g_hash_table_add(snapshots->threads, history_key(sample->cpu, sample->tid));
	}
	return 0;
}

static int read_new(struct brbe_snapshots *snapshots, struct trbe_error *err)
{
	return for_each_wrap_snapshot(snapshots->capture->recording, &snapshots->position, add_snapshot, snapshots, err) ?:
		       spool_map(&snapshots->spool, BRANCH_RECORDS, err);
}

static int note_sample(void *found, const struct branch_sample *sample G_GNUC_UNUSED,
		       struct trbe_error *err G_GNUC_UNUSED)
{
	*(bool *)found = true;
	return 0;
}

/* A recording that was made for bridging but never wrapped has no snapshots, and needs none. */
static int check(struct brbe_snapshots *snapshots, struct trbe_error *err)
{
	struct recording *recording = snapshots->capture->recording;
	bool sampled = false;

	snapshots->checked = true;
	if (snapshots->any && !g_hash_table_size(snapshots->threads))
		report_warning(
			recording->reporter,
			"%s: its snapshots are all empty, filtered or frozen. BRBE runs only beside a branch-stack event, and each sample empties it; record with 'trbe record --branches' and a long --branch-period",
			recording->name);
	if (!snapshots->any && !recording->totals.aux_wraps)
		for_each_branch_sample(recording, note_sample, &sampled, NULL);
	if (snapshots->any || sampled)
		return 0;
	return set_error(
		err, -ENODATA,
		"%s: there are no BRBE snapshots in it to bridge gaps with; record as root with 'trbe record --branches', on a CPU with BRBE and with the module arm_brbe_snapshot loaded",
		recording->name);
}

struct brbe_snapshots *brbe_snapshots_new(struct trbe_capture *capture, struct trbe_error *err)
{
	struct brbe_snapshots *snapshots = g_new0(struct brbe_snapshots, 1);

	snapshots->capture = capture;
	snapshots->pending = g_hash_table_new(NULL, NULL);
	snapshots->threads = g_hash_table_new(NULL, NULL);
	if (read_new(snapshots, err) || (!is_growing(capture->recording) && check(snapshots, err)))
		g_clear_pointer(&snapshots, brbe_snapshots_free);
	return snapshots;
}

static void free_list(void *key G_GNUC_UNUSED, void *list, void *unused G_GNUC_UNUSED)
{
	for (struct pending *pending = list, *next; pending; pending = next) {
		next = pending->next;
		g_free(pending);
	}
}

void brbe_snapshots_free(struct brbe_snapshots *snapshots)
{
	g_hash_table_foreach(snapshots->pending, free_list, NULL);
	g_hash_table_unref(snapshots->pending);
	g_hash_table_unref(snapshots->threads);
	spool_clear(&snapshots->spool);
	g_free(snapshots);
}

void brbe_snapshots_end(struct brbe_snapshots *snapshots)
{
	struct trbe_error problem;

	if (!snapshots->checked && (read_new(snapshots, &problem) || check(snapshots, &problem)))
		report_warning(snapshots->capture->reporter, "%s", problem.message);
}

bool brbe_snapshots_has_thread(const struct brbe_snapshots *snapshots, int cpu, int tid)
{
	return g_hash_table_contains(snapshots->threads, history_key(cpu, tid));
}

/* Each ring counts its own offsets, and belongs to a CPU or to a thread. */
static bool may_belong_to(const struct pending *pending, const struct trbe_event *gap)
{
	return (gap->cpu == TRBE_NO_ID || pending->cpu == TRBE_NO_ID || gap->cpu == pending->cpu) &&
	       (gap->tid == TRBE_NO_ID || gap->tid == pending->tid);
}

/* Takes the gap's snapshot out of the table. Returns NULL if there is none, or more than one. */
static struct pending *remove_pending(GHashTable *table, const struct trbe_event *gap)
{
	void *offset = GSIZE_TO_POINTER(gap->position);
	struct pending *list = g_hash_table_lookup(table, offset), **found = NULL, *pending;

	for (struct pending **link = &list; *link; link = &(*link)->next) {
		if (!may_belong_to(*link, gap))
			continue;
		if (found)
			return NULL;
		found = link;
	}
	if (!found)
		return NULL;

	pending = *found;
	*found = pending->next;
	if (list)
		g_hash_table_insert(table, offset, list);
	else
		g_hash_table_remove(table, offset);
	return pending;
}

/*
 * Telling an ISB from a branch takes the code. A stream knows that only once it has reached the
 * snapshot's time, which is why this is not done as the snapshot is read.
 */
static struct brbe_snapshot without_barriers(const struct brbe_snapshots *snapshots,
					     const struct pending *pending)
{
	const struct perf_branch_entry *entries = spool_at(&snapshots->spool, pending->first);
	struct code_view view =
		view_of(snapshots->capture->machine, pending->cpu, pending->tid, pending->time);
	struct brbe_snapshot snapshot = {
		.time = pending->time,
		.cpu = pending->cpu,
		.pid = pending->pid,
		.tid = pending->tid,
		.entries = g_new(struct perf_branch_entry, pending->count),
	};
	struct trbe_branch branch;

	for (u32 i = 0; i < pending->count; i++)
		if (view_fit(&view, entries[i].from, entries[i].to, &branch) != RECORD_IS_BARRIER)
			snapshot.entries[snapshot.count++] = entries[i];
	return snapshot;
}

/*
 * The driver writes a wrap's snapshot before its AUX record, and to the same ring. So by the time
 * that a stream yields the gap, the snapshot has arrived, and there is nothing to wait for.
 */
bool brbe_snapshots_take(struct brbe_snapshots *snapshots, const struct trbe_event *gap,
			 struct brbe_snapshot *snapshot)
{
	g_autofree struct pending *pending = NULL;
	struct trbe_error problem;

	if (read_new(snapshots, &problem)) {
		report_warning(snapshots->capture->reporter, "gaps are no longer bridged: %s",
			       problem.message);
		return false;
	}
	pending = remove_pending(snapshots->pending, gap);
	if (!pending)
		return false;
	*snapshot = without_barriers(snapshots, pending);
	if (snapshot->count < MIN_OVERLAP)
		brbe_snapshot_clear(snapshot);
	return snapshot->entries;
}
