/* SPDX-License-Identifier: GPL-2.0 */
/* A range may run out of one function and into the next. A symbol range lies in just one. */
#ifndef TRBE_IMAGE_SYMBOL_RANGE_H
#define TRBE_IMAGE_SYMBOL_RANGE_H

#include "decode/base/util.h"

/* What is left of a range, in image addresses. */
struct range_cursor {
	struct trbe_image *image;
	u64 start, end;
	u64 instructions;
	enum trbe_isa isa;
	bool inlined; /* a part must also lie in one inlined copy, or in none */
};

struct symbol_range {
	const struct trbe_symbol *symbol; /* or NULL */
	u64 start;
	u64 instructions;
	const struct trbe_inline *copy; /* or NULL */
};

struct range_cursor range_cursor_of(const struct trbe_range *range, bool inlined);

/* In bytes. */
unsigned int instruction_size(struct trbe_image *image, enum trbe_isa isa, u64 address);

/* Returns false if nothing is left. */
bool take_symbol_range(struct range_cursor *cursor, struct symbol_range *part);

#endif
