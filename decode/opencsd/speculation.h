/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps from an old OpenCSD the mispredictions that would crash it. */
#ifndef TRBE_OPENCSD_SPECULATION_H
#define TRBE_OPENCSD_SPECULATION_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "decode/base/util.h"

/* All zeros at first, and after each reset of OpenCSD. */
struct speculation {
	bool aligned, synced; /* OpenCSD has seen a sync, and then a Trace Info packet */
	u32 depth, max_depth; /* of uncommitted elements; never more than OpenCSD holds */
	u32 length;
	u8 history[128]; /* the newest elements, oldest first */
};

/* The headers of the commit, cancel and mispredict packets. */
static inline bool is_resolution_header(u8 header)
{
	return header >= 0x2d && header <= 0x3f;
}

/* A count of 16,384 or more, which no core holds. OpenCSD may go through billions, one by one. */
static inline bool is_absurd_cancel(const u8 *data, size_t size)
{
	return (data[0] == ETM4_PKT_I_CANCEL_F1 || data[0] == ETM4_PKT_I_CANCEL_F1_MISPRED) &&
	       size > 2 && (data[1] & data[2] & 0x80);
}

/* For each packet that OpenCSD has read, from a unit with that TRCIDR8. */
void speculation_see(struct speculation *speculation, const ocsd_etmv4_i_pkt *packet, u32 idr8);

/* For each resolution packet at @data, before OpenCSD reads it. Returns whether it may. */
bool speculation_resolve(struct speculation *speculation, const u8 *data, size_t size);

#endif
