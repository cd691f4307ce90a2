/* SPDX-License-Identifier: GPL-2.0 */
/* A capture's BRBE snapshots, each found by the gap at the wrap in whose interrupt it was taken. */
#ifndef TRBE_ANALYSIS_BRBE_SNAPSHOTS_H
#define TRBE_ANALYSIS_BRBE_SNAPSHOTS_H

#include "decode/run/capture.h"

/* A snapshot must share this many branches with the trace. Fewer match by chance at most wraps. */
#define MIN_OVERLAP 8

struct brbe_snapshot {
	u64 time;
	int cpu, pid, tid;
	struct perf_branch_entry *entries; /* the branches in user code, newest first */
	size_t count;			   /* at least MIN_OVERLAP */
};

void brbe_snapshot_clear(struct brbe_snapshot *snapshot);

struct brbe_snapshots;

/*
 * Fails with -ENODATA if the capture has wraps but no snapshots, or no branch records at all. For
 * a stream that is still growing, that cannot be known yet.
 */
struct brbe_snapshots *brbe_snapshots_new(struct trbe_capture *capture, struct trbe_error *err);
void brbe_snapshots_free(struct brbe_snapshots *snapshots);

/* Call it at the end of the events. If a stream turned out to have no snapshots, it warns. */
void brbe_snapshots_end(struct brbe_snapshots *snapshots);

/* Whether any of the snapshots that have been read is of this thread. */
bool brbe_snapshots_has_thread(const struct brbe_snapshots *snapshots, int cpu, int tid);

/* Returns whether just one usable snapshot belongs to @gap, and if so moves it to @snapshot. */
bool brbe_snapshots_take(struct brbe_snapshots *snapshots, const struct trbe_event *gap,
			 struct brbe_snapshot *snapshot);

#endif
