/* SPDX-License-Identifier: GPL-2.0 */
/* When each part of a segment ran, going by the timestamps before and after it. */
#ifndef TRBE_PACKET_TIMESTAMPS_H
#define TRBE_PACKET_TIMESTAMPS_H

#include "decode/image/address_space.h"
#include "decode/packet/hop.h"
#include "decode/packet/segment.h"

/* A timestamp that comes more than this many bytes later says little about a packet. */
#define STAMP_REACH 4096

/* The time of the timestamp that the sync at the start of @segment requests, or 0. */
u64 first_timestamp(const struct recording *recording, const struct segment *segment);

/* A segment's timestamps, and where it enters or leaves the kernel. They are read on demand. */
struct stamps {
	const struct recording *recording;
	const struct segment *segment;
	struct hop_window *window;
	struct packet_reader reader; /* its config is NULL until the first use */
	bool ended;
	bool used; /* in any segment so far */
	struct stamp *all;
	size_t count, capacity;
};

/* Reading is faster where @window, which someone else moves, holds the segment. */
void stamps_init(struct stamps *stamps, const struct recording *recording,
		 struct hop_window *window);
void stamps_clear(struct stamps *stamps);
void stamps_enter(struct stamps *stamps, const struct segment *segment);

/*
 * Spares the stamps reading up to the end of the packet at @start, which @reader has just read. That
 * must have read all before it in the segment, and have shown each that can bear on the stamps.
 */
void stamps_follow(struct stamps *stamps, const struct packet_reader *reader, enum packet_type type,
		   const u8 *start);

/* Narrows @when for the packet at @offset. Returns the offset up to which that holds. */
size_t stamps_narrow(struct stamps *stamps, size_t offset, struct when *when);

#endif
