// SPDX-License-Identifier: GPL-2.0
#include "selftests/lib/elf_writer.h"

#include <dwarf.h>
#include <elf.h>

#define DECLARATION_LINE 10

enum {
	TEXT = 1,
	SYMTAB,
	STRTAB,
	NOTE,
	DEBUG_ABBREV,
	DEBUG_INFO,
	DEBUG_LINE,
	SECTIONS
};

struct head {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	Elf64_Shdr sections[SECTIONS];
	Elf64_Nhdr note;
	char owner[4];
	u8 build_id[20];
};

static void add_section(GByteArray *file, Elf64_Shdr *section, u32 type, const void *data,
			size_t size)
{
	g_byte_array_append(file, (u8[8]){ 0 }, -file->len % 8);
	*section = (Elf64_Shdr){ .sh_type = type, .sh_offset = file->len, .sh_size = size };
	g_byte_array_append(file, data, size);
}

#define PUT(bytes, type, ...)                                           \
	g_byte_array_append(bytes, (const u8 *)(type[]){ __VA_ARGS__ }, \
			    sizeof((type[]){ __VA_ARGS__ }))

/* The unit's length goes before it. */
static void add_unit(GByteArray *file, Elf64_Shdr *section, GByteArray *unit)
{
	g_byte_array_prepend(unit, (const u8 *)&(u32){ unit->len }, sizeof(u32));
	add_section(file, section, SHT_PROGBITS, unit->data, unit->len);
	g_byte_array_unref(unit);
}

static GByteArray *info_unit(const GArray *symbols, const char *names, size_t words)
{
	GByteArray *unit = g_byte_array_new();

	PUT(unit, u8, 4, 0, 0, 0, 0, 0, sizeof(u64), 1, 0, 0, 0, 0);
	PUT(unit, u64, CODE_OFFSET, 4 * words);
	for (guint i = 1; i < symbols->len; i++) {
		const Elf64_Sym *symbol = &g_array_index(symbols, Elf64_Sym, i);
		const char *name = names + symbol->st_name;

		PUT(unit, u8, 2, DECLARATION_LINE);
		PUT(unit, u64, symbol->st_value, symbol->st_size);
		g_byte_array_append(unit, (const u8 *)name, strlen(name) + 1);
	}
	return PUT(unit, u8, 0);
}

/* With these parameters, the special opcode 15 is the next word and the next line. */
static GByteArray *line_unit(const GArray *symbols)
{
	static const u8 header[] =
		"\4\1\1\1\2\15"		   /* sizes, base and range of lines */
		"\0\1\1\1\1\0\0\0\1\0\0\1" /* arguments of the standard opcodes */
		"\0a.c\0\0\0\0";
	GByteArray *unit = g_byte_array_new();

	PUT(unit, u8, 4, 0, sizeof(header), 0, 0, 0);
	g_byte_array_append(unit, header, sizeof(header));
	for (guint i = 1; i < symbols->len; i++) {
		const Elf64_Sym *symbol = &g_array_index(symbols, Elf64_Sym, i);

		PUT(unit, u8, 0, 1 + sizeof(u64), DW_LNE_set_address);
		PUT(unit, u64, symbol->st_value);
		PUT(unit, u8, DW_LNS_advance_line, DECLARATION_LINE, DW_LNS_copy);
		for (u64 at = 4; at < symbol->st_size; at += 4)
			PUT(unit, u8, 15);
		PUT(unit, u8, DW_LNS_advance_pc, 1, 0, 1, DW_LNE_end_sequence);
	}
	return unit;
}

static void add_dwarf(GByteArray *file, struct head *head, const GArray *symbols, GString *names)
{
	static const char *const titles[] = { ".debug_abbrev", ".debug_info", ".debug_line" };
	/* clang-format off */
	static const u8 abbreviations[] = {
		1, DW_TAG_compile_unit, DW_CHILDREN_yes, DW_AT_stmt_list, DW_FORM_sec_offset,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data8, 0, 0,
		2, DW_TAG_subprogram, DW_CHILDREN_no, DW_AT_decl_line, DW_FORM_data1,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data8, DW_AT_name, DW_FORM_string,
		0, 0, 0,
	};
	/* clang-format on */

	add_section(file, &head->sections[DEBUG_ABBREV], SHT_PROGBITS, abbreviations,
		    sizeof(abbreviations));
	add_unit(file, &head->sections[DEBUG_INFO],
		 info_unit(symbols, names->str, head->sections[TEXT].sh_size / 4));
	add_unit(file, &head->sections[DEBUG_LINE], line_unit(symbols));
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++) {
		head->sections[DEBUG_ABBREV + i].sh_name = names->len;
		g_string_append_len(names, titles[i], (gssize)strlen(titles[i]) + 1);
	}
}

static void add_symbols(GByteArray *file, struct head *head, const char *functions, size_t words,
			bool lines)
{
	g_autoptr(GArray) table = g_array_new(FALSE, TRUE, sizeof(Elf64_Sym));
	g_autoptr(GString) names = g_string_new_len("", 1);
	g_auto(GStrv) list = g_strsplit(functions, " ", -1);

	g_array_set_size(table, 1);
	for (char **item = list; *item; item++) {
		char *equals = strrchr(*item, '=');
		u64 start = g_ascii_strtoull(equals + 1, NULL, 10);
		u64 end = item[1] ? g_ascii_strtoull(strrchr(item[1], '=') + 1, NULL, 10) : words;
		Elf64_Sym symbol = {
			.st_name = names->len,
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = TEXT,
			.st_value = CODE_OFFSET + 4 * start,
			.st_size = 4 * (end - start),
		};

		g_string_append_len(names, *item, equals - *item);
		g_string_append_c(names, '\0');
		g_array_append_val(table, symbol);
	}
	add_section(file, &head->sections[SYMTAB], SHT_SYMTAB, table->data,
		    table->len * sizeof(Elf64_Sym));
	head->sections[SYMTAB].sh_link = STRTAB;
	head->sections[SYMTAB].sh_entsize = sizeof(Elf64_Sym);
	if (lines)
		add_dwarf(file, head, table, names);
	add_section(file, &head->sections[STRTAB], SHT_STRTAB, names->str, names->len);
}

static GBytes *elf_new(const u32 *code, size_t words, const char *functions, u8 build_id,
		       bool lines)
{
	GByteArray *file = g_byte_array_new_take(g_malloc0(CODE_OFFSET), CODE_OFFSET);
	struct head head = {
		.file = {
			.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			.e_type = ET_DYN,
			.e_machine = EM_AARCH64,
			.e_version = EV_CURRENT,
			.e_phoff = offsetof(struct head, segment),
			.e_shoff = offsetof(struct head, sections),
			.e_ehsize = sizeof(Elf64_Ehdr),
			.e_phentsize = sizeof(Elf64_Phdr),
			.e_phnum = 1,
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = lines ? SECTIONS : DEBUG_ABBREV,
			.e_shstrndx = STRTAB,
		},
		.segment = { PT_LOAD, PF_R | PF_X, CODE_OFFSET, CODE_OFFSET, CODE_OFFSET, 4 * words,
			     4 * words, CODE_OFFSET },
		.sections[NOTE] = {
			.sh_type = build_id ? SHT_NOTE : SHT_NULL,
			.sh_offset = offsetof(struct head, note),
			.sh_size = sizeof(Elf64_Nhdr) + sizeof(head.owner) + sizeof(head.build_id),
			.sh_addralign = 4,
		},
		.note = { sizeof(head.owner), sizeof(head.build_id), NT_GNU_BUILD_ID },
		.owner = "GNU",
	};

	memset(head.build_id, build_id, sizeof(head.build_id));
	add_section(file, &head.sections[TEXT], SHT_PROGBITS, code, 4 * words);
	head.sections[TEXT].sh_flags = SHF_ALLOC | SHF_EXECINSTR;
	head.sections[TEXT].sh_addr = CODE_OFFSET;
	add_symbols(file, &head, functions, words, lines);
	memcpy(file->data, &head, sizeof(head));
	return g_byte_array_free_to_bytes(file);
}

GBytes *elf_with_code(const u32 *code, size_t words, const char *functions, u8 build_id)
{
	return elf_new(code, words, functions, build_id, false);
}

GBytes *elf_with_lines(const u32 *code, size_t words, const char *functions, u8 build_id)
{
	return elf_new(code, words, functions, build_id, true);
}
