/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Nearly all A64 trace is a few atom packets and then an address packet, which we call a hop.
 * Which packet comes next is as unpredictable as the traced program, so these functions read a hop
 * from a little-endian word without a conditional branch.
 */
#ifndef TRBE_PACKET_HOP_H
#define TRBE_PACKET_HOP_H

#include "decode/base/util.h"

#define HOP_MAX_ATOM_BYTES 4

/* The most bytes that reading one hop touches. */
#define HOP_READ_AHEAD 24

/* How many of @word's low bits are atom packets, which are the bytes with both top bits set. */
static inline unsigned int atom_bits(u64 word, unsigned int max_bytes)
{
	u64 others = ~(word & word << 1) & 0x80808080;

	return __builtin_ctzll(others | BIT(8 * max_bytes + 7)) & ~7;
}

/* How the payload of an A64 address packet and the history make an address. */
struct address_form {
	u64 keep;   /* the bits of the history entry that stay */
	u64 high;   /* the payload's bits that are in place already */
	u16 second; /* those of its second byte, which go one bit up */
	u8 first;   /* those of its first byte, which go two bits up */
	u8 entry;   /* of the history */
};

/* A short address has a second byte of payload if the first has its top bit set. */
static inline bool has_second_byte(u64 word)
{
	return (word & 0x80ff) == 0x8095;
}

/* The size of the A64 address packet without a context that @word starts with, or 0. */
static inline unsigned int address_size(u64 word)
{
	static const u8 sizes[256] = {
		[0x90] = 1, [0x91] = 1, [0x92] = 1, [0x95] = 2, [0x9a] = 5, [0x9d] = 9,
	};

	return sizes[word & 0xff] + has_second_byte(word);
}

/* The address in that packet. @payload is the word that follows its header. */
static inline u64 address_of(u64 word, u64 payload, const u64 history[3])
{
	/* By the header's low bits. A short address with a second byte counts as the next one. */
	static const struct address_form forms[16] = {
		[0x0] = { .keep = ~0ULL, .entry = 0 },
		[0x1] = { .keep = ~0ULL, .entry = 1 },
		[0x2] = { .keep = ~0ULL, .entry = 2 },
		[0x5] = { .keep = ~0x1ffULL, .first = 0x7f },
		[0x6] = { .keep = ~0x1ffffULL, .first = 0x7f, .second = 0xff00 },
		[0xa] = { ~0xffffffffULL, .high = 0xffff0000, .first = 0x7f, .second = 0x7f00 },
		[0xd] = { .high = ~0xffffULL, .first = 0x7f, .second = 0x7f00 },
	};
	const struct address_form *form = &forms[(word & 0xf) + has_second_byte(word)];

	return (history[form->entry] & form->keep) | (payload & form->high) |
	       (payload & form->second) << 1 | (payload & form->first) << 2;
}

#endif
