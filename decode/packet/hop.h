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

/* Linux asks for a sync every 4 KiB, so that most segments fit. */
#define HOP_WINDOW_SIZE	   8192
#define HOP_WINDOW_PADDING 64

struct hop_window {
	u8 bytes[HOP_WINDOW_SIZE + HOP_WINDOW_PADDING]; /* a copy of the trace, and then zeros */
	u8 atoms[HOP_WINDOW_SIZE + HOP_WINDOW_PADDING]; /* the atom packets of the hop at each */
	u8 sizes[HOP_WINDOW_SIZE +
		 HOP_WINDOW_PADDING]; /* its size; the same if it has no address */
	const u8 *start, *end;	      /* of the trace that was copied; @start is NULL for none */
};

void hop_window_fill(struct hop_window *window, const u8 *data, size_t size);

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
const u8 *hop_skim(const struct hop_window *window, const u8 *next);

/* The last three addresses, as scalars so that they stay in registers. */
struct address_history {
	u64 newest, middle, oldest;
};

static inline void history_push(struct address_history *history, u64 address)
{
	*history = (struct address_history){ address, history->newest, history->middle };
}

/* The bits that an A64 address takes from each of these. */
struct address_form {
	struct address_history history;
	u64 payload;	   /* those that are in place already */
	u32 first, second; /* of the payload moved up by two bits, and by one */
} __attribute__((aligned(64)));

/* The address in a hop's packet at @packet, which has @size bytes. It takes no branch. */
static inline u64 address_of(const u8 *packet, u8 header, size_t size,
			     const struct address_history *history)
{
	/* The header plus the size tells the forms apart in its low four bits. */
	static const struct address_form forms[16] = {
		[0x1] = { .history.newest = ~0ULL },
		[0x2] = { .history.middle = ~0ULL },
		[0x3] = { .history.oldest = ~0ULL },
		[0x7] = { .history.newest = ~0x1ffULL, .first = 0x1fc },
		[0x8] = { .history.newest = ~0x1ffffULL, .first = 0x1fc, .second = 0x1fe00 },
		[0xf] = { { .newest = ~0xffffffffULL }, 0xffff0000, 0x1fc, 0xfe00 },
		[0x6] = { { 0 }, ~0xffffULL, 0x1fc, 0xfe00 },
	};
	const struct address_form *form = &forms[(header + size) & 0xf];
	u64 payload = load64(packet + 1);

	return (history->newest & form->history.newest) | (history->middle & form->history.middle) |
	       (history->oldest & form->history.oldest) | (payload & form->payload) |
	       (((u32)payload << 2 & form->first) | ((u32)payload << 1 & form->second));
}

/* The size of the A64 Source Address packet at @packet, or 0; and in @address, what it says. */
static inline size_t read_source(const u8 *packet, const struct address_history *history,
				 u64 *address)
{
	/* The address packet that has the same payload, and its size. */
	static const u8 like[][2] = {
		{ 0x90, 1 },	   { 0x91, 1 },	      { 0x92, 1 },
		[4] = { 0x95, 2 }, [6] = { 0x9a, 5 }, [8] = { 0x9d, 9 },
	};
	u8 form = *packet - HEADER_SOURCE_MATCH;
	size_t size;

	if (form >= G_N_ELEMENTS(like))
		return 0;
	size = like[form][1] + (*packet == HEADER_SOURCE_SHORT && packet[1] >= 0x80);
	*address = address_of(packet, like[form][0], size, history);
	return size;
}

#endif
