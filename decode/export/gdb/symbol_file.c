// SPDX-License-Identifier: GPL-2.0
/* Like a real debug file, it has the image's loaded sections without their bytes, but for the notes. */
#include "decode/export/gdb/symbol_file.h"

#include "decode/image/symbols.h"

struct draft {
	struct trbe_image *image;
	GString *file;
	GString *strings; /* for both sections and symbols */
	GArray *sections; /* of Elf64_Shdr */
	GArray *symbols;  /* of Elf64_Sym */
};

static u32 add_string(struct draft *draft, const char *text)
{
	u32 offset = draft->strings->len;

	g_string_append_len(draft->strings, text, strlen(text) + 1);
	return offset;
}

/* Returns their offset. */
static u64 add_bytes(struct draft *draft, const void *data, size_t size)
{
	while (draft->file->len % sizeof(u64))
		g_string_append_c(draft->file, 0);
	return g_string_append_len(draft->file, data, size)->len - size;
}

static void add_symbols(struct draft *draft, const Elf64_Shdr *section)
{
	const struct trbe_symbol *symbol;

	for (u64 at = section->sh_addr;
	     (symbol = symbol_from(draft->image, at)) && symbol->end > at &&
	     symbol->end - section->sh_addr <= section->sh_size;
	     at = symbol->end) {
		g_autofree char *name =
			symbol->linkage_name ? NULL : trbe_printable(symbol->short_name);
		Elf64_Sym entry = {
			.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
			.st_shndx = draft->sections->len,
			.st_value = symbol->start,
			.st_size = symbol->end - symbol->start,
		};

		if (!name)
			continue;
		entry.st_name = add_string(draft, name);
		g_array_append_val(draft->symbols, entry);
	}
}

static void copy_section(struct draft *draft, Elf_Scn *from, size_t names)
{
	Elf_Data *data = elf_rawdata(from, NULL);
	Elf64_Shdr section;
	const char *name;

	if (!gelf_getshdr(from, &section) || !(section.sh_flags & SHF_ALLOC))
		return;
	name = elf_strptr(draft->image->elf, names, section.sh_name) ?: "";
	section.sh_name = add_string(draft, name);
	section.sh_link = section.sh_info = section.sh_offset = 0;
	if (section.sh_type == SHT_NOTE && data && data->d_buf)
		section.sh_offset = add_bytes(draft, data->d_buf, data->d_size);
	else
		section.sh_type = SHT_NOBITS;

	/* GDB has its own rules for stepping through the PLT. */
	if (section.sh_flags & SHF_EXECINSTR && !g_str_equal(name, ".plt"))
		add_symbols(draft, &section);
	g_array_append_val(draft->sections, section);
}

static void add_tables(struct draft *draft)
{
	Elf64_Shdr tables[] = {
		{
			.sh_name = add_string(draft, ".symtab"),
			.sh_type = SHT_SYMTAB,
			.sh_size = draft->symbols->len * sizeof(Elf64_Sym),
			.sh_link = draft->sections->len + 1,
			.sh_info = draft->symbols->len,
			.sh_entsize = sizeof(Elf64_Sym),
		},
		{ .sh_type = SHT_STRTAB },
	};

	tables[0].sh_offset = add_bytes(draft, draft->symbols->data, tables[0].sh_size);
	tables[1].sh_name = add_string(draft, ".strtab");
	tables[1].sh_size = draft->strings->len;
	tables[1].sh_offset = add_bytes(draft, draft->strings->str, tables[1].sh_size);
	g_array_append_vals(draft->sections, tables, G_N_ELEMENTS(tables));
}

GBytes *make_symbol_file(struct trbe_image *image)
{
	g_autoptr(GArray) sections = g_array_new(FALSE, TRUE, sizeof(Elf64_Shdr));
	g_autoptr(GArray) symbols = g_array_new(FALSE, TRUE, sizeof(Elf64_Sym));
	g_autoptr(GString) strings = g_string_new_len("", 1);
	struct draft draft = { image, NULL, strings, sections, symbols };
	size_t names, count;
	Elf64_Ehdr header;

	if (!image->build_id.size || find_section(image->elf, ".symtab") ||
	    !gelf_getehdr(image->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    elf_getshdrstrndx(image->elf, &names) || elf_getshdrnum(image->elf, &count) ||
	    count + 2 >= SHN_LORESERVE)
		return NULL;

	draft.file = g_string_new_len((const char *)&header, sizeof(header));
	g_array_set_size(sections, 1);
	g_array_set_size(symbols, 1);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		copy_section(&draft, section, names);
	add_tables(&draft);

	header.e_phoff = header.e_phnum = 0;
	header.e_shoff = add_bytes(&draft, sections->data, sections->len * sizeof(Elf64_Shdr));
	header.e_shnum = sections->len;
	header.e_shstrndx = sections->len - 1;
	memcpy(draft.file->str, &header, sizeof(header));
	return g_string_free_to_bytes(draft.file);
}
