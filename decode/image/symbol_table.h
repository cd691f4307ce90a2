/* SPDX-License-Identifier: GPL-2.0 */
/* A table of functions by address. Add to it, finish it, and then search it from any thread. */
#ifndef TRBE_IMAGE_SYMBOL_TABLE_H
#define TRBE_IMAGE_SYMBOL_TABLE_H

#include "decode/base/elf_file.h"

struct symbols;

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);

/* @name must outlive the table. If the size is unknown, @end may lie beyond the next function. */
void symbols_add(struct symbols *symbols, const char *name, u64 start, u64 end, bool global);

/* Adds the functions and the code labels of @elf, which must outlive the table. */
void symbols_add_elf(struct symbols *symbols, Elf *elf);

/* Adds "NAME@plt" for each PLT entry. Call it last, since it names some after other symbols. */
void symbols_add_plt(struct symbols *symbols, Elf *elf);

/* Sorts the table, drops aliases and the labels inside a function, and ends each at the next. */
void symbols_finish(struct symbols *symbols);

/* The first function that ends after @address, which it need not hold; or NULL. */
const struct trbe_symbol *symbols_find(struct symbols *symbols, u64 address);

#endif
