// SPDX-License-Identifier: GPL-2.0
#include "decode/base/a64.h"

struct pattern {
	u32 mask, value;
	enum a64_class class;
	enum trbe_branch_kind kind;
	u8 high, low; /* the bits that hold a direct branch's offset, in instructions */
};

static const struct pattern patterns[] = {
	/* B.cond and BC.cond; CBZ and CBNZ; TBZ and TBNZ. */
	{ 0xff000000, 0x54000000, A64_BRANCH, TRBE_BRANCH_CONDITIONAL, 23, 5 },
	{ 0x7e000000, 0x34000000, A64_BRANCH, TRBE_BRANCH_CONDITIONAL, 23, 5 },
	{ 0x7e000000, 0x36000000, A64_BRANCH, TRBE_BRANCH_CONDITIONAL, 18, 5 },
	{ 0xfc000000, 0x14000000, A64_BRANCH, TRBE_BRANCH_JUMP, 25, 0 },
	{ 0xfc000000, 0x94000000, A64_BRANCH, TRBE_BRANCH_CALL, 25, 0 },
	{ 0xfffffc1f, 0xd65f0000, A64_BRANCH, TRBE_BRANCH_RETURN, 0, 0 },
	{ 0xfffffc1f, 0xd61f0000, A64_BRANCH, TRBE_BRANCH_INDIRECT_JUMP, 0, 0 },
	{ 0xfffffc1f, 0xd63f0000, A64_BRANCH, TRBE_BRANCH_INDIRECT_CALL, 0, 0 },
	{ 0xffffffff, 0xd69f03e0, A64_BRANCH, TRBE_BRANCH_EXCEPTION_RETURN, 0, 0 },
	/* With pointer authentication. */
	{ 0xfffffbff, 0xd65f0bff, A64_BRANCH, TRBE_BRANCH_RETURN, 0, 0 },
	{ 0xfffff81f, 0xd61f081f, A64_BRANCH, TRBE_BRANCH_INDIRECT_JUMP, 0, 0 },
	{ 0xfffff800, 0xd71f0800, A64_BRANCH, TRBE_BRANCH_INDIRECT_JUMP, 0, 0 },
	{ 0xfffff81f, 0xd63f081f, A64_BRANCH, TRBE_BRANCH_INDIRECT_CALL, 0, 0 },
	{ 0xfffff800, 0xd73f0800, A64_BRANCH, TRBE_BRANCH_INDIRECT_CALL, 0, 0 },
	{ 0xfffffbff, 0xd69f0bff, A64_BRANCH, TRBE_BRANCH_EXCEPTION_RETURN, 0, 0 },
	/* FEAT_PAuth_LR's returns, with a label or a register; FEAT_CMPBR's compare and branch. */
	{ 0xffc0001f, 0x5500001f, A64_BRANCH, TRBE_BRANCH_RETURN, 0, 0 },
	{ 0xfffffbe0, 0xd65f0be0, A64_BRANCH, TRBE_BRANCH_RETURN, 0, 0 },
	{ 0x7e000000, 0x74000000, A64_BRANCH, TRBE_BRANCH_CONDITIONAL, 13, 5 },

	{ 0xfffff0ff, 0xd50330df, A64_WAYPOINT, TRBE_BRANCH_NONE, 0, 0 },
	{ 0xffffffdf, 0xd503205f, A64_WAIT, TRBE_BRANCH_NONE, 0, 0 },
	{ 0xffffffc0, 0xd5031000, A64_WAIT, TRBE_BRANCH_NONE, 0, 0 },
	{ 0xffffffe0, 0xd5233060, A64_UNSURE, TRBE_BRANCH_NONE, 0, 0 }, /* TSTART */
	{ 0xff000000, 0xd4000000, A64_PLAIN, TRBE_BRANCH_NONE, 0, 0 },	/* SVC, BRK */
	{ 0xff000000, 0xd5000000, A64_PLAIN, TRBE_BRANCH_NONE, 0, 0 },	/* MRS, hints, barriers */
	{ 0x00000000, 0x00000000, A64_UNSURE, TRBE_BRANCH_NONE, 0, 0 },
};

/* Branches, exceptions and system instructions have bits 28:26 to themselves. */
static bool is_control(u32 opcode)
{
	return FIELD(opcode, 28, 26) == 5;
}

struct a64_instruction a64_decode(u32 opcode, u64 address)
{
	const struct pattern *pattern = patterns;
	u64 sign;

	if (!is_control(opcode))
		return (struct a64_instruction){ .class = A64_PLAIN };

	while ((opcode & pattern->mask) != pattern->value)
		pattern++;
	sign = BIT(pattern->high - pattern->low);
	return (struct a64_instruction){
		.class = pattern->class,
		.kind = pattern->kind,
		.target = address +
			  A64_SIZE * ((FIELD(opcode, pattern->high, pattern->low) ^ sign) - sign),
	};
}

size_t a64_scan(const u8 *code, size_t count, u64 address, bool waits, struct a64_instruction *next)
{
	for (size_t i = 0; i < count; i++) {
		u32 opcode = load32(code + i * A64_SIZE);

		if (!is_control(opcode))
			continue;
		*next = a64_decode(opcode, address + i * A64_SIZE);
		if (next->class != A64_PLAIN && (next->class != A64_WAIT || waits))
			return i;
	}
	*next = (struct a64_instruction){ .class = A64_PLAIN };
	return count;
}
