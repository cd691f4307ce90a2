// SPDX-License-Identifier: GPL-2.0
/*
 * Hops of trace with the return stack. Only a hop's slot tells how many atoms it takes and where
 * the next starts, so each lookup has to wait for the one before.
 *
 * A hop that ends in an indirect branch pops the stack at once. An address packet takes that back.
 */
#include "decode/flow/hop_loops.h"

/*
 * A call that returns within a hop never reaches the stack, and so cannot push an old entry out as
 * it would one atom at a time. Using only half of the depth keeps clear of that difference.
 */
#define MAX_DEPTH     (RETURN_STACK_DEPTH / 2)
#define TRIMMED_DEPTH (MAX_DEPTH * 3 / 4)

/* What changes from hop to hop. It is apart from the cursor so that it stays in registers. */
struct chain {
	size_t next, last;
	u64 start;
	u64 state;  /* the upper half of the next key */
	long depth; /* negative if the last hop cannot have gone to the top of the stack */
	long pops;
	u32 *op;
	u64 instructions;
};

/* Up to eight atom packets from @at on. */
static inline u64 atom_run(const struct hop_window *window, size_t at)
{
	u64 word = load64(window->bytes + at);
	u64 others = ~(word & word << 1) & 0x8080808080808080ULL;

	return word & (((others & -others) >> 7) - 1);
}

static inline void take_hop(struct chain *chain, struct return_stack *stack,
			    const struct return_hop *hop)
{
	u64 *top = stack->slots + chain->depth, caller = *top;

#pragma GCC unroll 4
	for (int i = 0; i < MAX_PUSHES; i++)
		top[1 + i] = chain->start + hop->pushed[i];
	chain->depth += hop->growth;
	chain->pops = hop->pops;
	chain->start = hop->hop.end | (caller & hop->to_caller);
	chain->state = (u64)hop->state << 32;
	*chain->op++ = hop->hop.op + advance_to(chain->next, chain->last);
	chain->instructions += hop->hop.instructions;
	chain->last = chain->next;
	chain->next += hop->bytes;
}

/* Takes what may come between two runs of atoms. Returns whether there was any. */
static inline bool take_address(struct chain *chain, const struct hop_cursor *cursor)
{
	size_t at = after_cycles(cursor, chain->next), size = address_size_at(cursor, at);

	if (G_UNLIKELY(at + size == chain->next))
		return false;
	if (size) {
		u64 address = address_of(cursor->window->bytes + at, size, cursor->history);

		if (G_UNLIKELY(!chain->pops && address != chain->start))
			return false;
		history_push(cursor->history, address);
		chain->start = address;
		chain->depth += chain->pops;
		chain->pops = 0;
	}
	chain->next = at + size;
	return true;
}

/* Returns false if there is no return address for the last hop. */
static inline bool check_depth(struct chain *chain, struct return_stack *stack)
{
	if (G_LIKELY((unsigned long)chain->depth <= MAX_DEPTH))
		return true;
	if (chain->depth < 0)
		return false;
	stack->depth = chain->depth + chain->pops;
	return_stack_trim(stack, TRIMMED_DEPTH);
	chain->depth = TRIMMED_DEPTH - chain->pops;
	return true;
}

static G_GNUC_NO_INLINE void take_atoms(struct chain *saved, struct hop_table *table,
					const struct hop_cursor *cursor, struct return_stack *stack)
{
	const struct hop_window *window = cursor->window;
	u32 unused, *previous = &unused, *before_that = &unused;
	struct chain chain = *saved;
	u64 atoms = atom_run(window, chain.next);

	while (chain.op < cursor->full) {
		u64 key = (u32)atoms | chain.state;
		struct return_hop *hop;

		if (!(u32)atoms) {
			if (!take_address(&chain, cursor))
				break;
			atoms = atom_run(window, chain.next);
			continue;
		}
		if (!check_depth(&chain, stack))
			break;
		hop = first_slot(table, key, chain.start, 0);
		if (G_UNLIKELY(!is_hop(&hop->hop, cursor->blocks->holds, key, chain.start))) {
			hop = learn_return_hop(table, cursor->blocks, key, chain.start);
			if (!hop)
				break;
			previous = before_that = &unused;
		}
		__builtin_prefetch(table->slots + hop->ahead);
		*before_that = (u8 *)hop - table->slots;
		before_that = previous;
		previous = &hop->ahead;

		atoms = atom_run(window, chain.next) >> (8 * hop->bytes);
		take_hop(&chain, stack, hop);
	}
	*saved = chain;
}

static bool take_source(struct chain *chain, struct hop_table *table, struct hop_cursor *cursor,
			struct return_stack *stack)
{
	const struct return_hop *hop;
	size_t size;
	u64 key;

	cursor->pc = chain->start;
	key = source_key(cursor, chain->next, &size);
	if (!key || chain->op == cursor->full || !check_depth(chain, stack))
		return false;
	key |= chain->state;
	hop = first_slot(table, key, chain->start, 0);
	if (!is_hop(&hop->hop, cursor->blocks->holds, key, chain->start))
		hop = learn_return_hop(table, cursor->blocks, key, chain->start);
	if (!hop)
		return false;
	history_push(cursor->history, chain->start + (u32)key);
	take_hop(chain, stack, hop);
	chain->next += size;
	return true;
}

void run_return_hops(struct hop_table *table, struct hop_cursor *cursor, struct return_stack *stack)
{
	struct chain chain = {
		.next = cursor->next,
		.last = cursor->last,
		.start = cursor->pc,
		.state = KEY_OPEN,
		.depth = stack->depth,
		.op = cursor->op,
	};

	do
		take_atoms(&chain, table, cursor, stack);
	while (take_source(&chain, table, cursor, stack));

	stack->depth = chain.depth + chain.pops;
	cursor->next = chain.next;
	cursor->last = chain.last;
	cursor->skip = skip_of(chain.state);
	cursor->pc = chain.pops ? TRBE_NO_ADDRESS : chain.start;
	cursor->branch_waits = branch_of(chain.state);
	cursor->op = chain.op;
	cursor->instructions = chain.instructions;
}
