// SPDX-License-Identifier: GPL-2.0
/* Hops of trace without the return stack, by their packets. */
#include "decode/flow/hop_loops.h"

/* The history of addresses as a ring, to which one store adds. */
struct address_ring {
	u64 slots[UINT8_MAX + 1];
};

static inline u8 ring_load(struct address_ring *ring, const u64 *history)
{
	for (int age = 0; age < HISTORY_SIZE; age++)
		ring->slots[HISTORY_SIZE - age] = history[age];
	return HISTORY_SIZE;
}

static inline void ring_store(const struct address_ring *ring, u8 newest, u64 *history)
{
	for (int age = 0; age < HISTORY_SIZE; age++)
		history[age] = ring->slots[(u8)(newest - age)];
}

static inline u64 ring_address(const struct address_ring *ring, u8 newest, const u8 *packet,
			       size_t size)
{
	const struct address_form *form = address_form(size);

	return address_from(packet, form, ring->slots[(u8)(newest - address_age(packet, form))]);
}

static inline u32 atom_packets(const struct hop_window *window, size_t at)
{
	static const u32 masks[] = { 0, 0xff, 0xffff, 0xffffff, 0xffffffff };

	return load32(window->bytes + at) & masks[window->atoms[at]];
}

/*
 * Neither a hop's size nor its address depends on the table, so the lookups of successive hops
 * overlap, and a cache miss in one does not hold up the next. The loop makes no call, so that its
 * state stays in registers: it stops at a hop that is not in its first slot, and describes that in
 * @missing. If it stops where there is no hop, the key has no atoms.
 */
static G_GNUC_NO_INLINE void run_known_hops(const struct hop_table *table,
					    struct hop_cursor *cursor, struct hop *missing)
{
	const struct hop_window *window = cursor->window;
	const u8 *holds = cursor->blocks->holds;
	size_t next = cursor->next, advance = advance_to(next, cursor->last);
	u64 start = cursor->pc, instructions = 0, key, end;
	struct address_ring ring;
	u8 newest = ring_load(&ring, cursor->history);
	u32 *op = cursor->op;

	for (;;) {
		size_t atoms = window->atoms[next], size = window->sizes[next];
		const struct hop *hop;

		key = atom_packets(window, next);
		if (G_LIKELY(size != atoms)) {
			end = ring_address(&ring, newest, window->bytes + next + atoms,
					   size - atoms);
			hop = first_slot(table, key, start, end);
			if (G_UNLIKELY(!is_hop(hop, holds, key, start) || hop->end != end))
				break;
			ring.slots[++newest] = start = end;
		} else {
			end = 0;
			if (G_UNLIKELY(!atoms))
				break;
			key |= KEY_OPEN;
			hop = first_slot(table, key, start, 0);
			if (G_UNLIKELY(!is_hop(hop, holds, key, start)))
				break;
			start = hop->end;
		}
		*op++ = hop->op + advance;
		instructions += hop->instructions;
		advance = size;
		next += size;
	}

	*missing = (struct hop){ .start = start, .key = key, .end = end };
	ring_store(&ring, newest, cursor->history);
	if (op != cursor->op)
		cursor->last = next - advance;
	cursor->next = next;
	cursor->op = op;
	cursor->pc = start;
	cursor->instructions += instructions;
}

static inline void take_hop(struct hop_cursor *cursor, const struct hop *hop, size_t after)
{
	if (!(hop->key & KEY_OPEN))
		history_push(cursor->history, hop->end);
	*cursor->op++ = hop->op + advance_to(cursor->next, cursor->last);
	cursor->instructions += hop->instructions;
	cursor->last = cursor->next;
	cursor->next = after;
	cursor->pc = hop->end;
}

static void run_atom_packets(struct hop_table *table, struct hop_cursor *cursor)
{
	hop_window_measure(cursor->window);
	while (cursor->window->atoms[cursor->next]) {
		const struct hop *hop = NULL;
		struct hop missing;

		run_known_hops(table, cursor, &missing);
		if ((u32)missing.key)
			hop = learn_hop(table, cursor->blocks, missing.key, missing.start,
					missing.end);
		if (!hop)
			return;
		take_hop(cursor, hop, cursor->next + cursor->window->sizes[cursor->next]);
	}
}

/* A source address takes the place of a hop's atoms. Returns whether there was such a hop. */
static inline bool run_source_hop(struct hop_table *table, struct hop_cursor *cursor)
{
	size_t size, at, age;
	u64 key = source_key(cursor, cursor->next, &size), source = cursor->pc + (u32)key, end;
	const struct address_form *form;
	const struct hop *hop;

	if (!key || cursor->op == cursor->full)
		return false;
	at = after_cycles(cursor, cursor->next + size);
	size = address_size_at(cursor, at);
	form = address_form(size);
	age = address_age(cursor->window->bytes + at, form);
	end = address_from(cursor->window->bytes + at, form,
			   age ? cursor->history[age - 1] : source);
	hop = find_hop(table, cursor->blocks, size ? key : key | KEY_OPEN, cursor->pc, end);
	if (!hop)
		return false;
	history_push(cursor->history, source);
	take_hop(cursor, hop, at + size);
	return true;
}

void run_plain_hops(struct hop_table *table, struct hop_cursor *cursor)
{
	do {
		if (cursor->skips_cycles)
			run_bare_hops(table, cursor);
		else
			run_atom_packets(table, cursor);
	} while (cursor->window->bytes[cursor->next] >= HEADER_SOURCE_MATCH &&
		 run_source_hop(table, cursor));
}
