/* SPDX-License-Identifier: GPL-2.0 */
/* The events that record BRBE beside the trace: samples, and the BRBE snapshots at wraps. */
#ifndef TRBE_AUX_READER_EVENTS_BRANCHES_H
#define TRBE_AUX_READER_EVENTS_BRANCHES_H

#include <trbe/record.h>

#include "userspace/aux-reader/records.h"

/* Each changes @attr from the attributes that all events share into those of its own event. */
void branches_ask_samples(struct perf_event_attr *attr, const struct trbe_record_opts *opts);
void branches_ask_snapshots(struct perf_event_attr *attr);

/* Why this process cannot record BRBE snapshots, with the remedy; NULL if it can. */
const char *branches_snapshot_obstacle(void);

/* Appends the tracepoint's format, without which stock perf refuses the whole capture. */
void branches_describe_snapshots(GByteArray *bytes);

#endif
