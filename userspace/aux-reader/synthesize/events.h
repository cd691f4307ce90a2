/* SPDX-License-Identifier: GPL-2.0 */
/* Synthesized records that describe the recording itself, which the kernel does not write. */
#ifndef TRBE_AUX_READER_SYNTHESIZE_EVENTS_H
#define TRBE_AUX_READER_SYNTHESIZE_EVENTS_H

#include "userspace/aux-reader/events/events.h"

/* Appends records for the events, the machine, its clock and its trace units. */
int synthesize_events(GByteArray *bytes, const struct events *events, struct trbe_error *err);

/* The unit of a CPU that was offline is described as if it were the first. This corrects that. */
void synthesize_late_unit(GByteArray *bytes, const struct events *events, int cpu);

/* What ends a synthesized record that stands for one of the kernel's. */
struct record_id synthesized_id(const struct events *events);

#endif
