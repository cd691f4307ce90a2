/* SPDX-License-Identifier: GPL-2.0 */
/* An A64 image's call frame information: where a function keeps its caller's registers. */
#ifndef TRBE_IMAGE_CFI_H
#define TRBE_IMAGE_CFI_H

#include "decode/image/image.h"

/* DWARF's numbers, which are GDB's too. */
#define A64_FP 29
#define A64_LR 30
#define A64_SP 31

/* Where the caller's value of a register is. */
struct unwind_rule {
	enum {
		UNWIND_LOST,
		UNWIND_IN_REGISTER,
		UNWIND_IN_MEMORY,
	} how;
	int where; /* a register, or an offset from the CFA */
};

/* The CFA, or canonical frame address, is the stack pointer at the call. */
struct unwind_row {
	int cfa_register;
	s64 cfa_offset;
	struct unwind_rule registers[A64_SP];
	struct unwind_rule return_address;
};

struct cfi;

/* Reads .eh_frame, and for what that lacks .debug_frame. The image must have an ELF file. */
struct cfi *cfi_new(struct trbe_image *image);
void cfi_free(struct cfi *table);

/*
 * The row for an image address, which lasts as long as the table. NULL if there is none, or if its
 * CFA is more than a register and an offset.
 */
const struct unwind_row *cfi_find(struct cfi *table, u64 address);

#endif
