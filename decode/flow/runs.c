// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/runs.h"

#include "decode/base/a64.h"
#include "decode/image/load.h"
#include "decode/image/machine.h"
#include "decode/image/symbol_range.h"

/* A function that switches stacks only saves and loads registers, so it is no longer than this. */
#define MAX_SWITCH_SIZE 512

/* Paths seldom fit the CPU's cache, so that of an op this far ahead is fetched early. */
#define PREFETCH_OPS 6L

static bool sets_jump(const struct trbe_symbol *symbol)
{
	return symbol && (strstr(symbol->name, "setjmp") || strstr(symbol->name, "getcontext"));
}

/* A function with a frame of varying size loads the stack pointer too, but last of all from x29. */
static bool switches_stacks(const struct trbe_range *range, const struct trbe_symbol *symbol)
{
	bool loads = false;
	const u8 *code;
	size_t size;

	if (!symbol || symbol->end - symbol->start > MAX_SWITCH_SIZE ||
	    range->isa != TRBE_ISA_A64 || is_kernel_address(range->start.address))
		return false;
	code = image_code(range->start.image, symbol->start, &size);
	size = code ? MIN(size, symbol->end - symbol->start) : 0;
	for (size_t at = 0; at + A64_SIZE <= size; at += A64_SIZE) {
		u32 opcode = load32(code + at);

		/* ADD or SUB of an immediate, to SP. MOV is one of those. */
		if ((opcode & 0xbf80001f) != 0x9100001f)
			continue;
		if (FIELD(opcode, 9, 5) == 29)
			return false;
		loads |= FIELD(opcode, 9, 5) != 31 && !FIELD(opcode, 21, 10);
	}
	return loads;
}

static struct place *find_places(struct path_store *store, const struct trbe_range *range,
				 bool inlined)
{
	u64 bias = range->start.address - range->start.image_address;
	struct range_cursor cursor = range_cursor_of(range, inlined);
	struct place *first = NULL, **link = &first;
	struct symbol_range part;

	while (take_symbol_range(&cursor, &part)) {
		*link = path_store_alloc(store, sizeof(**link));
		**link = (struct place){
			.location = { part.start + bias, range->start.image, part.start },
			.symbol = part.symbol,
			.copy = part.copy,
			.instructions = part.instructions,
			.sets_jump = sets_jump(part.symbol),
			.switches = switches_stacks(range, part.symbol),
			.cold = part.symbol && strstr(part.symbol->name, ".cold"),
		};
		link = &(*link)->next;
	}
	return first;
}

/*
 * A bit for each kind of branch that leaves the stack alone if it comes to @place from the same
 * function. An indirect jump to the function's start is a tail call, and a direct one a loop.
 */
static u32 join_mask(const struct place *place)
{
	return BIT(TRBE_BRANCH_NONE) | BIT(TRBE_BRANCH_JUMP) | BIT(TRBE_BRANCH_CONDITIONAL) |
	       (is_start(place) ? 0 : BIT(TRBE_BRANCH_INDIRECT_JUMP));
}

static void add_place(struct path_runs *all, const struct place *place, u64 end)
{
	const void *function =
		(const void *)place->copy ?: function_key(place->location.image, place->symbol);
	struct run *run = all->count ? &all->runs[all->count - 1] : NULL;

	if (!run) {
		all->first_function = function;
		all->first_joins = join_mask(place);
	}
	if (!run || function != all->last_function || !(join_mask(place) & BIT(run->kind))) {
		run = &all->runs[all->count++];
		run->start = place;
		run->instructions = 0;
	}
	run->end = run->target = end;
	run->instructions += place->instructions;
	run->kind = TRBE_BRANCH_NONE;
	all->last_function = function;
}

/* Returns the most runs that the path can have. */
static size_t prepare_places(struct path_store *store, const struct path *path, bool inlined)
{
	size_t count = 0;

	for (u32 i = 0; i < path->length; i++) {
		struct element *element = element_at(store, path->steps[i].element);

		if (!element->is_branch && !element->places)
			element->places = find_places(store, &element->range, inlined);
		for (const struct place *place = element->places; place; place = place->next)
			count++;
	}
	return count;
}

static G_GNUC_NO_INLINE struct path_runs *learn_runs(struct path_store *store,
						     const struct path *path, bool inlined)
{
	size_t size = sizeof(struct path_runs) +
		      prepare_places(store, path, inlined) * sizeof(struct run);
	g_autofree struct path_runs *all = g_malloc0(size);

	for (u32 i = 0; i < path->length; i++) {
		const struct element *element = element_at(store, path->steps[i].element);
		struct run *run = all->count ? &all->runs[all->count - 1] : &all->lead;

		if (element->is_branch) {
			run->kind = element->branch.kind;
			run->target = element->branch.to.address;
		}
		for (const struct place *place = element->places; place; place = place->next)
			add_place(all, place,
				  place->next ? place->next->location.address : element->range.end);
	}
	size = sizeof(*all) + all->count * sizeof(struct run);
	return memcpy(path_store_alloc(store, size), all, size);
}

static void reserve_runs(struct ops *ops, size_t count)
{
	if (count > ops->run_capacity) {
		ops->run_capacity = 2 * count;
		ops->runs = g_renew(struct run, ops->runs, ops->run_capacity);
	}
}

/* Execution goes on without a break from one op to the next, so runs join across them. */
static size_t find_runs(struct ops *ops, const struct slice *slice, size_t count, bool inlined)
{
	const u32 *op = ops->items + slice->first_op, *end = op + slice->op_count;
	const void *function = NULL;
	size_t first = count;

	for (; op < end; op++) {
		struct path *path = path_at(ops->store, op_path(*op));
		const struct path_runs *all = path->runs;
		u32 i = 0;

		if (G_LIKELY(op + 2 * PREFETCH_OPS < ops->items + ops->count)) {
			const u8 *ahead =
				(void *)path_at(ops->store, op_path(op[PREFETCH_OPS]))->runs;

			__builtin_prefetch(path_at(ops->store, op_path(op[2 * PREFETCH_OPS])));
			__builtin_prefetch(ahead);
			__builtin_prefetch(
				(void *)((uintptr_t)ahead + sizeof(*all) + sizeof(struct run)));
		}
		if (G_UNLIKELY(!all))
			all = path->runs = learn_runs(ops->store, path, inlined);
		reserve_runs(ops, count + all->count + 1);
		if (all->lead.kind && count == first) {
			ops->runs[count++] = all->lead;
		} else if (all->lead.kind) {
			ops->runs[count - 1].kind = all->lead.kind;
			ops->runs[count - 1].target = all->lead.target;
		}
		if (!all->count)
			continue;

		if (function == all->first_function &&
		    (all->first_joins & BIT(ops->runs[count - 1].kind))) {
			struct run *last = &ops->runs[count - 1], joined = all->runs[i++];

			joined.start = last->start;
			joined.instructions += last->instructions;
			*last = joined;
		}
		while (i < all->count)
			ops->runs[count++] = all->runs[i++];
		function = all->last_function;
	}
	return count;
}

void ops_find_runs(struct ops *ops, bool inlined)
{
	struct slice *slice;
	size_t count = 0;

	/* Even a slice without runs has a place in them. */
	reserve_runs(ops, 1);
	for_each_item(slice, ops->slices) {
		if (slice->type != TRBE_EVENT_RANGE)
			continue;
		slice->first_run = count;
		count = find_runs(ops, slice, count, inlined);
		slice->run_count = count - slice->first_run;
	}
}
