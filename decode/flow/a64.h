/* SPDX-License-Identifier: GPL-2.0 */
/* What the trace needs to know of an A64 instruction: whether it takes an atom, and its target. */
#ifndef TRBE_FLOW_A64_H
#define TRBE_FLOW_A64_H

#include "decode/base/util.h"

#define A64_SIZE 4

enum a64_class {
	A64_PLAIN,
	A64_BRANCH,
	A64_WAYPOINT, /* takes an atom but goes straight on: ISB */
	A64_WAIT,     /* the same if TRCIDR2.WFXMODE is set: WFI, WFE and their timed forms */
	A64_UNSURE,   /* among the branches' encodings, and OpenCSD's releases differ on it */
};

struct a64_instruction {
	enum a64_class class;
	enum trbe_branch_kind kind;
	u64 target; /* of a direct branch */
};

struct a64_instruction a64_decode(u32 opcode, u64 address);

static inline bool is_indirect(enum trbe_branch_kind kind)
{
	return kind >= TRBE_BRANCH_INDIRECT_JUMP;
}

#endif
