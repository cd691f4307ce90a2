/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When to empty a sink that the CPUs share. It raises no interrupt. Its trace reaches a ring only when
 * every CPU has stopped, and by then it may have gone round many times. Stopping them all for a
 * moment loses far less.
 */
#ifndef TRBE_AUX_READER_DRAIN_SINK_PACE_H
#define TRBE_AUX_READER_DRAIN_SINK_PACE_H

#include "decode/base/util.h"

/* Times are in microseconds, and bytes are all the trace that the recording has by then. */
struct sink_pace {
	u64 size;    /* of the sink */
	s64 emptied; /* when it was last seen to be empty */
	u64 bytes;   /* by then */
	s64 period;  /* how long it takes to fill a third */
};

struct sink_pace sink_pace_start(u64 size, s64 now);

static inline s64 sink_pace_deadline(const struct sink_pace *pace)
{
	return pace->emptied + pace->period;
}

/* The sink is empty now. @forced says that the CPUs had to be stopped for that. */
void sink_pace_update(struct sink_pace *pace, s64 now, u64 bytes, bool forced);

#endif
