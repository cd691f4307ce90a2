/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a recording's batches on their way out. It describes what a CPU that came online brought
 * with it, and runs the decoder's audit, so that the summary does not say that nothing was lost
 * where a report would.
 */
#ifndef TRBE_AUX_READER_SESSION_REVIEW_H
#define TRBE_AUX_READER_SESSION_REVIEW_H

#include "userspace/aux-reader/events/events.h"

struct review;

struct review *review_new(const struct events *events);
void review_free(struct review *review);

/* Takes the synthesized records, and then each batch. It may append to them. */
void review_batch(struct review *review, GByteArray *batch);

/* Fills in the audit's part of @summary. */
void review_finish(struct review *review, struct trbe_record_summary *summary);

#endif
