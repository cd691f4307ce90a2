// SPDX-License-Identifier: GPL-2.0
#include "decode/image/patch_sites.h"

#include "decode/base/a64.h"

u64 symbol_value(Elf *elf, const char *name)
{
	struct elf_symbols symbols = elf_symbols_in(elf, find_section(elf, ".symtab"));
	const char *found;
	GElf_Sym sym;

	while ((found = elf_symbols_next(&symbols, &sym)))
		if (g_str_equal(found, name))
			return sym.st_value;
	return 0;
}

/* 0, which is no instruction, outside the text. */
static u32 word_at(const struct trbe_image *image, u64 address)
{
	size_t size = 0;
	const u8 *code = image_bytes_at(image, address, &size);

	return code && size >= A64_SIZE ? load32(code) : 0;
}

void add_patch_site(struct trbe_image *image, u64 address)
{
	if (word_at(image, address))
		g_array_append_val(image->patch_sites, address);
}

static bool takes_atom(u32 opcode)
{
	return a64_decode(opcode, 0).class != A64_PLAIN;
}

/* One plain instruction in the place of another changes nothing in the trace. */
void add_alternative(struct trbe_image *image, const u8 *entry, u64 site, const u8 *replacement)
{
	if (entry[ORIGINAL_LENGTH] != entry[REPLACEMENT_LENGTH])
		replacement = NULL;
	for (unsigned int at = 0; at + A64_SIZE <= entry[ORIGINAL_LENGTH]; at += A64_SIZE)
		if (!replacement || takes_atom(load32(replacement + at)) ||
		    takes_atom(word_at(image, site + at)))
			add_patch_site(image, site + at);
}

void add_function_entry(struct trbe_image *image, u64 start)
{
	if (word_at(image, start) == A64_BTI_C)
		start += A64_SIZE;
	if (word_at(image, start) == A64_NOP && word_at(image, start + A64_SIZE) == A64_NOP)
		add_patch_site(image, start + A64_SIZE);
}

/* The @size bytes that are linked at @address, or NULL. */
static const u8 *linked_bytes(Elf *elf, u64 address, u64 size)
{
	size_t file_size;
	const u8 *file = (const u8 *)elf_rawfile(elf, &file_size);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		u64 into = address - header.p_vaddr;

		if (header.p_type == PT_LOAD && into < header.p_filesz &&
		    size <= header.p_filesz - into && header.p_offset < file_size &&
		    header.p_filesz <= file_size - header.p_offset)
			return file + header.p_offset + into;
	}
	return NULL;
}

/* The tables hold each address as its distance from the field. */
static u64 relative(const u8 *field, u64 address)
{
	return address + (int32_t)load32(field);
}

static void add_alternatives(struct trbe_image *image, Elf *elf)
{
	u64 at = symbol_value(elf, "__alt_instructions");
	u64 end = symbol_value(elf, "__alt_instructions_end");
	const u8 *entry;

	for (; at < end && (entry = linked_bytes(elf, at, ALTERNATIVE_SIZE));
	     at += ALTERNATIVE_SIZE)
		add_alternative(
			image, entry, relative(entry, at),
			linked_bytes(elf, relative(entry + 4, at + 4), entry[ORIGINAL_LENGTH]));
}

static void add_static_keys(struct trbe_image *image, Elf *elf)
{
	u64 at = symbol_value(elf, "__start___jump_table");
	u64 end = symbol_value(elf, "__stop___jump_table");
	const u8 *entry;

	for (; at < end && (entry = linked_bytes(elf, at, JUMP_ENTRY_SIZE)); at += JUMP_ENTRY_SIZE)
		add_patch_site(image, relative(entry, at));
}

/* With an older compiler, each function has a call of _mcount() that ftrace turns off. */
static void add_calls_of(struct trbe_image *image, u64 target)
{
	const struct image_part *part;

	for_each_item(part, image->parts) {
		for (u64 at = part->address; target && at - part->address < part->size;
		     at += A64_SIZE) {
			struct a64_instruction instruction = a64_decode(word_at(image, at), at);

			if (instruction.kind == TRBE_BRANCH_CALL && instruction.target == target)
				add_patch_site(image, at);
		}
	}
}

void add_vmlinux_patch_sites(struct trbe_image *image, Elf *vmlinux)
{
	struct elf_symbols symbols = elf_symbols_in(vmlinux, find_section(vmlinux, ".symtab"));
	const char *name;
	GElf_Sym sym;

	add_alternatives(image, vmlinux);
	add_static_keys(image, vmlinux);
	add_calls_of(image, symbol_value(vmlinux, "_mcount"));
	while ((name = elf_symbols_next(&symbols, &sym))) {
		if (GELF_ST_TYPE(sym.st_info) == STT_FUNC)
			add_function_entry(image, sym.st_value);
		if (g_str_equal(name, "ftrace_call") || g_str_equal(name, "ftrace_graph_call"))
			add_patch_site(image, sym.st_value);
	}
}

void sort_patch_sites(struct trbe_image *image)
{
	g_array_sort(image->patch_sites, compare_u64);
}
