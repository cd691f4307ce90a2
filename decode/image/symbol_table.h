/* SPDX-License-Identifier: GPL-2.0 */
/* A table of functions by address. Add to it, finish it, and then search it from any thread. */
#ifndef TRBE_IMAGE_SYMBOL_TABLE_H
#define TRBE_IMAGE_SYMBOL_TABLE_H

#include "decode/base/elf_file.h"

struct extent {
	u64 start, end;
};

/* A function as the unwind tables have it. */
struct unwind_entry {
	u64 start, end;
	u64 exception_table; /* the address of its language-specific data, or 0 */
};

struct symbols;

struct symbols *symbols_new(void);
void symbols_free(struct symbols *symbols);

/* @name must outlive the table. If the size is unknown, @end may lie beyond the next function. */
void symbols_add(struct symbols *symbols, const char *name, u64 start, u64 end, bool global);

/* A function that is known only by its place in the file @binary, whose name must outlive the table. */
void symbols_add_unnamed(struct symbols *symbols, const char *binary, u64 start, u64 end);

/* A copy that lives as long as the table. */
const char *symbols_keep_name(struct symbols *symbols, const char *name);

/* Adds @sym, if it is in code, at its address plus @shift. An @obsolete name is a last resort. */
void symbols_add_elf_symbol(struct symbols *symbols, Elf *elf, const GElf_Sym *sym,
			    const char *name, u64 shift, bool obsolete);

/* Adds the functions and the code labels of @elf, which must outlive the table. */
void symbols_add_elf(struct symbols *symbols, Elf *elf);

/* Adds "NAME@plt" for each PLT entry. Call it last, since it names some after other symbols. */
void symbols_add_plt(struct symbols *symbols, Elf *elf);

/* Sorts the table, drops aliases and the labels inside a function, and ends each at the next. */
void symbols_finish(struct symbols *symbols);

/*
 * A symbol without a size reaches to the next, and in a stripped file that may be many functions
 * away. This ends each where the next of @functions starts, a sorted array of struct unwind_entry.
 */
bool symbols_have_labels(const struct symbols *symbols);
void symbols_end_labels(struct symbols *symbols, const GArray *functions);

/* The first function that ends after @address, which it need not hold; or NULL. */
const struct trbe_symbol *symbols_find(struct symbols *symbols, u64 address);

/* The first addresses, from @address on, that lie in no function. */
struct extent symbols_hole(struct symbols *symbols, u64 address);

/* Fills in the names, each with @ending. Those that are not @raw_name itself are kept in @names. */
void name_symbol(struct trbe_symbol *symbol, const char *raw_name, const char *ending,
		 GStringChunk *names);

#endif
