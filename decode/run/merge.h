/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the AUX buffers that overlap in time side by side, and merges their events by time. */
#ifndef TRBE_RUN_MERGE_H
#define TRBE_RUN_MERGE_H

#include "decode/run/capture.h"

struct merge;

struct merge *merge_new(struct trbe_capture *capture);
void merge_free(struct merge *merge);

/* As trbe_events_next(). */
const struct trbe_event *merge_next(struct merge *merge);

#endif
