// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/path_cache.h"

#include "decode/flow/hop_learner.h"

/* The store and the tables together. */
#define MAX_SIZE (96 << 20)

/* A loop returns after this many ops at most, so that it need not check for room. */
#define MAX_OPS HOP_WINDOW_SIZE

void path_cache_init(struct path_cache *cache, struct locator *locator, struct path_store *store)
{
	block_cache_init(&cache->blocks, locator, store);
	hop_table_init(&cache->plain, sizeof(struct hop));
	hop_table_init(&cache->returns, sizeof(struct return_hop));
}

void path_cache_clear(struct path_cache *cache)
{
	hop_table_clear(&cache->plain);
	hop_table_clear(&cache->returns);
	block_cache_clear(&cache->blocks);
}

bool path_cache_is_full(const struct path_cache *cache)
{
	size_t tables = hop_table_size(&cache->plain) + hop_table_size(&cache->returns);

	return cache->blocks.store->size + tables > MAX_SIZE ||
	       cache->blocks.guards->len == MAX_GUARDS;
}

/* Offsets are from the start of the window. */
struct cursor {
	size_t next;
	size_t last; /* of the last op's packets, which may be before the window */
	u32 *op;
	u64 pc; /* or TRBE_NO_ADDRESS after an indirect branch */
	u64 instructions;
	struct address_history history;
	unsigned int skip;
	bool has_sources;  /* the unit is an ETE, which may write source addresses */
	bool skips_cycles; /* cycle counts are not wanted, and have no commit field */
};

static inline u64 atom_packets(const struct hop_window *window, size_t at)
{
	static const u32 masks[] = { 0, 0xff, 0xffff, 0xffffff, 0xffffffff };

	return load32(window->bytes + at) & masks[window->atoms[at]];
}

static inline u64 address_at(const struct hop_window *window, size_t at, size_t size,
			     const struct address_history *history)
{
	return address_of(window->bytes + at, window->bytes[at], size, history);
}

/* Up to eight atom packets from @at on. */
static inline u64 atom_run(const struct hop_window *window, size_t at)
{
	u64 word = load64(window->bytes + at);
	u64 others = ~(word & word << 1) & 0x8080808080808080ULL;

	return word & (((others & -others) >> 7) - 1);
}

/* The size of a cycle count in one of its usual forms at @at, if that is to be skipped; or 0. */
static inline size_t cycles_size(const struct hop_window *window, const struct cursor *cursor,
				 size_t at)
{
	const u8 *bytes = window->bytes + at;

	if (!cursor->skips_cycles || *bytes < HEADER_CYCLES_2 || *bytes > HEADER_CYCLES_3 + 15)
		return 0;
	if (*bytes == HEADER_CYCLES_1)
		return bytes[1] < 0x80 ? 2 : bytes[2] < 0x80 ? 3 : 0;
	return 1 + (*bytes < HEADER_CYCLES_1);
}

/* The key for a Source Address packet at @at, which has @size bytes; or 0 if there is none. */
static inline u64 source_key(const struct hop_window *window, const struct cursor *cursor,
			     size_t at, u64 start, const struct address_history *history,
			     size_t *size)
{
	u64 source;

	*size = cursor->has_sources ? read_source(window->bytes + at, history, &source) : 0;
	if (!*size || source < start || source - start > UINT16_MAX)
		return 0;
	return KEY_SOURCE | (source - start);
}

/* Where an address packet at @at ends; @at if there is none. */
static inline size_t after_address(const struct hop_window *window, size_t at)
{
	return at + (window->atoms[at] ? 0 : window->sizes[at]);
}

static inline const struct hop *find_hop(struct path_cache *cache, u64 key, u64 start, u64 end)
{
	const struct hop *hop = first_slot(&cache->plain, key, start, end);

	if (G_LIKELY(hop->key == key && hop->start == start &&
		     ((key & KEY_OPEN) || hop->end == end) && cache->blocks.holds[hop->guard]))
		return hop;
	return learn_hop(&cache->plain, &cache->blocks, key, start, end);
}

/*
 * Neither a hop's size nor its address depends on the table, so the lookups of successive hops
 * overlap, and a cache miss in one does not hold up the next.
 */
static G_GNUC_NO_INLINE void run_hops(struct path_cache *cache, struct cursor *cursor)
{
	const struct hop_window *window = &cache->blocks.locator->window;
	struct address_history history = cursor->history;
	size_t next = cursor->next, last = cursor->last, limit = window->end - window->start;
	u64 start = cursor->pc;
	u32 *op = cursor->op;

	for (;;) {
		size_t address = next + window->atoms[next], after = next + window->sizes[next];
		const struct hop *hop;
		u64 key = atom_packets(window, next), end;

		if (G_UNLIKELY(!key))
			break;
		if (after == address) {
			address += cycles_size(window, cursor, address);
			after = after_address(window, address);
		}
		if (G_UNLIKELY(after > limit))
			break;
		if (after != address) {
			end = address_at(window, address, after - address, &history);
			hop = find_hop(cache, key, start, end);
			if (G_UNLIKELY(!hop))
				break;
			history_push(&history, end);
			start = end;
		} else {
			hop = find_hop(cache, key | KEY_OPEN, start, 0);
			if (G_UNLIKELY(!hop))
				break;
			start = hop->end;
		}
		*op++ = hop->op + (next - last);
		cursor->instructions += hop->instructions;
		last = next;
		next = after;
	}

	cursor->next = next;
	cursor->last = last;
	cursor->op = op;
	cursor->pc = start;
	cursor->history = history;
}

/* A source address takes the place of a hop's atoms. Returns whether there was such a hop. */
static bool run_source_hop(struct path_cache *cache, struct cursor *cursor)
{
	const struct hop_window *window = &cache->blocks.locator->window;
	struct address_history history = cursor->history;
	size_t size, address, after, limit = window->end - window->start;
	u64 key = source_key(window, cursor, cursor->next, cursor->pc, &history, &size), end = 0;
	const struct hop *hop;

	if (!key)
		return false;
	history_push(&history, cursor->pc + (u32)key);
	address = cursor->next + size;
	address += cycles_size(window, cursor, address);
	after = after_address(window, address);
	if (after > limit)
		return false;
	if (after != address) {
		end = address_at(window, address, after - address, &history);
		history_push(&history, end);
	}
	hop = find_hop(cache, after == address ? key | KEY_OPEN : key, cursor->pc, end);
	if (!hop)
		return false;

	*cursor->op++ = hop->op + (cursor->next - cursor->last);
	cursor->instructions += hop->instructions;
	cursor->last = cursor->next;
	cursor->next = after;
	cursor->pc = hop->end;
	cursor->history = history;
	return true;
}

/* Passes over a cycle count between two hops. Returns whether there was one. */
static bool skip_cycles(const struct hop_window *window, struct cursor *cursor)
{
	size_t after = cursor->next + cycles_size(window, cursor, cursor->next);

	if (after == cursor->next || window->start + after > window->end ||
	    after - cursor->last > OP_MAX_ADVANCE)
		return false;
	cursor->next = after;
	return true;
}

/*
 * A call that returns within a hop never reaches the stack, and so cannot push an old entry out as
 * it would one atom at a time. Using only half of the depth keeps clear of that difference.
 */
static G_GNUC_NO_INLINE void run_return_hops(struct path_cache *cache, struct cursor *cursor,
					     struct return_stack *stack)
{
	const struct hop_window *window = &cache->blocks.locator->window;
	unsigned int top = stack->top, depth = MIN(stack->depth, RETURN_STACK_DEPTH / 2), pops = 0;
	size_t next = cursor->next, limit = window->end - window->start;
	u64 start = cursor->pc, state = KEY_OPEN, atoms = atom_run(window, next);
	u32 *op = cursor->op, *full = op + MAX_OPS;
	u32 unused, *previous = &unused, *before_that = &unused;

	while (op < full) {
		struct return_hop *hop;
		size_t at = next, size = 0, source_size = 0;
		u64 key, outer;

		if (!(u32)atoms) {
			at += cycles_size(window, cursor, at);
			size = after_address(window, at) - at;
			if (G_UNLIKELY(at + size > limit))
				break;
			atoms = atom_run(window, at + size);
		}
		if (size) {
			u64 address = address_at(window, at, size, &cursor->history);

			if (G_UNLIKELY(!pops && address != start))
				break;
			start = address;
			at += size;
		} else if (G_UNLIKELY(pops > depth)) {
			break;
		}
		key = (u32)atoms | state;
		if (G_UNLIKELY(!(u32)atoms)) {
			struct address_history history = cursor->history;

			if (size)
				history_push(&history, start);
			key |= source_key(window, cursor, at, start, &history, &source_size);
			if (!(key & KEY_SOURCE) || at + source_size > limit)
				break;
		}
		hop = first_slot(&cache->returns, key, start, 0);
		if (G_UNLIKELY(hop->hop.key != key || hop->hop.start != start ||
			       !cache->blocks.holds[hop->hop.guard])) {
			hop = learn_return_hop(&cache->returns, &cache->blocks, key, start);
			if (!hop)
				break;
			previous = before_that = &unused;
		}
		__builtin_prefetch(cache->returns.slots + hop->ahead);
		*before_that = (u8 *)hop - cache->returns.slots;
		before_that = previous;
		previous = &hop->ahead;

		if (size) {
			history_push(&cursor->history, start);
			pops = 0;
		}
		top -= pops;
		outer = stack->slots[top % RETURN_STACK_SLOTS];
#pragma GCC unroll 4
		for (int i = 0; i < MAX_PUSHES; i++)
			stack->slots[(top + 1 + i) % RETURN_STACK_SLOTS] = start + hop->pushed[i];
		top += hop->pushes;
		depth = MIN(depth - pops + hop->pushes, RETURN_STACK_DEPTH / 2);
		pops = hop->pops;

		*op++ = hop->hop.op + (at - cursor->last);
		cursor->instructions += hop->hop.instructions;
		cursor->last = at;
		next = at + hop->bytes;
		atoms = atom_run(window, at) >> (8 * hop->bytes);
		if (G_UNLIKELY(source_size)) {
			history_push(&cursor->history, start + (u32)key);
			next += source_size;
			atoms = atom_run(window, next);
		}
		start = hop->hop.end & (outer | ((hop->hop.end & 1) - 1));
		state = (u64)hop->state << 32;
	}

	stack->top = top;
	stack->depth = depth;
	cursor->next = next;
	cursor->op = op;
	cursor->pc = pops ? TRBE_NO_ADDRESS : start;
	cursor->skip = skip_of(state);
}

unsigned int path_cache_run(struct path_cache *cache, struct flow *flow,
			    struct packet_reader *reader)
{
	const struct segment *segment = flow->segment;
	struct hop_window *window = &flow->locator.window;
	struct ops *ops = flow->ops;
	struct cursor cursor;
	u64 origin;
	u32 *first;

	hop_window_reach(window, reader->next, reader->end);
	origin = segment->position + (window->start - segment->data);
	block_cache_advance(&cache->blocks, flow->offset);
	flow_open_slice(flow);
	first = ops_reserve(ops, MAX_OPS);
	cursor = (struct cursor){
		.next = reader->next - window->start,
		.last = flow->position - origin,
		.op = first,
		.pc = flow->pc,
		.history = { reader->history[0], reader->history[1], reader->history[2] },
		.has_sources = is_ete(&segment->config),
		.skips_cycles = !flow->timed && !cycles_commit(&segment->config),
	};
	if (flow->returns.enabled)
		run_return_hops(cache, &cursor, &flow->returns);
	else
		do
			run_hops(cache, &cursor);
		while (run_source_hop(cache, &cursor) || skip_cycles(window, &cursor));
	if (cursor.op == first)
		return 0;

	reader->next = window->start + cursor.next;
	reader->history[0] = cursor.history.newest;
	reader->history[1] = cursor.history.middle;
	reader->history[2] = cursor.history.oldest;
	ops->count += cursor.op - first;
	flow->slice->op_count += cursor.op - first;
	flow->slice->instructions += cursor.instructions;
	flow->position = origin + cursor.last;
	flow->running = true;
	flow->pc = cursor.pc;
	if (cursor.pc == TRBE_NO_ADDRESS) {
		const struct path *path = path_at(ops->store, op_path(cursor.op[-1]));
		struct path_step step = path->steps[path->length - 1];

		flow_await_target(flow, step.element, flow->position + step.offset);
	}
	return cursor.skip;
}

bool path_cache_run_up_to(struct path_cache *cache, struct flow *flow, u64 end)
{
	const struct hop *hop;

	if (end <= flow->pc || end - flow->pc > UINT16_MAX || flow->gap_waits)
		return false;
	block_cache_advance(&cache->blocks, flow->offset);
	hop = find_hop(cache, KEY_EXCEPTION | KEY_OPEN | (end - flow->pc), flow->pc, 0);
	if (hop)
		flow_path(flow, op_path(hop->op), hop->instructions, end);
	return hop;
}
