/* SPDX-License-Identifier: GPL-2.0 */
/* What the trace needs to know of an A64 instruction: whether it takes an atom, and its target. */
#ifndef TRBE_BASE_A64_H
#define TRBE_BASE_A64_H

#include "decode/base/util.h"

#define A64_SIZE 4

#define A64_NOP	  0xd503201f
#define A64_BTI_C 0xd503245f

enum a64_class {
	A64_PLAIN,
	A64_BRANCH,
	A64_WAYPOINT, /* takes an atom but goes straight on: ISB */
	A64_WAIT,     /* the same if TRCIDR2.WFXMODE is set: WFI, WFE and their timed forms */
	A64_UNSURE,   /* TSTART, or one of the branches' encodings that has no meaning yet */
};

struct a64_instruction {
	enum a64_class class;
	enum trbe_branch_kind kind;
	u64 target; /* of a direct branch */
};

struct a64_instruction a64_decode(u32 opcode, u64 address);

/*
 * Passes over the instructions that take no atom, among @count at @code. Returns their number, and
 * the instruction after them in @next; its class is A64_PLAIN if there is none. @waits says whether
 * WFI and WFE take one.
 */
size_t a64_scan(const u8 *code, size_t count, u64 address, bool waits,
		struct a64_instruction *next);

/* Whether an N atom is possible for the instruction, which ends at @end. */
static inline bool a64_may_fall_through(const struct a64_instruction *instruction, u64 end)
{
	enum trbe_branch_kind kind = instruction->kind;

	/* Some cores trace a branch to the next instruction as not taken. */
	return !kind || kind == TRBE_BRANCH_CONDITIONAL ||
	       (kind < TRBE_BRANCH_INDIRECT_JUMP && instruction->target == end);
}

static inline bool is_brk(u32 opcode)
{
	return (opcode & 0xffe0001f) == 0xd4200000;
}

static inline bool is_call(enum trbe_branch_kind kind)
{
	return kind == TRBE_BRANCH_CALL || kind == TRBE_BRANCH_INDIRECT_CALL;
}

static inline bool is_indirect(enum trbe_branch_kind kind)
{
	return kind >= TRBE_BRANCH_INDIRECT_JUMP;
}

#endif
