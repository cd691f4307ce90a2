// SPDX-License-Identifier: GPL-2.0
#include "decode/image/symbol_range.h"

#include "decode/image/lines.h"

const uint8_t *trbe_code_at(const struct trbe_location *location, size_t *size)
{
	return location->image ? image_code(location->image, location->image_address, size) : NULL;
}

/* A T32 instruction has 32 bits if its first halfword starts with 11101, 11110 or 11111. */
unsigned int instruction_size(struct trbe_image *image, enum trbe_isa isa, u64 address)
{
	size_t size = 0;
	const u8 *code = isa == TRBE_ISA_T32 ? image_code(image, address, &size) : NULL;

	return size >= 2 && code[1] < 0xe8 ? 2 : 4;
}

static u64 count_t32(struct trbe_image *image, u64 start, u64 end)
{
	u64 count = 0;

	for (u64 at = start; at < end; count++)
		at += instruction_size(image, TRBE_ISA_T32, at);
	return count;
}

struct range_cursor range_cursor_of(const struct trbe_range *range, bool inlined)
{
	return (struct range_cursor){
		.image = range->start.image,
		.start = range->start.image_address,
		.end = range->start.image_address + (range->end - range->start.address),
		.instructions = range->instructions,
		.isa = range->isa,
		.inlined = inlined,
	};
}

bool take_symbol_range(struct range_cursor *cursor, struct symbol_range *part)
{
	const struct trbe_inline *copy = NULL;
	const struct trbe_symbol *symbol;
	u64 at = cursor->start, end = cursor->end, count = cursor->instructions;

	if (!count || at >= end)
		return false;

	symbol = symbol_from(cursor->image, at);
	if (symbol)
		end = MIN(end, symbol->start > at ? symbol->start : symbol->end);
	if (symbol && symbol->start > at)
		symbol = NULL;
	if (cursor->inlined)
		copy = inline_at(cursor->image, at, &end);
	if (end < cursor->end && cursor->isa == TRBE_ISA_T32)
		count = MIN(count, count_t32(cursor->image, at, end));
	else if (end < cursor->end)
		count = MIN(count, (end - at + 3) / 4);

	*part = (struct symbol_range){ symbol, at, count, copy };
	cursor->start = end;
	cursor->instructions -= count;
	return true;
}
