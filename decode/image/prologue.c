// SPDX-License-Identifier: GPL-2.0
#include "decode/image/prologue.h"

#include "decode/base/a64.h"

static s64 signed_field(u32 opcode, int high, int low)
{
	u64 sign = BIT(high - low);

	return (s64)(FIELD(opcode, high, low) ^ sign) - (s64)sign;
}

static s64 arithmetic_immediate(u32 opcode)
{
	return FIELD(opcode, 21, 10) << (opcode & BIT(22) ? 12 : 0);
}

static void save(struct unwind_row *row, u64 number, s64 offset)
{
	if (number < A64_SP && row->registers[number].how == UNWIND_IN_REGISTER)
		row->registers[number] = (struct unwind_rule){ UNWIND_IN_MEMORY, offset };
}

static void save_pair(struct unwind_row *row, u32 opcode, s64 offset)
{
	save(row, FIELD(opcode, 4, 0), offset);
	save(row, FIELD(opcode, 14, 10), offset + 8);
}

/* @depth is how far sp is below the CFA. */
static void follow(struct unwind_row *row, u32 opcode, s64 *depth)
{
	if ((opcode & 0xff8003ff) == 0xd10003ff) { /* sub sp, sp, #n */
		*depth += arithmetic_immediate(opcode);
	} else if ((opcode & 0xff8003ff) == 0x910003fd) { /* add x29, sp, #n */
		row->cfa_register = A64_FP;
		row->cfa_offset = *depth - arithmetic_immediate(opcode);
	} else if ((opcode & 0xffc003e0) == 0xa98003e0) { /* stp xa, xb, [sp, #n]! */
		*depth -= 8 * signed_field(opcode, 21, 15);
		save_pair(row, opcode, -*depth);
	} else if ((opcode & 0xffc003e0) == 0xa90003e0) { /* stp xa, xb, [sp, #n] */
		save_pair(row, opcode, 8 * signed_field(opcode, 21, 15) - *depth);
	} else if ((opcode & 0xffe00fe0) == 0xf8000fe0) { /* str xa, [sp, #n]! */
		*depth -= signed_field(opcode, 20, 12);
		save(row, FIELD(opcode, 4, 0), -*depth);
	} else if ((opcode & 0xffc003e0) == 0xf90003e0) { /* str xa, [sp, #n] */
		save(row, FIELD(opcode, 4, 0), 8 * (s64)FIELD(opcode, 21, 10) - *depth);
	}
}

struct unwind_row prologue_row(const u8 *code, size_t size)
{
	struct unwind_row row = { .cfa_register = A64_SP };
	s64 depth = 0;

	for (int i = 0; i < A64_SP; i++)
		row.registers[i] = (struct unwind_rule){ UNWIND_IN_REGISTER, i };
	for (size_t at = 0; at + A64_SIZE <= size && !a64_decode(load32(code + at), 0).kind;
	     at += A64_SIZE)
		follow(&row, load32(code + at), &depth);
	if (row.cfa_register == A64_SP)
		row.cfa_offset = depth;
	row.return_address = row.registers[A64_LR];
	return row;
}

struct unwind_row frame_record_row(void)
{
	/* stp x29, x30, [sp, #-16]!; mov x29, sp */
	static const u32 code[] = { 0xa9bf7bfd, 0x910003fd };

	return prologue_row((const u8 *)code, sizeof(code));
}
