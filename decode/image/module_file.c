// SPDX-License-Identifier: GPL-2.0
#include "decode/image/module_file.h"

#include "decode/base/a64.h"
#include "decode/image/patch_sites.h"

#define MAX_TEXT_SIZE BIT(30)

/* The kernel makes room for a veneer for each call that may need one, and for ftrace's. */
#define VENEER_SIZE    12ULL
#define FTRACE_VENEERS 2

struct module {
	struct trbe_image *image;
	Elf *elf;
	Elf_Data *symbols;
	u64 *addresses; /* of each section, or TRBE_NO_ADDRESS */
	size_t sections;
	u8 *text;
	u64 size;
};

static void module_clear(struct module *module)
{
	g_free(module->addresses);
	g_free(module->text);
}

typedef struct module module_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(module_t, module_clear)

static const char *name_of(Elf *elf, const GElf_Shdr *header)
{
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

/* No more than this many veneers can be needed. */
static u64 count_code_relocations(Elf *elf)
{
	GElf_Shdr header, target;
	u64 count = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    gelf_getshdr(elf_getscn(elf, header.sh_info), &target) &&
		    target.sh_flags & SHF_EXECINSTR)
			count += header.sh_size / sizeof(Elf64_Rela);
	return count;
}

static u64 align_up(u64 address, u64 alignment)
{
	return alignment ? (address + alignment - 1) / alignment * alignment : address;
}

/*
 * The sections of code follow each other in the file's order. The size of the veneers depends on the
 * kernel, so a section after them has a known place only if its alignment hides the difference.
 */
static void lay_out(struct module *module, Elf *elf)
{
	u64 least = 0, most = 0;

	module->elf = elf;
	module->symbols = elf_getdata(find_section(elf, ".symtab"), NULL);
	elf_getshdrnum(elf, &module->sections);
	module->addresses = g_new(u64, module->sections);
	for (size_t i = 0; i < module->sections; i++) {
		GElf_Shdr header;
		const char *name;

		module->addresses[i] = TRBE_NO_ADDRESS;
		if (!gelf_getshdr(elf_getscn(elf, i), &header) ||
		    !(header.sh_flags & SHF_EXECINSTR))
			continue;
		name = name_of(elf, &header);
		if (g_str_has_prefix(name, ".init"))
			continue;
		if (g_str_equal(name, ".plt") || g_str_equal(name, ".text.ftrace_trampoline")) {
			least += VENEER_SIZE;
			most = align_up(most, 128) +
			       VENEER_SIZE * (name[1] == 'p' ? count_code_relocations(elf) + 1 :
							       FTRACE_VENEERS);
			continue;
		}
		if (header.sh_size > MAX_TEXT_SIZE || header.sh_addralign > MAX_TEXT_SIZE ||
		    most > MAX_TEXT_SIZE)
			header.sh_size = header.sh_addralign = least = 0;
		least = align_up(least, header.sh_addralign) + header.sh_size;
		most = align_up(most, header.sh_addralign) + header.sh_size;
		if (least == most && header.sh_size && header.sh_type == SHT_PROGBITS) {
			module->addresses[i] = least - header.sh_size;
			module->size = least;
		}
	}
}

static u64 address_in(const struct module *module, size_t section, u64 offset)
{
	if (section >= module->sections || module->addresses[section] == TRBE_NO_ADDRESS)
		return TRBE_NO_ADDRESS;
	return module->addresses[section] + offset;
}

u64 module_section_address(Elf *elf, const char *name)
{
	g_auto(module_t) module = { 0 };

	lay_out(&module, elf);
	return address_in(&module, elf_ndxscn(find_section(elf, name)), 0);
}

static void copy_sections(struct module *module)
{
	module->text = g_malloc0(module->size);
	for (size_t i = 0; i < module->sections; i++) {
		u64 address = module->addresses[i];
		Elf_Data *data = address == TRBE_NO_ADDRESS ?
					 NULL :
					 elf_rawdata(elf_getscn(module->elf, i), NULL);
		struct image_part part = { .offset = address, .address = address };

		if (!data || !data->d_buf) {
			module->addresses[i] = TRBE_NO_ADDRESS;
			continue;
		}
		part.size = data->d_size;
		memcpy(module->text + address, data->d_buf, data->d_size);
		g_array_append_val(module->image->parts, part);
	}
}

/* A relocation, with the symbol that it names. */
struct reference {
	GElf_Rela rela;
	size_t section;
	u64 offset;
};

static bool get_reference(const struct module *module, Elf_Scn *table, int index,
			  struct reference *reference)
{
	GElf_Sym sym;

	if (!gelf_getrela(elf_getdata(table, NULL), index, &reference->rela) ||
	    !gelf_getsym(module->symbols, (int)GELF_R_SYM(reference->rela.r_info), &sym))
		return false;
	reference->section = sym.st_shndx;
	reference->offset = sym.st_value + reference->rela.r_addend;
	return true;
}

/*
 * A call that leaves the module may go through a veneer. So may an ADRP at the end of a page, for
 * erratum 843419. No other relocation bears on the trace.
 */
static void relocate(struct module *module, size_t section, const struct reference *reference)
{
	u64 site = address_in(module, section, reference->rela.r_offset);
	u64 target = address_in(module, reference->section, reference->offset);
	unsigned int type = GELF_R_TYPE(reference->rela.r_info);
	bool is_far = type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;

	if (site >= module->size || module->size - site < A64_SIZE)
		return;
	if (is_far && target != TRBE_NO_ADDRESS) {
		u32 word = (load32(module->text + site) & 0xfc000000) | FIELD(target - site, 27, 2);

		memcpy(module->text + site, &word, sizeof(word));
	} else if (is_far || type == R_AARCH64_CONDBR19 || type == R_AARCH64_TSTBR14 ||
		   (type == R_AARCH64_ADR_PREL_PG_HI21 && FIELD(site, 11, 0) >= 0xff8)) {
		add_patch_site(module->image, site);
	}
}

static const u8 *bytes_in(const struct module *module, size_t section, u64 offset, size_t size)
{
	Elf_Data *data = elf_rawdata(elf_getscn(module->elf, section), NULL);

	if (!data || !data->d_buf || offset > data->d_size || size > data->d_size - offset)
		return NULL;
	return (const u8 *)data->d_buf + offset;
}

/* An entry's first relocation is for its site, and the next for the replacement. */
static void read_alternative(struct module *module, size_t section, const struct reference *site,
			     const struct reference *next)
{
	const u8 *entry = bytes_in(module, section, site->rela.r_offset, ALTERNATIVE_SIZE);
	u64 address = address_in(module, site->section, site->offset);

	if (entry && address != TRBE_NO_ADDRESS && site->rela.r_offset % ALTERNATIVE_SIZE == 0)
		add_alternative(module->image, entry, address,
				next ? bytes_in(module, next->section, next->offset,
						entry[ORIGINAL_LENGTH]) :
				       NULL);
}

static void read_relocations(struct module *module, Elf_Scn *table, size_t section)
{
	struct reference reference, next;
	GElf_Shdr header;
	const char *name;

	if (!gelf_getshdr(elf_getscn(module->elf, section), &header))
		return;
	name = name_of(module->elf, &header);
	if (!(header.sh_flags & SHF_ALLOC))
		return;
	for (int i = 0; get_reference(module, table, i, &reference); i++) {
		u64 at = reference.rela.r_offset;

		if (g_str_equal(name, ".altinstructions"))
			read_alternative(module, section, &reference,
					 get_reference(module, table, i + 1, &next) &&
							 next.rela.r_offset == at + 4 ?
						 &next :
						 NULL);
		else if (g_str_equal(name, "__jump_table") && at % JUMP_ENTRY_SIZE == 0)
			add_patch_site(module->image,
				       address_in(module, reference.section, reference.offset));
		else
			relocate(module, section, &reference);
	}
}

void module_load_text(struct trbe_image *image)
{
	g_auto(module_t) module = { .image = image };
	struct elf_symbols symbols;
	GElf_Shdr header;
	GElf_Sym sym;

	lay_out(&module, image->debug.elf);
	copy_sections(&module);
	if (!image->parts->len) {
		image_fail(image, TRBE_CAUSE_MISMATCHED_IMAGE,
			   "%s has no code whose place in the module is known", image->debug.path);
		return;
	}
	image_take(image,
		   &(struct found_file){ .bytes = g_bytes_new_take(module.text, module.size) });
	image->patch_sites = g_array_new(FALSE, FALSE, sizeof(u64));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(module.elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			read_relocations(&module, section, header.sh_info);
	module.text = NULL;

	symbols = elf_symbols_in(module.elf, find_section(module.elf, ".symtab"));
	while (elf_symbols_next(&symbols, &sym))
		if (GELF_ST_TYPE(sym.st_info) == STT_FUNC)
			add_function_entry(image, address_in(&module, sym.st_shndx, sym.st_value));
	sort_patch_sites(image);
}

void module_add_symbols(Elf *elf, struct symbols *symbols)
{
	struct elf_symbols from = elf_symbols_in(elf, find_section(elf, ".symtab"));
	g_auto(module_t) module = { 0 };
	const char *name;
	GElf_Sym sym;

	lay_out(&module, elf);
	while ((name = elf_symbols_next(&from, &sym)))
		if (address_in(&module, sym.st_shndx, 0) != TRBE_NO_ADDRESS)
			symbols_add_elf_symbol(symbols, elf, &sym, name,
					       module.addresses[sym.st_shndx], false);
}
