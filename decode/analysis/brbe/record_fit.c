// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/brbe/record_fit.h"

bool view_decode(struct code_view *view, u64 address, struct a64_instruction *instruction)
{
	const struct code *code = view_find(view, address);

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
