// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/hop_learner.h"

#include "decode/flow/ops.h"

/* The most atoms in one packet. */
#define MAX_ATOMS 24

G_STATIC_ASSERT(sizeof(struct hop) == 32 && sizeof(struct return_hop) == 64);

struct walk {
	struct block_cache *blocks;
	u64 pc;		     /* or TRBE_NO_ADDRESS after an indirect branch */
	struct block *block; /* the last that ran, or NULL */
	bool atom;	     /* and how it ended */
	u32 range;	     /* the last range's element */
	const struct region *guarded;
	u32 guard; /* 0 if the hop cannot be cached */
	u64 instructions;
	unsigned int pushes; /* onto the return stack, that are still there */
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

static inline bool take_branch(struct walk *walk, u64 target)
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

static inline bool enter_block(struct walk *walk, bool atom)
{
	struct block *block = walk->pc == TRBE_NO_ADDRESS ? NULL : next_block(walk);

	if (!block || !depend_on(walk, block->region))
		return false;
	walk->block = block;
	walk->atom = atom;
	walk->pc = block_end(block);
	walk->instructions += block->instructions;
	return true;
}

/* Ends a range with the current block. @offset is that of its packet in the hop. */
static inline bool end_range(struct walk *walk, u32 range, unsigned int offset)
{
	const struct a64_instruction *last = &walk->block->last;

	walk->range = range;
	add_step(walk, range, offset);
	if (!walk->atom || !last->kind)
		return a64_may_fall_through(last, walk->pc);
	walk->pc = TRBE_NO_ADDRESS;
	return is_indirect(last->kind) || take_branch(walk, last->target);
}

static bool take_atom(struct walk *walk, bool atom, unsigned int offset)
{
	return enter_block(walk, atom) &&
	       end_range(walk, block_cache_range(walk->blocks, walk->block, atom), offset);
}

static struct trbe_range range_in(const struct block *block, u64 start, u64 end)
{
	return (struct trbe_range){
		.start = region_location(block->region, start),
		.end = end,
		.instructions = (end - start) / A64_SIZE,
		.last_size = A64_SIZE,
	};
}

static bool take_source(struct walk *walk, u32 distance)
{
	u64 start = walk->pc, end = start + distance + A64_SIZE;
	const struct region *region = block_cache_region(walk->blocks, start);
	struct trbe_range range;

	do {
		if (!enter_block(walk, false) || walk->block->region != region)
			return false;
	} while (walk->pc < end && a64_may_fall_through(&walk->block->last, walk->pc));
	if (walk->pc != end)
		return false;

	walk->atom = true;
	range = range_in(walk->block, start, end);
	range.kind = walk->block->last.kind;
	range.taken = range.kind;
	return end_range(walk, path_store_intern_range(walk->blocks->store, &range), 0);
}

/* None of the instructions before an exception may be one that takes an atom. */
static bool take_exception(struct walk *walk, u32 distance)
{
	u64 start = walk->pc;
	struct trbe_range range;

	if (!enter_block(walk, false) || distance >= walk->pc - start)
		return false;
	walk->pc = start + distance;
	range = range_in(walk->block, start, walk->pc);
	add_step(walk, path_store_intern_range(walk->blocks->store, &range), 0);
	walk->instructions = range.instructions;
	return true;
}

static bool take_bare_atoms(struct walk *walk, u32 bits)
{
	for (; bits > 1; bits >>= 1)
		if (!take_atom(walk, bits & 1, 0))
			return false;
	return walk->length;
}

static bool take_packets(struct walk *walk, u64 key)
{
	if (key & KEY_SOURCE)
		return take_source(walk, key);
	if (key & KEY_EXCEPTION)
		return take_exception(walk, key);
	if (key & KEY_BARE)
		return take_bare_atoms(walk, key);
	for (u32 bytes = key, offset = 0; bytes; bytes >>= 8, offset++) {
		struct atoms atoms = atoms_of(bytes);

		for (unsigned int i = 0; i < atoms.count; i++)
			if (!take_atom(walk, (atoms.bits >> i) & 1, offset))
				return false;
	}
	return walk->length;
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

const struct hop *learn_hop(struct hop_table *table, struct block_cache *blocks, u64 key, u64 start,
			    u64 end)
{
	struct hop new = { .start = start, .key = key, .end = end };
	const struct hop *hop = hop_table_find(table, &new, blocks);
	struct walk walk;

	if (hop)
		return hop;
	walk_init(&walk, blocks, start);
	if (!take_packets(&walk, key))
		return NULL;
	if (!(key & KEY_OPEN) &&
	    (walk.pc == TRBE_NO_ADDRESS ? !take_branch(&walk, end) : walk.pc != end))
		return NULL;
	return add_hop(&walk, table, &new);
}

/* Follows the return stack through the last atom. Returns whether the hop can go on. */
static bool follow_returns(struct walk *walk, struct return_hop *hop, bool more_atoms)
{
	enum trbe_branch_kind kind = walk->atom ? walk->block->last.kind : TRBE_BRANCH_NONE;

	if (is_call(kind)) {
		s64 distance = block_end(walk->block) - hop->hop.start;

		hop->pushed[walk->pushes++] = distance;
		if (distance != (int32_t)distance)
			walk->guard = 0;
	}
	if (!is_indirect(kind))
		return walk->pushes < MAX_PUSHES;
	if (!is_call(kind) && walk->pushes && more_atoms &&
	    take_branch(walk, hop->hop.start + hop->pushed[walk->pushes - 1])) {
		walk->pushes--;
		return true;
	}
	hop->state |= walk->range << (KEY_BRANCH_SHIFT - 32);
	hop->pops = is_call(kind) ? CANNOT_POP : 1;
	return false;
}

static bool take_return_atoms(struct walk *walk, struct return_hop *hop)
{
	u32 bytes = hop->hop.key, skip = skip_of(hop->hop.key);

	do {
		struct atoms atoms = atoms_of(bytes);

		if (!take_atom(walk, (atoms.bits >> skip) & 1, hop->bytes))
			return false;
		if (++skip == atoms.count) {
			skip = 0;
			hop->bytes++;
			bytes >>= 8;
		}
	} while (follow_returns(walk, hop, bytes) && bytes && walk->guard);
	hop->state |= skip << (KEY_SKIP_SHIFT - 32);
	return true;
}

struct return_hop *learn_return_hop(struct hop_table *table, struct block_cache *blocks, u64 key,
				    u64 start)
{
	struct return_hop new = { .hop = { .start = start, .key = key }, .state = KEY_OPEN >> 32 };
	u32 branch = branch_of(key);
	struct hop *hop = hop_table_find(table, &new.hop, blocks);
	struct walk walk;

	if (hop || !((u32)key || (key & KEY_SOURCE)))
		return (struct return_hop *)hop;
	walk_init(&walk, blocks, start);
	if (!depend_on(&walk, block_cache_region(blocks, start)))
		return NULL;
	if (branch) {
		struct trbe_location to = region_location(walk.guarded, start);

		add_step(&walk, path_store_intern_branch(blocks->store, branch, &to), 0);
	}

	if (key & KEY_SOURCE ? !take_source(&walk, key) : !take_return_atoms(&walk, &new))
		return NULL;
	if (key & KEY_SOURCE)
		follow_returns(&walk, &new, false);
	if (new.pops == 1 && walk.pushes)
		walk.pc = start + new.pushed[walk.pushes - 1];
	if (walk.pc == TRBE_NO_ADDRESS) {
		new.to_caller = ~0ULL;
		walk.pc = 0;
	}
	new.growth = walk.pushes - new.pops;
	return (struct return_hop *)add_hop(&walk, table, &new.hop);
}
