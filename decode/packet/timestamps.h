/* SPDX-License-Identifier: GPL-2.0 */
/* When each part of a segment ran, going by the timestamps before and after it. */
#ifndef TRBE_PACKET_TIMESTAMPS_H
#define TRBE_PACKET_TIMESTAMPS_H

#include "decode/packet/segment.h"
#include "decode/image/address_space.h"

/* A timestamp that comes more than this many bytes later says little about a packet. */
#define STAMP_REACH 4096

/* The time of the timestamp that the sync at the start of @segment requests, or 0. */
u64 first_timestamp(const struct recording *recording, const struct segment *segment);

/* Lists the segment's timestamps, and the places where it enters or leaves the kernel. */
GArray *stamps_scan(const struct recording *recording, const struct segment *segment);

/* Narrows @when for the packet at @offset. Returns the offset up to which that holds. */
size_t stamps_narrow(const GArray *stamps, size_t offset, struct when *when);

#endif
