/* SPDX-License-Identifier: GPL-2.0 */
/* Passes a capture's events on, and fills the gaps at wraps from BRBE snapshots. */
#ifndef TRBE_ANALYSIS_BRBE_BRIDGE_H
#define TRBE_ANALYSIS_BRBE_BRIDGE_H

#include "decode/run/event_reader.h"

struct bridge;

/* Fails as brbe_snapshots_new() does. */
struct bridge *bridge_new(struct trbe_capture *capture, struct trbe_error *err);
void bridge_free(struct bridge *bridge);

/* As event_reader_next(). A gap at a wrap is held back until its thread runs again. */
const struct trbe_event *bridge_next(struct bridge *bridge, struct event_reader *reader);

#endif
