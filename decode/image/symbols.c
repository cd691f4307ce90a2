// SPDX-License-Identifier: GPL-2.0
#include "decode/image/symbols.h"

#include "decode/image/dwarf_session.h"
#include "decode/image/kept.h"
#include "decode/image/kernel.h"
#include "decode/image/module_file.h"
#include "decode/image/perf_map.h"
#include "decode/image/unwind_table.h"

/* MiniDebugInfo is a compressed ELF file with the symbols that the dynamic ones leave out. */
static void add_mini_debug_info(struct symbols *symbols, const struct found_file *file)
{
	Dwfl *session;
	Dwfl_Module *module = dwarf_session_open(file, &session);

	for (int i = 1; i < dwfl_module_getsymtab(module); i++) {
		GElf_Addr address;
		GElf_Sym sym;
		Elf *elf;
		const char *name =
			dwfl_module_getsym_info(module, i, &sym, &address, NULL, &elf, NULL);

		if (name && find_section(elf, ".symtab"))
			symbols_add_elf_symbol(symbols, elf, &sym, symbols_keep_name(symbols, name),
					       0, false);
	}
	dwfl_end(session);
}

static void add_file_symbols(struct symbols *symbols, struct trbe_image *image)
{
	bool stripped = !find_section(image->elf, ".symtab");
	const struct found_file *debug = stripped ? image_debug_file(image) : NULL;

	symbols_add_elf(symbols, image->elf);
	if (debug)
		symbols_add_elf(symbols, debug->elf);
	else if (stripped && find_section(image->elf, ".gnu_debugdata"))
		add_mini_debug_info(symbols, &image->file);
	symbols_add_plt(symbols, image->elf);
}

static void add_kernel_symbols(struct symbols *symbols, struct trbe_image *image)
{
	if (kernel_add_symbols(image, symbols))
		return;
	if (image->kind == IMAGE_KERNEL)
		symbols_add_elf(symbols, image->debug.elf);
	else if (image->debug.elf)
		module_add_symbols(image->debug.elf, symbols);
}

static void add_anonymous_symbols(struct symbols *symbols, const struct trbe_image *image)
{
	const GByteArray *map = kept_journal(image->source->kept, image->pid, PERF_MAP_ADDRESS);

	if (map)
		symbols_add_perf_map(symbols, map);
}

/* The code of a jitdump comes with its table filled. */
static struct symbols *symbols_of(struct trbe_image *image)
{
	if (g_once_init_enter(&image->symbols_loaded)) {
		struct symbols *symbols = image->symbols ?: symbols_new();

		if (image_load(image) && image->elf)
			add_file_symbols(symbols, image);
		else if (image->bytes && is_kernel_image(image))
			add_kernel_symbols(symbols, image);
		else if (image->pid)
			add_anonymous_symbols(symbols, image);
		symbols_finish(symbols);
		if (image->elf && symbols_have_labels(symbols)) {
			g_autoptr(GArray) functions = read_unwind_entries(image->elf);

			symbols_end_labels(symbols, functions);
		}
		image->symbols = symbols;
		g_once_init_leave(&image->symbols_loaded, 1);
	}
	return image->symbols;
}

static struct symbols *unnamed_of(struct trbe_image *image)
{
	if (g_once_init_enter(&image->unnamed)) {
		struct symbols *unnamed = symbols_new();

		if (image->elf)
			add_unnamed_functions(unnamed, image->symbols, image->elf, image->name);
		symbols_finish(unnamed);
		g_once_init_leave(&image->unnamed, unnamed);
	}
	return image->unnamed;
}

const struct trbe_symbol *symbol_from(struct trbe_image *image, u64 address)
{
	const struct trbe_symbol *named = symbols_find(symbols_of(image), address), *unnamed;

	if (named && named->start <= address)
		return named;
	unnamed = symbols_find(unnamed_of(image), address);
	return unnamed && (!named || unnamed->start < named->start) ? unnamed : named;
}

const struct trbe_symbol *symbol_at(struct trbe_image *image, u64 address)
{
	const struct trbe_symbol *symbol = image ? symbol_from(image, address) : NULL;

	return symbol && symbol->start <= address ? symbol : NULL;
}

const struct trbe_symbol *trbe_symbol_at(const struct trbe_location *location)
{
	return symbol_at(location->image, location->image_address);
}
