/* SPDX-License-Identifier: GPL-2.0 */
/* Counts non-speculative A64 trace, exactly as OpenCSD's events would be counted. */
#ifndef TRBE_FLOW_WALKER_H
#define TRBE_FLOW_WALKER_H

#include "decode/flow/counts.h"

struct walker;

struct walker *walker_new(const struct machine *machine, struct counts *counts);
void walker_free(struct walker *walker);

/* Counts all of @segment, or none of it and returns false. */
bool walker_count(struct walker *walker, const struct segment *segment);

/* Brings the counts up to date. Until then it is not to be read. */
void walker_flush(struct walker *walker);

#endif
