// SPDX-License-Identifier: GPL-2.0
#include "decode/image/unwind_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "decode/base/a64.h"

/* Code that has no entry counts as a function if it is smaller than this, as _init() or a veneer is. */
#define MAX_UNLISTED_SIZE 256

struct table {
	const u8 *ident;
	Elf_Data *data;
	u64 address;
	bool is_eh_frame;
};

/* The size of a pointer in that encoding, or 0 for the ones that no linker writes. */
static size_t encoded_size(const struct table *table, u8 encoding)
{
	switch (encoding & 7) {
	case DW_EH_PE_absptr:
		return table->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

static u64 read_encoded(const u8 *at, size_t size, u8 encoding)
{
	if (size == 8)
		return load64(at);
	return encoding & DW_EH_PE_signed ? (u64)(int32_t)load32(at) : load32(at);
}

/*
 * Each letter of the augmentation after the "z" has its data in turn. That of "R" is the encoding
 * of a function's address, and that of "L" the encoding of its exception table's.
 */
static u8 find_encoding(const struct table *table, Dwarf_Off offset, char letter)
{
	Dwarf_CFI_Entry entry;
	size_t used = 0;

	if (dwarf_next_cfi(table->ident, table->data, table->is_eh_frame, offset, &offset,
			   &entry) ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	for (const char *c = entry.cie.augmentation; *c && used < entry.cie.augmentation_data_size;
	     c++) {
		u8 byte = entry.cie.augmentation_data[used];

		if (*c == letter)
			return byte;
		used += *c == 'P' ? 1 + encoded_size(table, byte) : *c == 'L' || *c == 'R';
	}
	return letter == 'R' ? DW_EH_PE_absptr : DW_EH_PE_omit;
}

/* Returns 0 for a null pointer, and for one that reaches beyond @end. */
static u64 read_pointer(const struct table *table, const u8 *at, const u8 *end, u8 encoding)
{
	size_t size = encoded_size(table, encoding);
	u64 value = size && at < end && size <= (size_t)(end - at) ?
			    read_encoded(at, size, encoding) :
			    0;

	if (value && (encoding & 0x70) == DW_EH_PE_pcrel)
		value += table->address + (at - (const u8 *)table->data->d_buf);
	return value;
}

static void add_entry(GArray *functions, const struct table *table, const Dwarf_FDE *entry)
{
	u8 encoding = find_encoding(table, entry->CIE_pointer, 'R');
	size_t size = encoded_size(table, encoding);
	struct unwind_entry function;

	if (!size || (size_t)(entry->end - entry->start) < 2 * size)
		return;
	function.start = read_pointer(table, entry->start, entry->end, encoding) & ~1ULL;
	/* The augmentation's length comes first, in one byte. */
	function.exception_table = read_pointer(table, entry->start + 2 * size + 1, entry->end,
						find_encoding(table, entry->CIE_pointer, 'L'));
	function.end = function.start + read_encoded(entry->start + size, size, 0);
	if (function.end > function.start)
		g_array_append_val(functions, function);
}

static void add_frames(GArray *functions, Elf *elf, const char *name)
{
	Elf_Scn *section = find_section(elf, name);
	struct table table = {
		.ident = (const u8 *)elf_getident(elf, NULL),
		.data = elf_rawdata(section, NULL),
		.is_eh_frame = g_str_equal(name, ".eh_frame"),
	};
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;
	Dwarf_Off at = 0;

	if (!table.data || !gelf_getshdr(section, &header) || header.sh_flags & SHF_COMPRESSED)
		return;
	table.address = header.sh_addr;
	while (!dwarf_next_cfi(table.ident, table.data, table.is_eh_frame, at, &at, &entry))
		if (!dwarf_cfi_cie_p(&entry))
			add_entry(functions, &table, &entry.fde);
}

GArray *read_unwind_entries(Elf *elf)
{
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct unwind_entry));

	add_frames(functions, elf, ".eh_frame");
	add_frames(functions, elf, ".debug_frame");
	g_array_sort(functions, compare_u64);
	return functions;
}

struct splitting {
	struct symbols *unnamed, *named;
	const char *binary;
	const u8 *code; /* of the section */
	struct extent section;
};

static bool is_padding_at(const struct splitting *s, u64 address, u64 end)
{
	u32 word = end - address < 4 ? 0 : load32(s->code + (address - s->section.start));

	return !word || word == A64_NOP;
}

/* Each part of the addresses that has no name is a function. */
static void add_parts(const struct splitting *s, u64 start, u64 end, bool listed)
{
	while (start < end) {
		struct extent hole = symbols_hole(s->named, start);

		start = hole.end = MIN(hole.end, end);
		while (!listed && hole.start < hole.end && is_padding_at(s, hole.start, hole.end))
			hole.start += 4;
		if (hole.start < hole.end && (listed || hole.end - hole.start < MAX_UNLISTED_SIZE))
			symbols_add_unnamed(s->unnamed, s->binary, hole.start, hole.end);
	}
}

static void split_section(const struct splitting *s, const GArray *functions)
{
	const struct unwind_entry *all = (const void *)functions->data;
	size_t i = count_while(n, functions->len, all[n].start < s->section.start);
	u64 done = s->section.start;

	for (; i < functions->len && all[i].end <= s->section.end; i++) {
		if (all[i].start < done)
			continue;
		add_parts(s, done, all[i].start, false);
		add_parts(s, all[i].start, all[i].end, true);
		done = all[i].end;
	}
	add_parts(s, done, s->section.end, false);
}

void add_unnamed_functions(struct symbols *unnamed, struct symbols *named, Elf *elf,
			   const char *binary)
{
	g_autoptr(GArray) functions = read_unwind_entries(elf);
	struct splitting s = { .unnamed = unnamed, .named = named, .binary = binary };

	for (Elf_Scn *section = NULL; functions->len && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		data = elf_rawdata(section, NULL);
		if (!data || !data->d_buf || data->d_size > UINT64_MAX - 4 - header.sh_addr)
			continue;
		s.code = data->d_buf;
		s.section = (struct extent){ header.sh_addr, header.sh_addr + data->d_size };
		split_section(&s, functions);
	}
}
