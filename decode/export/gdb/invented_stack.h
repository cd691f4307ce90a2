/* SPDX-License-Identifier: GPL-2.0 */
/*
 * GDB finds a thread's callers by unwinding its stack, and trace holds no stack. So we make one up
 * that unwinds to the callers that the trace shows. It holds return addresses, and the registers
 * that unwinding needs, and nothing else. Its addresses lie where no real stack does.
 */
#ifndef TRBE_EXPORT_GDB_INVENTED_STACK_H
#define TRBE_EXPORT_GDB_INVENTED_STACK_H

#include "decode/analysis/replay/replay.h"

/* Each thread's stack has a stretch of this size to itself, from INVENTED_BASE up. */
#define INVENTED_BASE	 0x0051ac0000000000ULL
#define INVENTED_STRETCH BIT(34)

struct register_set {
	u32 known; /* a bit for each of @values */
	u64 values[A64_SP + 1];
};

struct invented_stack {
	struct register_set registers;
	GArray *slots; /* by descending address */

	/* Where the outermost known frame would have its return address: a slot, or a register. */
	u64 open_slot;
	bool open_register;
};

void invented_stack_init(struct invented_stack *stack);
void invented_stack_clear(struct invented_stack *stack);

/* Lays @pose out, from the address @top down. */
void invent_stack(struct invented_stack *stack, struct program *program, const struct pose *pose,
		  u64 top);

/* As program_read(). */
const u8 *invented_stack_read(const struct invented_stack *stack, u64 address, size_t *size);

#endif
