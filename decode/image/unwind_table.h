/* SPDX-License-Identifier: GPL-2.0 */
/* Where a stripped file's functions are. Its unwind tables have an entry for each. */
#ifndef TRBE_IMAGE_UNWIND_TABLE_H
#define TRBE_IMAGE_UNWIND_TABLE_H

#include "decode/image/symbol_table.h"

/* An array of struct unwind_entry, by address. */
GArray *read_unwind_entries(Elf *elf);

/* Adds to @unnamed the functions of @elf that @named, a finished table, lacks. */
void add_unnamed_functions(struct symbols *unnamed, struct symbols *named, Elf *elf,
			   const char *binary);

#endif
