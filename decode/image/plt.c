// SPDX-License-Identifier: GPL-2.0
/*
 * The size of an entry depends on the linker and on branch protection. So this reads the code:
 *
 *	[bti c]; adrp x16, SLOT; ldr x17, [x16, :lo12:SLOT]; add x16, ...; [autia1716]; br x17
 *
 * and takes the name from the relocation of SLOT.
 */
#include "decode/image/plt.h"

#include "decode/base/a64.h"

#define BR_X17	       0xd61f0220
#define IS_ADRP_X16(i) (((i) & 0x9f00001f) == 0x90000010)
#define IS_LDR_X17(i)  (((i) & 0xffc003ff) == 0xf9400211)

struct slot {
	u64 address;
	const char *name;
	u64 resolver;
};

static void add_slots(GHashTable *slots, Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header, symbols = { 0 };
	GElf_Rela rela;
	GElf_Sym sym;
	Elf_Scn *table;

	if (!gelf_getshdr(section, &header))
		return;
	table = elf_getscn(elf, header.sh_link);
	gelf_getshdr(table, &symbols);
	for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &rela); i++) {
		struct slot slot = { .address = rela.r_offset };

		if (GELF_R_TYPE(rela.r_info) == R_AARCH64_IRELATIVE)
			slot.resolver = rela.r_addend;
		else if (gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(rela.r_info), &sym))
			slot.name = elf_strptr(elf, symbols.sh_link, sym.st_name);
		g_hash_table_add(slots, g_memdup2(&slot, sizeof(slot)));
	}
}

static u64 slot_address(u64 pc, u32 adrp, u32 ldr)
{
	u64 pages = FIELD(adrp, 23, 5) << 2 | FIELD(adrp, 30, 29);

	return (pc & ~0xfffULL) + (((pages ^ BIT(20)) - BIT(20)) << 12) + 8 * FIELD(ldr, 21, 10);
}

static void add_stubs(GArray *stubs, GHashTable *slots, Elf_Scn *section)
{
	Elf_Data *data = elf_rawdata(section, NULL);
	const u8 *code = data ? data->d_buf : NULL;
	GElf_Shdr header;

	if (!code || !gelf_getshdr(section, &header))
		return;
	for (size_t at = 0; at + 16 <= data->d_size; at += 4) {
		u32 adrp = load32(code + at), ldr = load32(code + at + 4);
		u64 pc = header.sh_addr + at, address = slot_address(pc, adrp, ldr);
		const struct slot *slot = g_hash_table_lookup(slots, &address);
		struct plt_stub stub;

		if (!IS_ADRP_X16(adrp) || !IS_LDR_X17(ldr) || !slot)
			continue;
		stub = (struct plt_stub){
			.start = at && load32(code + at - 4) == A64_BTI_C ? pc - 4 : pc,
			.end = pc + (load32(code + at + 12) == BR_X17 ? 16 : 20),
			.name = slot->name,
			.resolver = slot->resolver,
		};
		if (stub.end > stub.start)
			g_array_append_val(stubs, stub);
	}
}

GArray *plt_stubs(Elf *elf)
{
	g_autoptr(GHashTable) slots =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	GArray *stubs = g_array_new(FALSE, FALSE, sizeof(struct plt_stub));

	add_slots(slots, elf, find_section(elf, ".rela.plt"));
	add_slots(slots, elf, find_section(elf, ".rela.iplt"));
	add_stubs(stubs, slots, find_section(elf, ".plt"));
	add_stubs(stubs, slots, find_section(elf, ".iplt"));
	return stubs;
}
