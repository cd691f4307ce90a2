/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a recording's batches on their way out. It adds what there is to say of CPUs that come
 * online, and runs the decoder's audit, so that the summary does not say that nothing was lost
 * where a report would.
 */
#ifndef TRBE_AUX_READER_SESSION_REVIEW_H
#define TRBE_AUX_READER_SESSION_REVIEW_H

#include "userspace/aux-reader/events/events.h"

struct review;

/* @cpus is as in struct trbe_record_opts. Call this before the events are opened. */
struct review *review_new(const struct events *events, const char *cpus, struct trbe_error *err);
void review_free(struct review *review);

/* Takes the synthesized records, and then each batch. It may append to them. */
void review_batch(struct review *review, GByteArray *batch);

/* Fills in the audit's part of @summary. */
void review_finish(struct review *review, struct trbe_record_summary *summary);

#endif
