/* SPDX-License-Identifier: GPL-2.0 */
/* When each part of a segment ran, going by the timestamps before and after it. */
#ifndef TRBE_PACKET_TIMESTAMPS_H
#define TRBE_PACKET_TIMESTAMPS_H

#include "decode/packet/segment.h"
#include "decode/image/address_space.h"

GArray *stamps_scan(const struct recording *recording, const struct segment *segment);

/* Narrows @when for the packet at @offset. Returns the offset up to which that holds. */
size_t stamps_narrow(const GArray *stamps, size_t offset, struct when *when);

#endif
