// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/brbe/code_view.h"

#include "decode/flow/locator.h"

struct code_view view_of(const struct machine *machine, int cpu, int tid, u64 time)
{
	return (struct code_view){
		.machine = machine,
		.task = machine_task(machine, tid, time),
		.cpu = cpu,
		.when = { .earliest = time, .latest = time, .tid = tid },
	};
}

static const struct code *find(struct code_view *view, u64 address)
{
	struct code *code = &view->code;
	const struct address_space *space;

	if (code->bytes && address >= code->start && address < code->end)
		return code;
	space = machine_space(view->machine, view->cpu, view->task, address);
	*code = (struct code){ 0 };
	if (space)
		address_space_find(space, address, &view->when, code);
	return code;
}

struct trbe_location view_locate(struct code_view *view, u64 address)
{
	return location_in(find(view, address), address);
}

bool view_decode(struct code_view *view, u64 address, struct a64_instruction *instruction)
{
	const struct code *code = find(view, address);

	if (!code->bytes || code->end - address < A64_SIZE)
		return false;
	*instruction = a64_decode(load32(code->bytes + (address - code->start)), address);
	return true;
}

enum record_fit view_fit(struct code_view *view, u64 from, u64 to, struct trbe_branch *branch)
{
	struct a64_instruction instruction;

	*branch = (struct trbe_branch){ .from = view_locate(view, from),
					.to = view_locate(view, to) };
	if (!view_decode(view, from, &instruction) || instruction.class == A64_UNSURE)
		return RECORD_UNKNOWN;
	if (instruction.class == A64_WAYPOINT && to == from + A64_SIZE)
		return RECORD_IS_BARRIER;
	if (instruction.class != A64_BRANCH ||
	    (!is_indirect(instruction.kind) && instruction.target != to))
		return RECORD_MISFITS;
	branch->kind = instruction.kind;
	return RECORD_FITS;
}
