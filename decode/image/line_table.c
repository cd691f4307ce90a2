// SPDX-License-Identifier: GPL-2.0
#include "decode/image/line_table.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/file.h"

/* Addresses that have one line, or whose lines are in one compilation unit. */
struct stretch {
	u64 start, end;
	struct trbe_source source;
	Dwarf_Die unit;
};

struct answer {
	u64 address;
	struct trbe_source source;
};

struct lines {
	GArray *stretches;
	GHashTable *answers;
	GStringChunk *paths;
	Dwfl *session;
	GHashTable *functions; /* of a module: by name, the address in its DWARF, or NULL */
};

struct lines *lines_new(void)
{
	struct lines *lines = g_new0(struct lines, 1);

	lines->stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
	lines->answers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	lines->paths = g_string_chunk_new(4096);
	lines->functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	return lines;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	g_hash_table_unref(lines->functions);
	dwfl_end(lines->session);
	g_string_chunk_free(lines->paths);
	g_hash_table_unref(lines->answers);
	g_array_unref(lines->stretches);
	g_free(lines);
}

void lines_add(struct lines *lines, u64 start, u64 end, const char *file, unsigned int line)
{
	struct stretch stretch = { .start = start, .end = end, .source = { file, line } };

	g_array_append_val(lines->stretches, stretch);
}

/* Clang writes no .debug_aranges, which is all that libdw searches by itself. */
static void add_units(struct lines *lines, Dwarf *dwarf)
{
	struct stretch stretch = { 0 };
	Dwarf_CU *unit = NULL;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &stretch.unit, NULL)) {
		Dwarf_Addr base;
		ptrdiff_t next = 0;

		/* The linker moves the code that it discards to address 0. */
		while ((next = dwarf_ranges(&stretch.unit, next, &base, &stretch.start,
					    &stretch.end)) > 0)
			if (stretch.start && stretch.end > stretch.start)
				g_array_append_val(lines->stretches, stretch);
	}
}

/*
 * The kernel places a module's sections in its own way, so its code is matched to the file by
 * function name.
 */
static void add_functions(struct lines *lines, Dwfl_Module *module, Dwarf_Addr bias)
{
	for (int i = 0; i < dwfl_module_getsymtab(module); i++) {
		GElf_Addr address;
		GElf_Sym sym;
		const char *name =
			dwfl_module_getsym_info(module, i, &sym, &address, NULL, NULL, NULL);

		if (!name || GELF_ST_TYPE(sym.st_info) != STT_FUNC)
			continue;
		address -= bias;
		g_hash_table_insert(lines->functions, (void *)name,
				    g_hash_table_contains(lines->functions, name) ?
					    NULL :
					    g_memdup2(&address, sizeof(address)));
	}
}

static int no_other_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
			 const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
			 const char *file G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
			 GElf_Word crc G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
	return -1;
}

/* libdwfl reads only files, so bytes from the capture get one in memory. */
static int open_for_dwarf(const struct found_file *file)
{
	int fd =
		file->path ? open_file(file->root, file->path) : memfd_create("dwarf", MFD_CLOEXEC);

	if (fd >= 0 && !file->path &&
	    write_all(fd, g_bytes_get_data(file->bytes, NULL), g_bytes_get_size(file->bytes),
		      NULL)) {
		close(fd);
		return -1;
	}
	return fd;
}

/* libdwfl applies a module's relocations. */
void lines_add_dwarf(struct lines *lines, const struct found_file *file, bool is_module)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = no_other_file,
		.section_address = dwfl_offline_section_address,
	};
	int fd = open_for_dwarf(file);
	Dwfl_Module *module;
	Dwarf_Addr bias;
	Dwarf *dwarf;

	if (fd < 0)
		return;
	lines->session = dwfl_begin(&callbacks);
	module = dwfl_report_offline(lines->session, "", file->path ?: "", fd);
	if (!module) {
		close(fd);
		return;
	}
	dwfl_report_end(lines->session, NULL, NULL);
	dwarf = dwfl_module_getdwarf(module, &bias);
	if (dwarf)
		add_units(lines, dwarf);
	if (dwarf && is_module)
		add_functions(lines, module, bias);
}

static int compare_stretches(const void *a, const void *b)
{
	return compare(((const struct stretch *)a)->start, ((const struct stretch *)b)->start);
}

void lines_finish(struct lines *lines)
{
	g_array_sort(lines->stretches, compare_stretches);
}

u64 lines_address_in_module(const struct lines *lines, const struct trbe_symbol *symbol,
			    u64 address)
{
	const u64 *start = symbol ? g_hash_table_lookup(lines->functions, symbol->name) : NULL;

	return start ? *start + (address - symbol->start) : TRBE_NO_ADDRESS;
}

static struct trbe_source source_in_unit(struct lines *lines, Dwarf_Die *unit, u64 address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	const char *file = dwarf_linesrc(row, NULL, NULL);
	g_autofree char *path = NULL;
	Dwarf_Attribute attribute;
	const char *folder;
	int line;

	if (!file || dwarf_lineno(row, &line) || line <= 0)
		return (struct trbe_source){ 0 };
	folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	if (folder && g_path_is_absolute(folder) && !g_path_is_absolute(file)) {
		path = g_build_filename(folder, file, NULL);
		file = g_string_chunk_insert_const(lines->paths, path);
	}
	return (struct trbe_source){ file, line };
}

static struct trbe_source look_up(struct lines *lines, u64 address)
{
	struct stretch *all = (struct stretch *)lines->stretches->data;
	size_t count = count_while(i, lines->stretches->len, all[i].start <= address);

	if (!count || address >= all[count - 1].end)
		return (struct trbe_source){ 0 };
	if (all[count - 1].source.file)
		return all[count - 1].source;
	return source_in_unit(lines, &all[count - 1].unit, address);
}

const struct trbe_source *lines_find(struct lines *lines, u64 address)
{
	struct answer *answer;

	if (!lines->stretches->len)
		return NULL;

	answer = g_hash_table_lookup(lines->answers, &address);
	if (!answer) {
		answer = g_new(struct answer, 1);
		*answer = (struct answer){ address, look_up(lines, address) };
		g_hash_table_add(lines->answers, answer);
	}
	return answer->source.file ? &answer->source : NULL;
}
