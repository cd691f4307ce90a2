/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Nearly all A64 trace is a few atom packets and then an address packet, which we call a hop.
 *
 * Where a hop ends depends on its bytes, and so to find one after another is a chain of steps that
 * a CPU cannot overlap. A window instead works out, sixteen at a time, what hop would start at
 * every byte. Going from one to the next then takes a single load.
 */
#ifndef TRBE_PACKET_HOP_H
#define TRBE_PACKET_HOP_H

#include "decode/packet/packet.h"

#define HOP_MAX_ATOM_BYTES 4
#define HOP_MAX_SIZE	   (HOP_MAX_ATOM_BYTES + 9)

/* Linux asks for a sync every 4 KiB, so that most segments fit. */
#define HOP_WINDOW_SIZE	   8192
#define HOP_WINDOW_PADDING 64

struct hop_window {
	u8 bytes[HOP_WINDOW_SIZE + HOP_WINDOW_PADDING]; /* a copy of the trace, and then zeros */
	u8 atoms[HOP_WINDOW_SIZE + HOP_WINDOW_PADDING]; /* the atom packets of the hop at each */
	u8 sizes[HOP_WINDOW_SIZE +
		 HOP_WINDOW_PADDING]; /* its size; the same if it has no address */
	const u8 *start, *end;	      /* of the trace that was copied; @start is NULL for none */
	bool measured;		      /* @atoms and @sizes are filled in */
};

void hop_window_fill(struct hop_window *window, const u8 *data, size_t size);

void hop_window_measure_all(struct hop_window *window);

static inline void hop_window_measure(struct hop_window *window)
{
	if (!window->measured)
		hop_window_measure_all(window);
}

static inline void hop_window_forget(struct hop_window *window)
{
	window->start = NULL;
}

/* Makes the window hold @next, and a whole hop from there unless the trace has its @end first. */
static inline void hop_window_reach(struct hop_window *window, const u8 *next, const u8 *end)
{
	if (!window->start || next < window->start ||
	    (window->end != end && window->end - next < HOP_WINDOW_PADDING))
		hop_window_fill(window, next, end - next);
}

/* Passes over the atoms and plain addresses from @next on, as far as the window holds them. */
const u8 *hop_skim(struct hop_window *window, const u8 *next);

/* How an A64 address is put together from an earlier one and its packet's payload. */
struct address_form {
	u64 kept;	   /* the bits of the earlier address */
	u64 payload;	   /* those of the payload that are in place already */
	u32 first, second; /* those of the payload moved up by two bits, and by one */
	u32 age;	   /* those of the header that say which earlier address it is */
	u32 absent;	   /* 1 if there is no packet; the address is then 0 */
};

/* A packet's size tells its form. */
static inline const struct address_form *address_form(size_t size)
{
	static const struct address_form forms[] __attribute__((aligned(64))) = {
		[0] = { .absent = 1 },
		[1] = { .kept = ~0ULL, .age = 3 },
		[2] = { .kept = ~0x1ffULL, .first = 0x1fc },
		[3] = { .kept = ~0x1ffffULL, .first = 0x1fc, .second = 0x1fe00 },
		[5] = { ~0xffffffffULL, 0xffff0000, .first = 0x1fc, .second = 0xfe00 },
		[9] = { .payload = ~0xffffULL, .first = 0x1fc, .second = 0xfe00 },
	};

	return &forms[size];
}

/* How many addresses came after the one that the packet builds on. */
static inline size_t address_age(const u8 *packet, const struct address_form *form)
{
	return *packet & form->age;
}

static inline u64 address_from(const u8 *packet, const struct address_form *form, u64 earlier)
{
	u64 payload = load64(packet + 1);

	return (earlier & form->kept) | (payload & form->payload) |
	       (((u32)payload << 2 & form->first) | ((u32)payload << 1 & form->second));
}

/* The address in the packet at @packet, which has @size bytes. It takes no branch. */
static inline u64 address_of(const u8 *packet, size_t size, const u64 *history)
{
	const struct address_form *form = address_form(size);

	return address_from(packet, form, history[address_age(packet, form)]);
}

/* The size of the A64 address packet without a context at @packet, or 0. */
static inline size_t address_size(const u8 *packet)
{
	static const u8 sizes[UINT8_MAX + 1] = {
		[HEADER_EXACT_MATCH... HEADER_EXACT_MATCH + 2] = 1,
		[HEADER_ADDRESS_SHORT] = 2,
		[HEADER_ADDRESS_32] = 5,
		[HEADER_ADDRESS_64] = 9,
	};

	return sizes[*packet] + ((*packet == HEADER_ADDRESS_SHORT) & packet[1] >> 7);
}

/* The size of the A64 Source Address packet at @packet, or 0. Its forms are those of an address. */
static inline size_t source_size(const u8 *packet)
{
	static const u8 sizes[] = { 1, 1, 1, [4] = 2, [6] = 5, [8] = 9 };
	u8 form = *packet - HEADER_SOURCE_MATCH;

	if (form >= G_N_ELEMENTS(sizes))
		return 0;
	return sizes[form] + ((*packet == HEADER_SOURCE_SHORT) & packet[1] >> 7);
}

/* The size of a cycle count in one of its usual forms, without a commit field; or 0. */
static inline size_t cycles_size(const u8 *packet)
{
	if (*packet < HEADER_CYCLES_2 || *packet > HEADER_CYCLES_3 + 15)
		return 0;
	if (*packet == HEADER_CYCLES_1)
		return packet[1] < 0x80 ? 2 : packet[2] < 0x80 ? 3 : 0;
	return 1 + (*packet < HEADER_CYCLES_1);
}

/* The size of a timestamp of up to 21 bits, with any cycle count of up to 14; or 0. */
static inline size_t short_timestamp_size(const u8 *packet)
{
	size_t size = packet[1] < 0x80 ? 2 : packet[2] < 0x80 ? 3 : packet[3] < 0x80 ? 4 : 0;

	if (*packet != HEADER_TIMESTAMP_CYCLES || !size)
		return *packet == HEADER_TIMESTAMP ? size : 0;
	return packet[size] < 0x80 ? size + 1 : packet[size + 1] < 0x80 ? size + 2 : 0;
}

#endif
