/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines and scopes by address. Add to the table, finish it, and then search it from any thread. */
#ifndef TRBE_IMAGE_LINE_TABLE_H
#define TRBE_IMAGE_LINE_TABLE_H

#include "decode/image/scope_table.h"

struct lines;

struct lines *lines_new(void);
void lines_free(struct lines *lines);

/* The code from @start has this line, up to @end or the next start. @file must outlive it. */
void lines_add(struct lines *lines, u64 start, u64 end, const char *file, unsigned int line);

/*
 * Adds the lines in the DWARF of @file. Call it at most once. @supplement, if not NULL, has what dwz
 * moved out of it.
 */
void lines_add_dwarf(struct lines *lines, const struct found_file *file,
		     const struct found_file *supplement);

/*
 * The kernel places a module's sections in its own way. So after its DWARF, give each function of the
 * loaded module; it is matched to the one of that name in the file, if there is just one.
 */
void lines_place_function(struct lines *lines, const struct trbe_symbol *symbol);

void lines_finish(struct lines *lines);

bool lines_are_empty(const struct lines *lines);

/* The result lives as long as the table, and is NULL if the address has no line. */
const struct trbe_source *lines_find(struct lines *lines, u64 address);

/* As scope_table_find(). */
const struct scope *lines_find_scope(struct lines *lines, u64 address, u64 *end);

/* Shows all that the DWARF has. The callbacks may search the table, but no other thread may. */
struct line_visitor {
	void (*row)(void *context, u64 start, u64 end, const struct trbe_source *source);
	void (*function)(void *context, const struct scope *scope, u64 entry);
};

void lines_visit(struct lines *lines, const struct line_visitor *visitor, void *context);

#endif
