// SPDX-License-Identifier: GPL-2.0
#include "decode/image/line_table.h"

#include <dwarf.h>

#include "decode/image/discriminators.h"
#include "decode/image/dwarf_session.h"

struct compilation {
	Dwarf_Die unit;
	Dwarf_Die entries;	    /* the unit itself, or its twin in a .dwo file */
	struct scope_table *scopes; /* or NULL until they are needed */
};

/* Addresses that have one line, or whose lines are in one compilation unit. */
struct stretch {
	u64 start, end;
	struct trbe_source source;
	struct compilation *compilation;
};

/* A function of a module, by the addresses of the loaded module and of its DWARF. */
struct placement {
	u64 loaded, linked, size;
};

struct answer {
	u64 address;
	struct trbe_source source;
};

struct lines {
	GArray *stretches;
	GPtrArray *compilations;
	Dwfl *session;
	Dwarf *supplement;
	GHashTable *functions; /* of a module: struct placement by name, or NULL for several */
	GArray *by_loaded, *by_linked; /* of struct placement; NULL unless it is a module */

	GMutex lock; /* libdw reads on demand */
	GHashTable *answers;
	struct dwarf_names names;
};

static void free_compilation(void *compilation)
{
	scope_table_free(((struct compilation *)compilation)->scopes);
	g_free(compilation);
}

struct lines *lines_new(void)
{
	struct lines *lines = g_new0(struct lines, 1);

	lines->stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
	lines->compilations = g_ptr_array_new_with_free_func(free_compilation);
	lines->answers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	lines->functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	dwarf_names_init(&lines->names);
	g_mutex_init(&lines->lock);
	return lines;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	g_mutex_clear(&lines->lock);
	dwarf_names_clear(&lines->names);
	g_clear_pointer(&lines->by_loaded, g_array_unref);
	g_clear_pointer(&lines->by_linked, g_array_unref);
	g_hash_table_unref(lines->functions);
	dwfl_end(lines->session);
	dwarf_end(lines->supplement);
	g_hash_table_unref(lines->answers);
	g_ptr_array_unref(lines->compilations);
	g_array_unref(lines->stretches);
	g_free(lines);
}

void lines_add(struct lines *lines, u64 start, u64 end, const char *file, unsigned int line)
{
	struct stretch stretch = { .start = start, .end = end, .source = { file, line, 0 } };

	g_array_append_val(lines->stretches, stretch);
}

/* Clang writes no .debug_aranges, which is all that libdw searches by itself. */
static void add_units(struct lines *lines, Dwarf *dwarf)
{
	struct compilation found = { 0 };
	Dwarf_CU *unit = NULL;
	u8 type;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, &found.unit, &found.entries)) {
		struct stretch stretch = { 0 };
		Dwarf_Addr base;
		ptrdiff_t next = 0;

		if (type != DW_UT_skeleton || !found.entries.addr)
			found.entries = found.unit;
		/* The linker moves the code that it discards to address 0. */
		while ((next = dwarf_ranges(&found.unit, next, &base, &stretch.start,
					    &stretch.end)) > 0) {
			if (!stretch.start || stretch.end <= stretch.start)
				continue;
			if (!stretch.compilation) {
				stretch.compilation = g_memdup2(&found, sizeof(found));
				g_ptr_array_add(lines->compilations, stretch.compilation);
			}
			g_array_append_val(lines->stretches, stretch);
		}
	}
}

static void add_functions(struct lines *lines, Dwfl_Module *module, Dwarf_Addr bias)
{
	lines->by_loaded = g_array_new(FALSE, FALSE, sizeof(struct placement));
	for (int i = 0; i < dwfl_module_getsymtab(module); i++) {
		struct placement placement = { 0 };
		GElf_Sym sym;
		const char *name = dwfl_module_getsym_info(module, i, &sym, &placement.linked, NULL,
							   NULL, NULL);

		if (!name || GELF_ST_TYPE(sym.st_info) != STT_FUNC)
			continue;
		placement.linked -= bias;
		placement.size = sym.st_size;
		g_hash_table_insert(lines->functions, (void *)name,
				    g_hash_table_contains(lines->functions, name) ?
					    NULL :
					    g_memdup2(&placement, sizeof(placement)));
	}
}

void lines_add_dwarf(struct lines *lines, const struct found_file *file,
		     const struct found_file *supplement)
{
	Dwfl_Module *module = dwarf_session_open(file, &lines->session);
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);

	if (!dwarf)
		return;
	narrow_discriminators(dwarf);
	if (supplement)
		lines->supplement = dwarf_begin_elf(supplement->elf, DWARF_C_READ, NULL);
	if (lines->supplement)
		dwarf_setalt(dwarf, lines->supplement);
	add_units(lines, dwarf);
	if (is_relocatable(file->elf))
		add_functions(lines, module, bias);
}

void lines_place_function(struct lines *lines, const struct trbe_symbol *symbol)
{
	struct placement *placement = g_hash_table_lookup(lines->functions, symbol->linkage_name);

	if (!placement)
		return;
	placement->loaded = symbol->start;
	placement->size = placement->size ?: symbol->end - symbol->start;
	g_array_append_vals(lines->by_loaded, placement, 1);
}

static int compare_linked(const void *a, const void *b)
{
	return compare(((const struct placement *)a)->linked,
		       ((const struct placement *)b)->linked);
}

void lines_finish(struct lines *lines)
{
	g_array_sort(lines->stretches, compare_u64);
	if (!lines->by_loaded)
		return;
	lines->by_linked = g_array_copy(lines->by_loaded);
	g_array_sort(lines->by_linked, compare_linked);
}

bool lines_are_empty(const struct lines *lines)
{
	return !lines->stretches->len;
}

/* These two return TRBE_NO_ADDRESS outside the functions of a module. */

static u64 linked_address(const struct lines *lines, u64 address)
{
	const struct placement *all = lines->by_loaded ? (void *)lines->by_loaded->data : NULL;
	size_t count = all ? count_while(i, lines->by_loaded->len, all[i].loaded <= address) : 0;

	if (count && address - all[count - 1].loaded < all[count - 1].size)
		return address - all[count - 1].loaded + all[count - 1].linked;
	return lines->by_loaded ? TRBE_NO_ADDRESS : address;
}

static u64 loaded_address(const struct lines *lines, u64 address)
{
	const struct placement *all = lines->by_linked ? (void *)lines->by_linked->data : NULL;
	size_t count = all ? count_while(i, lines->by_linked->len, all[i].linked <= address) : 0;

	if (count && address - all[count - 1].linked < all[count - 1].size)
		return address - all[count - 1].linked + all[count - 1].loaded;
	return lines->by_linked ? TRBE_NO_ADDRESS : address;
}

/* The stretch that holds @address, or NULL. Lowers @end to where the answer may change. */
static const struct stretch *stretch_at(const struct lines *lines, u64 address, u64 *end)
{
	const struct stretch *all = (void *)lines->stretches->data;
	size_t count = count_while(i, lines->stretches->len, all[i].start <= address);

	if (count < lines->stretches->len)
		*end = MIN(*end, all[count].start);
	return count && address < all[count - 1].end ? &all[count - 1] : NULL;
}

static struct trbe_source source_of_row(struct lines *lines, Dwarf_Die *unit, Dwarf_Line *row)
{
	const char *file = dwarf_linesrc(row, NULL, NULL);
	struct trbe_source source = { 0 };
	int line;

	if (!file || dwarf_lineno(row, &line) || line <= 0)
		return source;
	source.file = dwarf_names_path(&lines->names, unit, file);
	source.line = line;
	dwarf_linediscriminator(row, &source.discriminator);
	return source;
}

static struct trbe_source look_up(struct lines *lines, u64 address)
{
	const struct stretch *stretch = stretch_at(lines, address, &(u64){ 0 });
	Dwarf_Die *unit = stretch && stretch->compilation ? &stretch->compilation->unit : NULL;

	if (unit)
		return source_of_row(lines, unit, dwarf_getsrc_die(unit, address));
	return stretch ? stretch->source : (struct trbe_source){ 0 };
}

const struct trbe_source *lines_find(struct lines *lines, u64 address)
{
	struct answer *answer;

	if (lines_are_empty(lines))
		return NULL;

	g_mutex_lock(&lines->lock);
	answer = g_hash_table_lookup(lines->answers, &address);
	if (!answer) {
		answer = g_new(struct answer, 1);
		*answer =
			(struct answer){ address, look_up(lines, linked_address(lines, address)) };
		g_hash_table_add(lines->answers, answer);
	}
	g_mutex_unlock(&lines->lock);
	return answer->source.file ? &answer->source : NULL;
}

static const struct scope_table *scopes_of(struct lines *lines, struct compilation *compilation)
{
	g_mutex_lock(&lines->lock);
	if (!compilation->scopes)
		compilation->scopes = scope_table_new(&compilation->entries, &lines->names);
	g_mutex_unlock(&lines->lock);
	return compilation->scopes;
}

const struct scope *lines_find_scope(struct lines *lines, u64 address, u64 *end)
{
	u64 linked = linked_address(lines, address), limit = UINT64_MAX;
	const struct stretch *stretch = stretch_at(lines, linked, &limit);
	const struct scope *scope = NULL;

	if (stretch && stretch->compilation)
		scope = scope_table_find(scopes_of(lines, stretch->compilation), linked, &limit);
	if (limit > linked && limit - linked < *end - address)
		*end = address + (limit - linked);
	return scope;
}

/* Rows at one address are views of it, and the code has the line of the last. */
static void visit_rows(struct lines *lines, struct compilation *compilation,
		       const struct line_visitor *visitor, void *context)
{
	Dwarf_Lines *rows;
	size_t count;

	if (dwarf_getsrclines(&compilation->unit, &rows, &count))
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		const struct stretch *stretch;
		struct trbe_source source;
		Dwarf_Addr start, end;
		bool ends_sequence;
		u64 loaded;

		if (dwarf_lineendsequence(row, &ends_sequence) || ends_sequence ||
		    dwarf_lineaddr(row, &start) ||
		    dwarf_lineaddr(dwarf_onesrcline(rows, i + 1), &end))
			continue;
		stretch = stretch_at(lines, start, &end);
		loaded = loaded_address(lines, start);
		if (end <= start || !stretch || stretch->compilation != compilation ||
		    loaded == TRBE_NO_ADDRESS)
			continue;
		source = source_of_row(lines, &compilation->unit, row);
		if (source.file)
			visitor->row(context, loaded, loaded + (MIN(end, stretch->end) - start),
				     &source);
	}
}

void lines_visit(struct lines *lines, const struct line_visitor *visitor, void *context)
{
	for (guint i = 0; i < lines->compilations->len; i++) {
		struct compilation *compilation = lines->compilations->pdata[i];
		const GPtrArray *scopes = scopes_of(lines, compilation)->scopes;

		for (guint n = 0; n < scopes->len; n++) {
			const struct scope *scope = scopes->pdata[n];
			u64 entry = loaded_address(lines, scope->entry);

			if (!scope->parent && entry != TRBE_NO_ADDRESS)
				visitor->function(context, scope, entry);
		}
		visit_rows(lines, compilation, visitor, context);
	}
}
