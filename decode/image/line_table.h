/* SPDX-License-Identifier: GPL-2.0 */
/* A table of source lines by address. Add to it, finish it, and then search it. */
#ifndef TRBE_IMAGE_LINE_TABLE_H
#define TRBE_IMAGE_LINE_TABLE_H

#include "decode/base/elf_file.h"

struct lines;

struct lines *lines_new(void);
void lines_free(struct lines *lines);

/* The code from @start has this line, up to @end or the next start. @file must outlive it. */
void lines_add(struct lines *lines, u64 start, u64 end, const char *file, unsigned int line);

/* Adds the lines in the DWARF of @file. Call it at most once. */
void lines_add_dwarf(struct lines *lines, const struct found_file *file, bool is_module);

void lines_finish(struct lines *lines);

/*
 * Translates @address, which lies in @symbol of a loaded kernel module, to the address that the
 * module's DWARF uses. Returns TRBE_NO_ADDRESS unless just one function there has that name.
 */
u64 lines_address_in_module(const struct lines *lines, const struct trbe_symbol *symbol,
			    u64 address);

/* The result lives as long as the table, and is NULL if the address has no line. */
const struct trbe_source *lines_find(struct lines *lines, u64 address);

#endif
