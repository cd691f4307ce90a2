/* SPDX-License-Identifier: GPL-2.0 */
/* The decoder of record: OpenCSD, held to what the trace really says. */
#ifndef TRBE_OPENCSD_ADAPTER_H
#define TRBE_OPENCSD_ADAPTER_H

#include "decode/flow/flow.h"

struct opencsd;

/* It gives what it finds to @flow. */
struct opencsd *opencsd_new(struct flow *flow);
void opencsd_free(struct opencsd *decoder);

/* Starts on the segment that the flow has begun, at its first sync. */
void opencsd_begin(struct opencsd *decoder, size_t sync);

/* Decodes up to about the offset @until. Returns false at the end of the segment. */
bool opencsd_run(struct opencsd *decoder, size_t until);

#endif
