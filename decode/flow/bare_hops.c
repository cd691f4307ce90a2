// SPDX-License-Identifier: GPL-2.0
/*
 * Hops of trace with cycle counts, when only counts are wanted.
 *
 * A cycle count may come at any atom, and the atoms after it then fall into other packets. Keys
 * made of packets would learn the same path many times over. Counts do not depend on the packets,
 * and so these keys are made of the bare atoms.
 */
#include "decode/flow/hop_loops.h"

/* The most atoms in a hop. With more there would be fewer lookups, in a larger table. */
#define MAX_ATOMS 16

/* Moves the cursor over @count atoms, and the cycle counts among and after them. */
static void pass_atoms(struct hop_cursor *cursor, unsigned int count)
{
	for (;; cursor->next++) {
		unsigned int in_packet;

		cursor->next = after_cycles(cursor, cursor->next);
		in_packet = atoms_of(cursor->window->bytes[cursor->next]).count;
		if (!count || count < in_packet)
			break;
		count -= in_packet;
	}
	cursor->skip = count;
}

static inline u64 bare_key(u64 bits, unsigned int count)
{
	return KEY_BARE | BIT(count) | (bits & (BIT(count) - 1));
}

void run_bare_hops(struct hop_table *table, struct hop_cursor *cursor)
{
	const u8 *bytes = cursor->window->bytes;
	unsigned int count = 0, taken = 0; /* the atoms after the cursor: in @bits, and in ops */
	u64 start = cursor->pc, bits = 0;
	size_t at = cursor->next;
	u32 *op = cursor->op;

	while (op < cursor->full) {
		const struct hop *hop;
		size_t size;

		for (; count <= MAX_ATOMS && bytes[at] >= HEADER_ATOMS; at++) {
			bits |= (u64)atoms_of(bytes[at]).bits << count;
			count += atoms_of(bytes[at]).count;
		}
		if (count <= MAX_ATOMS && (size = address_size_at(cursor, at))) {
			u64 end = address_of(bytes + at, size, cursor->history);

			hop = find_hop(table, cursor->blocks, bare_key(bits, count), start, end);
			if (G_UNLIKELY(!hop))
				break;
			history_push(cursor->history, end);
			start = end;
			cursor->next = at += size;
			bits = count = taken = 0;
		} else if (count <= MAX_ATOMS && after_cycles(cursor, at) != at) {
			at = after_cycles(cursor, at);
			continue;
		} else {
			size = MIN(count, MAX_ATOMS);
			if (G_UNLIKELY(!size))
				break;
			hop = find_hop(table, cursor->blocks, bare_key(bits, size) | KEY_OPEN,
				       start, 0);
			if (G_UNLIKELY(!hop))
				break;
			start = hop->end;
			bits >>= size;
			count -= size;
			taken += size;
		}
		*op++ = hop->op;
		cursor->instructions += hop->instructions;
	}

	pass_atoms(cursor, taken);
	cursor->last = cursor->next;
	cursor->op = op;
	cursor->pc = start;
}
