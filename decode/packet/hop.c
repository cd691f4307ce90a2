// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/hop.h"

/* The compiler makes SSE2 or NEON of these. A comparison gives all ones where it holds. */
typedef u8 bytes16 __attribute__((vector_size(16), aligned(1), may_alias));

/* The search for the next segment's end then finds its bytes in the cache. */
#define PREFETCH_DISTANCE 8192

#define AT(p) (*(bytes16 *)(p))

/* For each byte, the size of the A64 address packet without a context that starts there, or 0. */
static bytes16 address_sizes(const u8 *bytes)
{
	bytes16 header = AT(bytes), is_long = (bytes16)(AT(bytes + 1) >= 0x80);

	return ((bytes16)(header - HEADER_EXACT_MATCH < 3) & 1) |
	       ((bytes16)(header == HEADER_ADDRESS_SHORT) & (2 - is_long)) |
	       ((bytes16)(header == HEADER_ADDRESS_32) & 5) |
	       ((bytes16)(header == HEADER_ADDRESS_64) & 9);
}

void hop_window_fill(struct hop_window *window, const u8 *data, size_t size)
{
	size = MIN(size, HOP_WINDOW_SIZE);
	window->start = data;
	window->end = data + size;
	memcpy(window->bytes, data, size);
	memset(window->bytes + size, 0, HOP_WINDOW_PADDING);
	window->measured = false;
}

void hop_window_measure_all(struct hop_window *window)
{
	size_t size = window->end - window->start;

	window->measured = true;

	/* The first pass leaves the addresses' sizes where the second, in order, puts the hops'. */
	for (size_t at = 0; at <= size + sizeof(bytes16); at += sizeof(bytes16))
		AT(window->sizes + at) = address_sizes(window->bytes + at);
	for (size_t at = 0; at <= size; at += sizeof(bytes16)) {
		bytes16 all_atoms = ~(bytes16){ 0 }, atoms = { 0 },
			address = AT(window->sizes + at);

		__builtin_prefetch(window->start + at + PREFETCH_DISTANCE);
#pragma GCC unroll 4
		for (int i = 0; i < HOP_MAX_ATOM_BYTES; i++) {
			all_atoms &= (bytes16)(AT(window->bytes + at + i) >= HEADER_ATOMS);
			atoms -= all_atoms;
			address |= all_atoms & AT(window->sizes + at + i + 1);
		}
		AT(window->atoms + at) = atoms;
		AT(window->sizes + at) = atoms + address;
	}

	/* A hop that the window cuts off is none. */
	for (size_t at = size - MIN(size, HOP_MAX_SIZE); at < size; at++)
		if (at + window->sizes[at] > size)
			window->atoms[at] = window->sizes[at] = 0;
}

const u8 *hop_skim(struct hop_window *window, const u8 *next)
{
	size_t at;

	if (!window->start || next < window->start || next >= window->end)
		return next;
	hop_window_measure(window);
	at = next - window->start;
	while (window->sizes[at])
		at += window->sizes[at];
	return window->start + at;
}
