/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of one compilation unit and their inlined copies, by address, from DWARF. */
#ifndef TRBE_IMAGE_SCOPE_TABLE_H
#define TRBE_IMAGE_SCOPE_TABLE_H

#include <elfutils/libdw.h>

#include "decode/image/symbol_table.h"

/* A function's own code, or one inlined copy of a function. */
struct scope {
	struct trbe_inline public;
	const struct scope *parent; /* NULL unless it is inlined */
	struct trbe_source declaration, call;
	u64 entry; /* of one that is not inlined */
};

/* What the units of one file share, so that a function or a path is the same object in all. */
struct dwarf_names {
	GStringChunk *strings;
	GHashTable *functions; /* struct trbe_symbol, by linkage name */
};

void dwarf_names_init(struct dwarf_names *names);
void dwarf_names_clear(struct dwarf_names *names);

/* The whole path of a file that @unit names. Equal paths are the same string. */
const char *dwarf_names_path(struct dwarf_names *names, Dwarf_Die *unit, const char *file);

struct scope_table {
	GPtrArray *scopes;		/* each after its parent */
	GArray *bounds;			/* the addresses at which any starts or ends, ascending */
	const struct scope **innermost; /* from each bound to the next; or NULL */
};

struct scope_table *scope_table_new(Dwarf_Die *unit, struct dwarf_names *names);
void scope_table_free(struct scope_table *table);

/* The innermost scope at @address, or NULL. Lowers @end to where the answer may change. */
const struct scope *scope_table_find(const struct scope_table *table, u64 address, u64 *end);

#endif
