// SPDX-License-Identifier: GPL-2.0
#include "decode/image/scope_table.h"

#include <dwarf.h>

/* Entries that are nested more deeply are passed over. */
#define MAX_NESTING 512

/* elfutils has no name for it. */
#define AT_GNU_DISCRIMINATOR 0x2136

struct piece {
	u64 start, end;
	const struct scope *scope;
};

struct reading {
	struct scope_table *table;
	struct dwarf_names *names;
	GArray *pieces; /* those of a scope come after its parent's */
};

void dwarf_names_init(struct dwarf_names *names)
{
	names->strings = g_string_chunk_new(4096);
	names->functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
}

void dwarf_names_clear(struct dwarf_names *names)
{
	g_hash_table_unref(names->functions);
	g_string_chunk_free(names->strings);
}

static const char *text_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static unsigned int number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number);
	return number;
}

const char *dwarf_names_path(struct dwarf_names *names, Dwarf_Die *unit, const char *file)
{
	const char *folder = text_of(unit, DW_AT_comp_dir);
	g_autofree char *path = NULL;

	if (folder && g_path_is_absolute(folder) && !g_path_is_absolute(file))
		path = g_build_filename(folder, file, NULL);
	return g_string_chunk_insert_const(names->strings, path ?: file);
}

/* A file's number is one of the unit that has the attribute, which need not be the entry's own. */
static const char *file_of(struct dwarf_names *names, Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;
	const char *file;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	file = dwarf_filesrc(files, number, NULL, NULL);
	return file ? dwarf_names_path(names, &unit, file) : NULL;
}

static const struct trbe_symbol *function_of(struct dwarf_names *names, Dwarf_Die *entry)
{
	const char *name = text_of(entry, DW_AT_linkage_name)		   ?:
				   text_of(entry, DW_AT_MIPS_linkage_name) ?:
				   text_of(entry, DW_AT_name)		   ?:
									     "[unknown]";
	struct trbe_symbol *symbol = g_hash_table_lookup(names->functions, name);

	if (!symbol) {
		symbol = g_new0(struct trbe_symbol, 1);
		symbol->inlined = true;
		name_symbol(symbol, name, "", names->strings);
		g_hash_table_insert(names->functions, (void *)name, symbol);
	}
	return symbol;
}

static void describe(struct scope *scope, Dwarf_Die *entry, struct dwarf_names *names)
{
	scope->public.function = function_of(names, entry);
	scope->declaration.file = file_of(names, entry, DW_AT_decl_file);
	scope->declaration.line = number_of(entry, DW_AT_decl_line);
	if (!scope->parent)
		return;
	scope->call = (struct trbe_source){ file_of(names, entry, DW_AT_call_file),
					    number_of(entry, DW_AT_call_line),
					    number_of(entry, AT_GNU_DISCRIMINATOR) };
	scope->public.call = scope->call.file && scope->call.line ? &scope->call : NULL;
	scope->public.outer = scope->parent->parent ? &scope->parent->public : NULL;
}

/* Returns NULL if it has no code. The linker moves the code that it discards to address 0. */
static const struct scope *add_scope(struct reading *reading, Dwarf_Die *entry,
				     const struct scope *parent)
{
	struct scope *scope = NULL;
	struct piece piece;
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(entry, next, &base, &piece.start, &piece.end)) > 0) {
		if (!piece.start || piece.end <= piece.start)
			continue;
		if (!scope) {
			scope = g_new(struct scope, 1);
			*scope = (struct scope){ .parent = parent, .entry = piece.start };
			describe(scope, entry, reading->names);
			g_ptr_array_add(reading->table->scopes, scope);
		}
		piece.scope = scope;
		g_array_append_val(reading->pieces, piece);
	}
	return scope;
}

/* A local class, and so a lambda, has its functions inside the entry of the one that declares it. */
static void add_children(struct reading *reading, Dwarf_Die *entry, const struct scope *scope,
			 unsigned int depth)
{
	Dwarf_Die child;

	if (depth == MAX_NESTING || dwarf_child(entry, &child))
		return;
	do {
		const struct scope *inner = scope;
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_subprogram)
			inner = add_scope(reading, &child, NULL);
		else if (tag == DW_TAG_inlined_subroutine && scope)
			inner = add_scope(reading, &child, scope) ?: scope;
		add_children(reading, &child, inner, depth + 1);
	} while (!dwarf_siblingof(&child, &child));
}

static size_t bounds_up_to(const struct scope_table *table, u64 address)
{
	return count_while(i, table->bounds->len, g_array_index(table->bounds, u64, i) <= address);
}

struct scope_table *scope_table_new(Dwarf_Die *unit, struct dwarf_names *names)
{
	g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(struct piece));
	struct scope_table *table = g_new(struct scope_table, 1);
	const struct piece *piece;

	table->scopes = g_ptr_array_new_with_free_func(g_free);
	table->bounds = g_array_new(FALSE, FALSE, sizeof(u64));
	add_children(&(struct reading){ table, names, pieces }, unit, NULL, 0);
	for_each_item(piece, pieces) {
		g_array_append_vals(table->bounds, &piece->start, 1);
		g_array_append_vals(table->bounds, &piece->end, 1);
	}
	g_array_sort(table->bounds, compare_u64);

	table->innermost = g_new0(const struct scope *, table->bounds->len);
	for_each_item(piece, pieces)
		for (size_t i = bounds_up_to(table, piece->start) - 1;
		     g_array_index(table->bounds, u64, i) < piece->end; i++)
			table->innermost[i] = piece->scope;
	return table;
}

void scope_table_free(struct scope_table *table)
{
	if (!table)
		return;
	g_free((void *)table->innermost);
	g_array_unref(table->bounds);
	g_ptr_array_unref(table->scopes);
	g_free(table);
}

const struct scope *scope_table_find(const struct scope_table *table, u64 address, u64 *end)
{
	size_t count = bounds_up_to(table, address);

	if (count < table->bounds->len)
		*end = MIN(*end, g_array_index(table->bounds, u64, count));
	return count ? table->innermost[count - 1] : NULL;
}
