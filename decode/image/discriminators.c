// SPDX-License-Identifier: GPL-2.0
#include "decode/image/discriminators.h"

#include <dwarf.h>

#include "decode/base/elf_file.h"

#define KEPT_BITS 24

/* Reading beyond the end gives zeros. */
struct cursor {
	u8 *at, *end;
};

static u8 *skip(struct cursor *cursor, u64 size)
{
	u8 *start = cursor->at;

	cursor->at += MIN(size, (u64)(cursor->end - start));
	return start;
}

/* The next @size bytes, which @cursor then has passed. */
static struct cursor take(struct cursor *cursor, u64 size)
{
	u8 *start = skip(cursor, size);

	return (struct cursor){ start, cursor->at };
}

static u64 get_fixed(struct cursor *cursor, size_t size)
{
	u64 number = 0;

	for (size_t i = 0; i < size && cursor->at < cursor->end; i++)
		number |= (u64)*cursor->at++ << 8 * i;
	return number;
}

static u64 get_leb128(struct cursor *cursor)
{
	u64 number = 0, byte = 0x80;

	for (unsigned int shift = 0; byte & 0x80; shift = MIN(shift + 7, 63)) {
		byte = get_fixed(cursor, 1);
		number |= (byte & 0x7f) << shift;
	}
	return number;
}

/* The number keeps its length, so that nothing moves. */
static void narrow(struct cursor number)
{
	for (ptrdiff_t i = KEPT_BITS / 7; i < number.end - number.at; i++)
		number.at[i] &= 0x80 | (i == KEPT_BITS / 7 ? BIT(KEPT_BITS % 7) - 1 : 0);
}

/* @arguments has, for each standard opcode, the number of its operands. */
static void narrow_program(struct cursor program, struct cursor arguments)
{
	while (program.at < program.end) {
		u8 opcode = *program.at++;

		if (!opcode) {
			struct cursor extended = take(&program, get_leb128(&program));

			if (get_fixed(&extended, 1) == DW_LNE_set_discriminator)
				narrow(extended);
		} else if (opcode == DW_LNS_fixed_advance_pc) {
			skip(&program, sizeof(u16));
		} else if (opcode <= arguments.end - arguments.at) {
			for (u8 left = arguments.at[opcode - 1]; left; left--)
				get_leb128(&program);
		}
	}
}

static void narrow_unit(struct cursor unit, size_t offset_size)
{
	u64 version = get_fixed(&unit, sizeof(u16)), first_special;
	struct cursor header;

	/* The sizes of an address and a segment; then what only the rows' values depend on. */
	skip(&unit, version >= 5 ? 2 : 0);
	header = take(&unit, get_fixed(&unit, offset_size));
	skip(&header, version >= 4 ? 5 : 4);
	first_special = get_fixed(&header, 1);
	if (first_special)
		narrow_program(unit, take(&header, first_special - 1));
}

/* Most files have no such number, and are not worth a walk. It would take 4 or 5 bytes. */
static bool may_have_wide_one(const Elf_Data *data)
{
	return memmem(data->d_buf, data->d_size, (u8[]){ 0, 1 + 4, DW_LNE_set_discriminator }, 3) ||
	       memmem(data->d_buf, data->d_size, (u8[]){ 0, 1 + 5, DW_LNE_set_discriminator }, 3);
}

void narrow_discriminators(Dwarf *dwarf)
{
	Elf_Data *data = elf_getdata(find_section(dwarf_getelf(dwarf), ".debug_line"), NULL);
	struct cursor section;

	if (!data || !data->d_buf || !may_have_wide_one(data))
		return;
	section = (struct cursor){ data->d_buf, (u8 *)data->d_buf + data->d_size };
	while (section.at < section.end) {
		u64 length = get_fixed(&section, sizeof(u32));
		bool is_long = length == UINT32_MAX;

		narrow_unit(take(&section, is_long ? get_fixed(&section, sizeof(u64)) : length),
			    is_long ? sizeof(u64) : sizeof(u32));
	}
}
