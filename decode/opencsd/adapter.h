/* SPDX-License-Identifier: GPL-2.0 */
/* The decoder of record: OpenCSD, held to what the trace really says. */
#ifndef TRBE_OPENCSD_ADAPTER_H
#define TRBE_OPENCSD_ADAPTER_H

#include "decode/flow/flow.h"

struct opencsd;

struct opencsd *opencsd_new(const struct machine *machine);
void opencsd_free(struct opencsd *decoder);

/* Starts on @segment, which must stay valid until it is done. */
void opencsd_begin(struct opencsd *decoder, const struct segment *segment, struct sink *sink);

/* Decodes some kilobytes. Returns false once the segment is done. */
bool opencsd_step(struct opencsd *decoder);

#endif
