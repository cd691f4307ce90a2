/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread and a small ring on each CPU, which hand on each record as soon as it is written.
 *
 * A process may patch its code, run it and exit within microseconds. A real-time watcher takes the
 * CPU from the process that caused the record, which therefore waits while its memory is read. An
 * ordinary one may come too late.
 */
#ifndef TRBE_AUX_READER_CODE_WATCHERS_H
#define TRBE_AUX_READER_CODE_WATCHERS_H

#include <linux/perf_event.h>

#include "decode/base/util.h"

/* @body is aligned, and is followed by a zero. */
typedef void record_fn(void *context, const struct perf_event_header *header, const void *body);

struct watchers;

/*
 * A watcher wakes once its ring, of @ring_size bytes, holds @watermark. CPUs that get no ring or no
 * thread are left out.
 */
struct watchers *watchers_new(size_t ring_size, u32 watermark, record_fn *handle, void *context);
void watchers_free(struct watchers *watchers);

/* Opens an event on each CPU, for a thread or with -1 for all. Returns whether none failed. */
bool watchers_add_event(struct watchers *watchers, const struct perf_event_attr *attr, int tid);
bool watchers_add_tracepoint(struct watchers *watchers, const struct perf_event_attr *attr,
			     const char *filter, int tid);
bool watchers_add_cgroup_event(struct watchers *watchers, const struct perf_event_attr *attr,
			       int cgroup);

/* The descriptors of the events so far, in the order in which they were opened. */
const GArray *watchers_events(const struct watchers *watchers);

/* Hands on what the rings hold, and waits for the records that a watcher is busy with. */
void watchers_flush(struct watchers *watchers);

/* Whether a record has been dropped since the last call. A ring says so only when it gets another. */
bool watchers_have_lost(struct watchers *watchers);

#endif
