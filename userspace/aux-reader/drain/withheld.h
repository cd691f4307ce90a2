/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flight recorder that waits for days must not write a few records for each context switch. So
 * the records wait here for a snapshot. When there are too many, those of the oldest that only say
 * what ran where are dropped, on all CPUs up to the same time.
 */
#ifndef TRBE_AUX_READER_DRAIN_WITHHELD_H
#define TRBE_AUX_READER_DRAIN_WITHHELD_H

#include "decode/base/util.h"

struct withheld {
	size_t limit, size;
	GQueue chunks;	   /* of GByteArray, oldest first */
	u64 horizon;	   /* the time of the newest record that has been dropped */
	bool dropping;	   /* some have been, since the last release */
	u64 dropped_trace; /* the bytes that those AUX records stood for */
};

void withheld_clear(struct withheld *withheld);

/* Takes the records out of @batch, which has no trace, and puts in those that can wait no longer. */
void withheld_add(struct withheld *withheld, GByteArray *batch);

/* Appends all that is waiting to @batch. */
void withheld_release(struct withheld *withheld, GByteArray *batch);

#endif
