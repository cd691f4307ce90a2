// SPDX-License-Identifier: GPL-2.0
#include "decode/image/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "decode/image/load.h"

struct cfi {
	struct trbe_image *image;
	Dwarf_CFI *eh_frame; /* or NULL */
	bool debug_opened;
	Dwarf *debug;	  /* or NULL */
	GHashTable *rows; /* by address; NULL where there is none */
};

struct cfi *cfi_new(struct trbe_image *image)
{
	struct cfi *table = g_new0(struct cfi, 1);

	table->image = image;
	table->eh_frame = dwarf_getcfi_elf(image->elf);
	table->rows = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
	return table;
}

void cfi_free(struct cfi *table)
{
	dwarf_cfi_end(table->eh_frame);
	dwarf_end(table->debug);
	g_hash_table_unref(table->rows);
	g_free(table);
}

static Dwarf_CFI *debug_frame(struct cfi *table)
{
	const struct found_file *file = table->debug_opened ? NULL : dwarf_file(table->image);

	table->debug_opened = true;
	if (file && find_section(file->elf, ".debug_frame"))
		table->debug = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return table->debug ? dwarf_getcfi(table->debug) : NULL;
}

/*
 * libdw calls a register undefined if the table says nothing of it. Debuggers take it to be
 * unchanged, which is what compilers mean.
 */
static struct unwind_rule read_rule(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return (struct unwind_rule){ UNWIND_LOST, 0 };
	if (!count)
		return (struct unwind_rule){ UNWIND_IN_REGISTER, number };
	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < A64_SP)
		return (struct unwind_rule){ UNWIND_IN_REGISTER, ops[0].number };
	if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa)
		return (struct unwind_rule){ UNWIND_IN_MEMORY, 0 };
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
		return (struct unwind_rule){ UNWIND_IN_MEMORY, (int)ops[1].number };
	return (struct unwind_rule){ UNWIND_LOST, 0 };
}

static struct unwind_row *read_row(Dwarf_CFI *cfi, u64 address)
{
	g_autofree Dwarf_Frame *frame = NULL;
	struct unwind_row *row;
	Dwarf_Op *cfa;
	size_t count;
	int link;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) ||
	    dwarf_frame_cfa(frame, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx ||
	    cfa->number > A64_SP)
		return NULL;
	link = dwarf_frame_info(frame, NULL, NULL, NULL);
	if (link < 0 || link >= A64_SP)
		return NULL;

	row = g_new(struct unwind_row, 1);
	row->cfa_register = cfa->number;
	row->cfa_offset = cfa->number2;
	for (int i = 0; i < A64_SP; i++)
		row->registers[i] = read_rule(frame, i);
	row->return_address = row->registers[link];
	return row;
}

const struct unwind_row *cfi_find(struct cfi *table, u64 address)
{
	void *row;

	if (!g_hash_table_lookup_extended(table->rows, &address, NULL, &row)) {
		row = read_row(table->eh_frame, address) ?: read_row(debug_frame(table), address);
		g_hash_table_insert(table->rows, g_memdup2(&address, sizeof(address)), row);
	}
	return row;
}
