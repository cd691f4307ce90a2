// SPDX-License-Identifier: GPL-2.0
#include "decode/image/symbol_table.h"

#include "decode/base/function_name.h"
#include "decode/image/plt.h"

/* The bit in .gnu.version that marks a name which only old programs can link to. */
#define VERSION_HIDDEN 0x8000

struct symbol {
	struct trbe_symbol public; /* its names are filled in on first use */
	const char *raw_name;	   /* of an unnamed function, its binary's */
	int rank;		   /* among the names of one address, the lowest is shown */
	bool sized;
	bool is_stub; /* a PLT entry for the function of that name */
	bool is_resolver;
	bool is_unnamed;
};

struct symbols {
	GArray *table;
	GStringChunk *names;
	GMutex lock;
};

struct symbols *symbols_new(void)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->table = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	symbols->names = g_string_chunk_new(4096);
	g_mutex_init(&symbols->lock);
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	g_array_unref(symbols->table);
	g_string_chunk_free(symbols->names);
	g_mutex_clear(&symbols->lock);
	g_free(symbols);
}

/*
 * Prefers a function with a size to a label, and a current name to an obsolete one. Then come fewer
 * leading underscores, a global name, and a short one.
 */
static int rank_of(const GElf_Sym *sym, const char *name, bool obsolete)
{
	const char *version = strchr(name, '@');
	int binding = GELF_ST_BIND(sym->st_info);

	obsolete |= version && version[1] != '@';
	return !sym->st_size << 21 | obsolete << 20 | (int)MIN(strspn(name, "_"), 255) << 12 |
	       (binding == STB_GLOBAL ? 0 : 1 + (binding == STB_LOCAL)) << 10 |
	       (int)MIN(strcspn(name, "@"), 511) << 1 | !!version;
}

void symbols_add(struct symbols *symbols, const char *name, u64 start, u64 end, bool global)
{
	GElf_Sym sym = { .st_info = GELF_ST_INFO(global ? STB_GLOBAL : STB_LOCAL, STT_FUNC) };
	struct symbol symbol = {
		.public = { .start = start, .end = end },
		.raw_name = name,
		.rank = rank_of(&sym, name, false),
	};

	if (end > start)
		g_array_append_val(symbols->table, symbol);
}

void symbols_add_unnamed(struct symbols *symbols, const char *binary, u64 start, u64 end)
{
	struct symbol symbol = {
		.public = { .start = start, .end = end },
		.raw_name = binary,
		.sized = true,
		.is_unnamed = true,
	};

	g_array_append_val(symbols->table, symbol);
}

const char *symbols_keep_name(struct symbols *symbols, const char *name)
{
	return g_string_chunk_insert(symbols->names, name);
}

void symbols_add_elf_symbol(struct symbols *symbols, Elf *elf, const GElf_Sym *sym,
			    const char *name, u64 shift, bool obsolete)
{
	int type = GELF_ST_TYPE(sym->st_info);
	struct symbol symbol = { .raw_name = name, .sized = sym->st_size };
	GElf_Shdr section;

	/* $x, $d, $a and $t mark what kind of bytes follow. */
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !*name ||
	    *name == '$')
		return;
	if (!gelf_getshdr(elf_getscn(elf, sym->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;

	/* Bit 0 marks T32 code. */
	symbol.public.start = (sym->st_value & ~1ULL) + shift;
	symbol.public.end = symbol.sized ? symbol.public.start + sym->st_size :
					   section.sh_addr + section.sh_size + shift;
	symbol.rank = rank_of(sym, name, obsolete);
	symbol.is_resolver = type == STT_GNU_IFUNC;
	if (symbol.public.end > symbol.public.start)
		g_array_append_val(symbols->table, symbol);
}

void symbols_add_elf(struct symbols *symbols, Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf_Data *versions = NULL;
		struct elf_symbols from;
		const char *name;
		GElf_Shdr header;
		GElf_Sym sym;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		if (header.sh_type == SHT_DYNSYM)
			versions = elf_getdata(find_section(elf, ".gnu.version"), NULL);
		from = elf_symbols_in(elf, section);
		while ((name = elf_symbols_next(&from, &sym))) {
			GElf_Versym version = 0;

			gelf_getversym(versions, from.next - 1, &version);
			symbols_add_elf_symbol(symbols, elf, &sym, name, 0,
					       version & VERSION_HIDDEN);
		}
	}
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare(a->public.start, b->public.start) ?:
		       compare(a->rank, b->rank)	 ?:
							   strcmp(a->raw_name, b->raw_name);
}

/* The entry for an IFUNC of the same file names only its resolver's address. */
void symbols_add_plt(struct symbols *symbols, Elf *elf)
{
	g_autoptr(GHashTable) resolvers = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	g_autoptr(GArray) stubs = plt_stubs(elf);
	const struct plt_stub *stub;
	struct symbol *symbol;

	for_each_item(symbol, symbols->table) {
		const struct symbol *best;

		if (!symbol->is_resolver)
			continue;
		best = g_hash_table_lookup(resolvers, &symbol->public.start);
		if (!best || compare_symbols(symbol, best) < 0)
			g_hash_table_insert(resolvers, &symbol->public.start, symbol);
	}
	for_each_item(stub, stubs) {
		const struct symbol *resolver = g_hash_table_lookup(resolvers, &stub->resolver);
		struct symbol entry = {
			.public = { .start = stub->start, .end = stub->end },
			.raw_name = stub->name	     ?:
					    resolver ? resolver->raw_name :
						       "*ABS*",
			.sized = true,
			.is_stub = true,
		};

		g_array_append_val(named, entry);
	}
	g_array_append_vals(symbols->table, named->data, named->len);
}

void symbols_finish(struct symbols *symbols)
{
	GArray *table = symbols->table;
	struct symbol *symbol, *kept = NULL;
	guint count = 0;

	g_array_sort(table, compare_symbols);
	for_each_item(symbol, table) {
		if (kept && symbol->public.start < kept->public.end) {
			if (symbol->public.start == kept->public.start ||
			    (kept->sized && !symbol->sized))
				continue;
			kept->public.end = symbol->public.start;
		}
		kept = &g_array_index(table, struct symbol, count++);
		*kept = *symbol;
	}
	g_array_set_size(table, count);
}

bool symbols_have_labels(const struct symbols *symbols)
{
	const struct symbol *symbol;

	for_each_item(symbol, symbols->table)
		if (!symbol->sized)
			return true;
	return false;
}

void symbols_end_labels(struct symbols *symbols, const GArray *functions)
{
	const struct unwind_entry *all = (const void *)functions->data;
	struct symbol *symbol;

	for_each_item(symbol, symbols->table) {
		size_t next;

		if (symbol->sized)
			continue;
		next = count_while(i, functions->len, all[i].start <= symbol->public.start);
		if (next < functions->len)
			symbol->public.end = MIN(symbol->public.end, all[next].start);
	}
}

static const char *keep(GStringChunk *names, const char *name, const char *ending)
{
	g_autofree char *whole = g_strconcat(name, ending, NULL);

	return g_string_chunk_insert(names, whole);
}

void name_symbol(struct trbe_symbol *symbol, const char *raw_name, const char *ending,
		 GStringChunk *names)
{
	g_autofree char *plain = demangle(raw_name);
	g_autofree char *brief = plain ? short_name_of(raw_name) : NULL;
	const char *name = plain || *ending ? keep(names, plain ?: raw_name, ending) : raw_name;

	symbol->linkage_name = *ending ? keep(names, raw_name, ending) : raw_name;
	symbol->short_name = brief ? keep(names, brief, ending) : name;
	g_atomic_pointer_set(&symbol->name, name);
}

static void name_by_address(struct symbol *symbol, GStringChunk *names)
{
	g_autofree char *binary = g_path_get_basename(symbol->raw_name);
	g_autofree char *offset = g_strdup_printf("+0x%" PRIx64, symbol->public.start);
	const char *name = keep(names, binary, offset);

	symbol->public.short_name = name;
	g_atomic_pointer_set(&symbol->public.name, name + strlen(binary) + 1);
}

/* An IFUNC's symbol is the code that chooses an implementation, and must not pass for one. */
static const char *ending_of(const struct symbol *symbol)
{
	if (symbol->is_resolver)
		return "@ifunc";
	return symbol->is_stub ? "@plt" : "";
}

static const struct trbe_symbol *with_name(struct symbols *symbols, struct symbol *symbol)
{
	if (g_atomic_pointer_get(&symbol->public.name))
		return &symbol->public;
	g_mutex_lock(&symbols->lock);
	if (!symbol->public.name && symbol->is_unnamed)
		name_by_address(symbol, symbols->names);
	else if (!symbol->public.name)
		name_symbol(&symbol->public, symbol->raw_name, ending_of(symbol), symbols->names);
	g_mutex_unlock(&symbols->lock);
	return &symbol->public;
}

static struct symbol *symbol_after(struct symbols *symbols, u64 address)
{
	size_t low =
		count_while(i, symbols->table->len,
			    g_array_index(symbols->table, struct symbol, i).public.end <= address);

	return low < symbols->table->len ? &g_array_index(symbols->table, struct symbol, low) :
					   NULL;
}

struct extent symbols_hole(struct symbols *symbols, u64 address)
{
	const struct symbol *next = symbol_after(symbols, address);
	const struct symbol *end = (struct symbol *)symbols->table->data + symbols->table->len;

	for (; next && next < end && next->public.start <= address; next++)
		address = next->public.end;
	return (struct extent){ address, next && next < end ? next->public.start : UINT64_MAX };
}

const struct trbe_symbol *symbols_find(struct symbols *symbols, u64 address)
{
	struct symbol *symbol = symbol_after(symbols, address);

	return symbol ? with_name(symbols, symbol) : NULL;
}
