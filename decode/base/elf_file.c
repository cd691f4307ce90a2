// SPDX-License-Identifier: GPL-2.0
#include "decode/base/elf_file.h"

#include "decode/base/file.h"

struct found_file found_file_in_memory(GBytes *bytes)
{
	size_t size;
	const void *data = g_bytes_get_data(bytes, &size);

	elf_version(EV_CURRENT);
	return (struct found_file){ .bytes = g_bytes_ref(bytes),
				    .elf = elf_memory((char *)data, size) };
}

int found_file_open(struct found_file *file, const char *root, const char *path)
{
	g_autoptr(GBytes) bytes = NULL;
	int ret = map_file(root, path, &bytes);

	if (ret)
		return ret;
	*file = found_file_in_memory(bytes);
	file->root = root;
	file->path = g_strdup(path);
	return 0;
}

void found_file_clear(struct found_file *file)
{
	elf_end(file->elf);
	g_bytes_unref(file->bytes);
	g_free(file->path);
	*file = (struct found_file){ 0 };
}

char *found_file_name(const struct found_file *file)
{
	return g_build_filename(file->root ?: "", file->path ?: "the copy in memory", NULL);
}

Elf_Scn *find_section(Elf *elf, const char *name)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !g_strcmp0(elf_strptr(elf, names, header.sh_name), name))
			return section;
	return NULL;
}

bool is_relocatable(Elf *elf)
{
	GElf_Ehdr header;

	return gelf_getehdr(elf, &header) && header.e_type == ET_REL;
}

struct elf_symbols elf_symbols_in(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return (struct elf_symbols){ 0 };
	return (struct elf_symbols){ elf, elf_getdata(section, NULL), header.sh_link, 0 };
}

const char *elf_symbols_next(struct elf_symbols *symbols, GElf_Sym *sym)
{
	if (!gelf_getsym(symbols->data, symbols->next++, sym))
		return NULL;
	return elf_strptr(symbols->elf, symbols->names, sym->st_name) ?: "";
}
