/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Cycles for the views that add them up. The unit gives one count for many instructions, and each of
 * those gets an equal part of it: its pace. Paces are in fixed point, so that sums are the same in
 * any order.
 */
#ifndef TRBE_FLOW_PACE_H
#define TRBE_FLOW_PACE_H

#include "decode/flow/ops.h"
#include "decode/packet/segment.h"

#define PACE_SHIFT 16

/* The whole cycles in a sum of instructions' paces. */
static inline u64 cycles_of_pace(u64 sum)
{
	return (sum + BIT(PACE_SHIFT - 1)) >> PACE_SHIFT;
}

/* Fills in the pace of each slice that has ops. */
void ops_find_paces(struct ops *ops);

/* Whether the Trace Info after the segment's first sync says that cycles are counted. */
bool segment_counts_cycles(const struct segment *segment);

#endif
