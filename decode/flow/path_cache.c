// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/path_cache.h"

#include "decode/packet/hop.h"

/* The most atoms in one packet. */
#define MAX_ATOMS 24

/* The store and the tables together. */
#define MAX_SIZE (40 << 20)

/* A loop returns after this many ops at most, so that it need not check for room. */
#define MAX_OPS 4096

/*
 * With the return stack, a return has no address packet, and may come at any atom. A hop then also
 * ends at a return to a caller from before the hop, and the next starts inside an atom packet. Its
 * key has the atoms that are done already, and the range whose branch leads to its start.
 */
#define KEY_SKIP_SHIFT	 33
#define KEY_BRANCH_SHIFT 38

#define RETURN_ATOM_BYTES 4
#define MAX_PUSHES	  3

/* For hop.pops: the branch that ends it is a call, which needs an address packet. */
#define CANNOT_POP UINT8_MAX

struct return_hop {
	struct hop hop;
	u64 pushed[MAX_PUSHES]; /* by its calls that do not return within it */
	u32 branch;		/* the range that it ends with, if that has an indirect branch */
	u8 bytes, skip;		/* the whole packets that it takes, and the atoms of the next */
	u8 pushes, pops;
};

G_STATIC_ASSERT(sizeof(struct hop) == 32 && sizeof(struct return_hop) == 64);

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

/* Learning a hop */

struct walk {
	struct block_cache *blocks;
	u64 pc;		     /* or TRBE_NO_ADDRESS after an indirect branch */
	struct block *block; /* the last that ran, or NULL */
	bool atom;	     /* and how it ended */
	const struct region *guarded;
	u32 guard;
	u64 instructions;
	u32 length;
	struct path_step steps[2 * MAX_ATOMS * HOP_MAX_ATOM_BYTES + 1];
};

static void walk_init(struct walk *walk, struct block_cache *blocks, u64 pc)
{
	memset(walk, 0, offsetof(struct walk, steps));
	walk->blocks = blocks;
	walk->pc = pc;
}

/* Makes the hop depend on @region, which may be NULL. Returns whether it can. */
static bool depend_on(struct walk *walk, const struct region *region)
{
	if (region && region != walk->guarded) {
		walk->guard = block_cache_extend_guard(walk->blocks, walk->guard, region);
		walk->guarded = region;
	}
	return region && walk->guard;
}

static void add_step(struct walk *walk, u32 element, unsigned int offset)
{
	walk->steps[walk->length++] = (struct path_step){ element, offset };
}

static bool take_branch(struct walk *walk, u64 target)
{
	const struct region *region = walk->block->region;

	if (target < region->start || target >= region->end)
		region = block_cache_region(walk->blocks, target);
	if (!depend_on(walk, region))
		return false;
	add_step(walk, block_cache_branch(walk->blocks, walk->block, target, region), 0);
	walk->pc = target;
	return true;
}

static struct block *next_block(struct walk *walk)
{
	struct block *last = walk->block, *next;

	if (!last || is_indirect(last->last.kind))
		return block_cache_find(walk->blocks, walk->pc);
	next = last->next[walk->atom] ?: block_cache_find(walk->blocks, walk->pc);
	if (next && next->region == last->region)
		last->next[walk->atom] = next;
	return next;
}

/* @offset is that of the atom's packet in the hop. */
static bool take_atom(struct walk *walk, bool atom, unsigned int offset)
{
	struct block *block = walk->pc == TRBE_NO_ADDRESS ? NULL : next_block(walk);

	if (!block || !depend_on(walk, block->region) ||
	    (!atom && !a64_may_fall_through(&block->last, block_end(block))))
		return false;
	add_step(walk, block_cache_range(walk->blocks, block, atom), offset);
	walk->instructions += block->instructions;
	walk->block = block;
	walk->atom = atom;
	if (!atom || !block->last.kind)
		walk->pc = block_end(block);
	else if (is_indirect(block->last.kind))
		walk->pc = TRBE_NO_ADDRESS;
	else
		return take_branch(walk, block->last.target);
	return true;
}

static struct hop *add_hop(struct walk *walk, struct hop_table *table, struct hop *hop)
{
	if (!walk->guard || walk->instructions > UINT16_MAX ||
	    !block_cache_check_guard(walk->blocks, walk->guard))
		return NULL;
	hop->end = walk->pc;
	hop->op = path_store_add_path(walk->blocks->store, walk->steps, walk->length)
		  << OP_ADVANCE_BITS;
	hop->guard = walk->guard;
	hop->instructions = walk->instructions;
	return hop_table_add(table, hop);
}

/* Returns NULL if the packets do not fit the code, or lead where there is none. */
static G_GNUC_NO_INLINE const struct hop *find_hop(struct path_cache *cache, u64 key, u64 start,
						   u64 end)
{
	struct hop new = { .start = start, .key = key, .end = end };
	const struct hop *hop = hop_table_find(&cache->plain, &new, &cache->blocks);
	struct walk walk;

	if (hop)
		return hop;
	walk_init(&walk, &cache->blocks, start);
	for (u32 bytes = key, offset = 0; bytes; bytes >>= 8, offset++) {
		struct atoms atoms = atoms_of(bytes);

		for (unsigned int i = 0; i < atoms.count; i++)
			if (!take_atom(&walk, (atoms.bits >> i) & 1, offset))
				return NULL;
	}
	if (!(key & KEY_OPEN) &&
	    (walk.pc == TRBE_NO_ADDRESS ? !take_branch(&walk, end) : walk.pc != end))
		return NULL;
	return add_hop(&walk, &cache->plain, &new);
}

/* Follows the return stack through the last atom. Returns whether the hop can go on. */
static bool follow_returns(struct walk *walk, struct return_hop *hop, bool more_atoms)
{
	enum trbe_branch_kind kind = walk->atom ? walk->block->last.kind : TRBE_BRANCH_NONE;

	if (is_call(kind))
		hop->pushed[hop->pushes++] = block_end(walk->block);
	if (!is_indirect(kind))
		return hop->pushes < MAX_PUSHES;
	if (!is_call(kind) && hop->pushes && more_atoms &&
	    take_branch(walk, hop->pushed[hop->pushes - 1])) {
		hop->pushes--;
		return true;
	}
	hop->branch = walk->block->range[true];
	hop->pops = is_call(kind) ? CANNOT_POP : 1;
	return false;
}

static G_GNUC_NO_INLINE const struct return_hop *find_return_hop(struct path_cache *cache, u64 key,
								 u64 start)
{
	struct return_hop new = { .hop = { .start = start, .key = key } };
	const struct hop *hop = hop_table_find(&cache->returns, &new.hop, &cache->blocks);
	u32 bytes = key, branch = key >> KEY_BRANCH_SHIFT;
	struct walk walk;

	if (hop)
		return (const struct return_hop *)hop;
	walk_init(&walk, &cache->blocks, start);
	if (!depend_on(&walk, block_cache_region(walk.blocks, start)))
		return NULL;
	if (branch) {
		struct trbe_location to = region_location(walk.guarded, start);

		add_step(&walk, path_store_intern_branch(walk.blocks->store, branch, &to), 0);
	}

	new.skip = FIELD(key, KEY_BRANCH_SHIFT - 1, KEY_SKIP_SHIFT);
	do {
		struct atoms atoms = atoms_of(bytes);

		if (!take_atom(&walk, (atoms.bits >> new.skip) & 1, new.bytes))
			return NULL;
		if (++new.skip == atoms.count) {
			new.skip = 0;
			new.bytes++;
			bytes >>= 8;
		}
	} while (follow_returns(&walk, &new, bytes) && bytes && walk.guard);
	return (const struct return_hop *)add_hop(&walk, &cache->returns, &new.hop);
}

/* The inner loops */

struct cursor {
	const u8 *next;
	const u8 *limit; /* no hop may end after this */
	const u8 *last;	 /* where the last op's packets start */
	u32 *op;
	u64 pc; /* or TRBE_NO_ADDRESS after an indirect branch */
	u64 instructions;
	unsigned int skip;
};

/*
 * Neither a hop's size nor its address depends on the table, so the lookups of successive hops
 * overlap, and a cache miss in one does not hold up the next.
 */
static void run_hops(struct path_cache *cache, struct cursor *cursor, u64 *addresses)
{
	u64 history[3] = { addresses[0], addresses[1], addresses[2] };
	const u8 *next = cursor->next, *last = cursor->last, *limit = cursor->limit;
	const struct hop *hop, *slots = (const struct hop *)cache->plain.slots;
	u64 start = cursor->pc, instructions = 0;
	unsigned int table_bits = cache->plain.bits;
	const u8 *holds = cache->blocks.holds;
	u32 *op = cursor->op;

	for (;;) {
		u64 word = load64(next);
		unsigned int bits = atom_bits(word, HOP_MAX_ATOM_BYTES);
		u64 key = word & (BIT(bits) - 1), rest = word >> bits, end = 0;
		unsigned int size = address_size(rest);
		const u8 *after = next + bits / 8 + size;
		bool found;

		if (G_UNLIKELY(after > limit))
			break;
		if (size) {
			end = address_of(rest, load64(next + bits / 8 + 1), history);
			hop = &slots[first_slot(table_bits, key, start, end)];
			found = !((hop->key ^ key) | (hop->start ^ start) | (hop->end ^ end));
		} else {
			key |= KEY_OPEN;
			hop = &slots[first_slot(table_bits, key, start, 0)];
			found = !((hop->key ^ key) | (hop->start ^ start));
		}
		if (G_UNLIKELY(!found || !holds[hop->guard])) {
			hop = bits ? find_hop(cache, key, start, end) : NULL;
			if (!hop)
				break;
			slots = (const struct hop *)cache->plain.slots;
			table_bits = cache->plain.bits;
		}
		if (size) {
			history[2] = history[1];
			history[1] = history[0];
			history[0] = start = end;
		} else {
			start = hop->end;
		}
		*op++ = hop->op + (next - last);
		instructions += hop->instructions;
		last = next;
		next = after;
	}

	memcpy(addresses, history, sizeof(history));
	*cursor = (struct cursor){ next, limit, last, op, start, instructions, 0 };
}

/*
 * A call that returns within a hop never reaches the stack, and so cannot push an old entry out as
 * it would one atom at a time. Using only half of the depth keeps clear of that difference.
 */
static void run_return_hops(struct path_cache *cache, struct cursor *cursor, u64 *addresses,
			    struct return_stack *stack)
{
	unsigned int top = stack->top, depth = MIN(stack->depth, RETURN_STACK_DEPTH / 2);
	u64 history[3] = { addresses[0], addresses[1], addresses[2] };
	const u8 *next = cursor->next, *last = cursor->last, *limit = cursor->limit;
	u64 pc = cursor->pc, instructions = 0, state = KEY_OPEN;
	u32 *op = cursor->op, *full = op + MAX_OPS;
	unsigned int pops = 0;

	while (op < full) {
		u64 word = load64(next), start, key;
		unsigned int size = address_size(word), bits;
		const struct return_hop *hop;

		if (size) {
			start = address_of(word, load64(next + 1), history);
			if (G_UNLIKELY(pc != TRBE_NO_ADDRESS && pc != start))
				break;
			word = load64(next + size);
			pops = 0;
		} else {
			if (G_UNLIKELY(pops > depth))
				break;
			start = pops ? stack->slots[top % RETURN_STACK_SLOTS] : pc;
		}
		bits = atom_bits(word, RETURN_ATOM_BYTES);
		if (G_UNLIKELY(next + size + bits / 8 > limit))
			break;
		key = (word & (BIT(bits) - 1)) | state;
		hop = (const struct return_hop *)cache->returns.slots +
		      first_slot(cache->returns.bits, key, start, 0);
		if (G_UNLIKELY(((hop->hop.key ^ key) | (hop->hop.start ^ start)) ||
			       !cache->blocks.holds[hop->hop.guard])) {
			hop = bits ? find_return_hop(cache, key, start) : NULL;
			if (!hop)
				break;
		}

		if (size) {
			history[2] = history[1];
			history[1] = history[0];
			history[0] = start;
		}
		top -= pops;
		for (int i = 0; i < MAX_PUSHES; i++)
			stack->slots[(top + 1 + i) % RETURN_STACK_SLOTS] = hop->pushed[i];
		top += hop->pushes;
		depth = MIN(depth - pops + hop->pushes, RETURN_STACK_DEPTH / 2);
		pops = hop->pops;

		next += size;
		*op++ = hop->hop.op + (next - last);
		instructions += hop->hop.instructions;
		last = next;
		next += hop->bytes;
		pc = hop->hop.end;
		state = KEY_OPEN | (u64)hop->skip << KEY_SKIP_SHIFT |
			(u64)hop->branch << KEY_BRANCH_SHIFT;
	}

	stack->top = top;
	stack->depth = depth;
	memcpy(addresses, history, sizeof(history));
	*cursor = (struct cursor){ next, limit, last, op, pc, instructions,
				   FIELD(state, KEY_BRANCH_SHIFT - 1, KEY_SKIP_SHIFT) };
}

unsigned int path_cache_run(struct path_cache *cache, struct flow *flow,
			    struct packet_reader *reader)
{
	const struct segment *segment = flow->segment;
	size_t left = reader->end - reader->next, readable = left + segment->lookahead;
	struct ops *ops = flow->ops;
	struct cursor cursor;
	u32 *first;

	if (readable <= HOP_READ_AHEAD)
		return 0;
	block_cache_advance(&cache->blocks, flow->offset);
	flow_open_slice(flow);
	first = ops_reserve(ops, MAX_OPS);
	cursor = (struct cursor){
		.next = reader->next,
		.limit = reader->next + MIN(MIN(left, readable - HOP_READ_AHEAD), MAX_OPS),
		.last = segment->data + (flow->position - segment->position),
		.op = first,
		.pc = flow->pc,
	};
	if (flow->returns.enabled)
		run_return_hops(cache, &cursor, reader->history, &flow->returns);
	else
		run_hops(cache, &cursor, reader->history);
	if (cursor.op == first)
		return 0;

	reader->next = cursor.next;
	ops->count += cursor.op - first;
	flow->slice->op_count += cursor.op - first;
	flow->slice->instructions += cursor.instructions;
	flow->position = segment->position + (cursor.last - segment->data);
	flow->running = true;
	flow->pc = cursor.pc;
	if (cursor.pc == TRBE_NO_ADDRESS) {
		const struct path *path = path_at(ops->store, op_path(cursor.op[-1]));
		struct path_step step = path->steps[path->length - 1];

		flow_await_target(flow, step.element, flow->position + step.offset);
	}
	return cursor.skip;
}
