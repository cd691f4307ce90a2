/* SPDX-License-Identifier: GPL-2.0 */
/* Where any thread leaves the records of stops for the capture. */
#ifndef TRBE_AUX_READER_STOPS_JOURNAL_H
#define TRBE_AUX_READER_STOPS_JOURNAL_H

#include <linux/perf_event.h>
#include <trbe/record.h>

#include "decode/input/stops.h"

struct journal;

/* @clock is a ring's control page, which must last as long as stops are added. */
struct journal *journal_new(const struct perf_event_mmap_page *clock);
void journal_free(struct journal *journal);

/* The time on perf's clock, or 0 if the kernel does not say. */
u64 journal_now(const struct journal *journal);

/* A stop of @kind at the present time, with nothing else known. */
struct trbe_stop journal_stop(const struct journal *journal, enum trbe_stop_kind kind, int pid);

/* @threads holds struct kept_thread, and may be NULL. */
void journal_add(struct journal *journal, const struct trbe_stop *stop, const GArray *threads);

/* Whether the process's crash has just been added. Each of its threads may give notice of it. */
bool journal_has_crash(struct journal *journal, int pid);

/* Returns the records that have gathered, or NULL if there are none. */
GByteArray *journal_take(struct journal *journal);

/* Fills in what @summary says of the final stop. */
void journal_summarize(const struct journal *journal, struct trbe_record_summary *summary);

#endif
