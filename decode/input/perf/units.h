/* SPDX-License-Identifier: GPL-2.0 */
/* The trace units of a perf recording, and which of them wrote a given trace. */
#ifndef TRBE_INPUT_PERF_UNITS_H
#define TRBE_INPUT_PERF_UNITS_H

#include "decode/input/perf/stream.h"
#include "decode/input/recording.h"

int units_read_info(struct recording *recording, const struct perf_record *record,
		    struct trbe_error *err);
void units_read_late(struct recording *recording, const struct perf_record *record);
void units_read_hw_id(struct recording *recording, const struct perf_record *record);

/* @cpu wrote the AUX record, and may be TRBE_NO_ID. Both return NULL if no unit fits. */
const struct unit *unit_for_raw_trace(struct recording *recording, int cpu);
const struct unit *unit_by_trace_id(struct recording *recording, u8 trace_id, int cpu);

/* Or NULL. */
struct unit *unit_on_cpu(struct recording *recording, int cpu);

#endif
