/* SPDX-License-Identifier: GPL-2.0 */
/* Empties one ring into records, and keeps count of what the kernel says that it lost. */
#ifndef TRBE_AUX_READER_DRAIN_DRAIN_H
#define TRBE_AUX_READER_DRAIN_DRAIN_H

#include <trbe/record.h>

#include "userspace/aux-reader/events/ring.h"
#include "userspace/aux-reader/records.h"

struct drain {
	struct ring *ring;
	struct auxtrace_body label; /* its index, tid and cpu go with all the trace */
	struct trbe_record_summary *summary;
	GHashTable *first_ids; /* as in struct events, or NULL */
	bool vague_losses;     /* the driver flags a fault just as it does a full ring */

	struct record_id last; /* of the latest record */
	u64 announced;	       /* where the latest AUX record ends */
	u64 taken;	       /* where the trace that has been read ends */
	u64 taken_before;      /* the same, a round earlier */
	u64 longest;	       /* the size of the longest AUX record */
	u64 lost_records;
	bool loaded;	/* an exec has come to its last step, which is to map the vDSO */
	bool running;	/* a trace event was scheduled in, at the latest record */
	bool traced;	/* there has been an AUX record */
	bool truncated; /* one was flagged TRUNCATED; for the caller to clear */
	GQueue losses;	/* the losses in trace that has not been read yet */
};

void drain_clear(struct drain *drain);

/* Appends the data ring's records. */
void drain_records(struct drain *drain, GByteArray *batch);

/*
 * Appends the trace that is new, oldest first, as one AUXTRACE record. For an AUX snapshot the
 * kernel may have gone round the ring, and then that is all that the ring holds; stop the events
 * first.
 */
void drain_trace(struct drain *drain, GByteArray *batch);

/*
 * The kernel reports lost records only when it next writes one. At the end, this appends a LOST
 * record for those among @lost_records that it has not reported.
 */
void drain_settle(struct drain *drain, u64 lost_records, GByteArray *batch);

#endif
