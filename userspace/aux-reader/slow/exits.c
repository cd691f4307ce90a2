// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/slow/exits.h"

#include "decode/base/a64.h"

struct exits exits_find(const u8 *code, size_t size)
{
	struct exits exits = { 0 };
	bool unknown = false;

	for (u64 at = 0; at + A64_SIZE <= size; at += A64_SIZE) {
		struct a64_instruction instruction = a64_decode(load32(code + at), at);

		switch (instruction.kind) {
		case TRBE_BRANCH_JUMP:
		case TRBE_BRANCH_CONDITIONAL:
			exits.loops_to_start |= !instruction.target;
			unknown |= instruction.target >= size;
			break;
		case TRBE_BRANCH_INDIRECT_JUMP:
			unknown = true;
			break;
		case TRBE_BRANCH_RETURN:
			/* One breakpoint cannot stand for both the start and the end. */
			unknown |= !at || exits.count == MAX_EXITS;
			if (!unknown)
				exits.offsets[exits.count++] = at;
			break;
		default:
			break;
		}
	}
	if (unknown)
		exits.count = 0;
	return exits;
}
