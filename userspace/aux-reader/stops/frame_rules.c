// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/stops/frame_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "decode/base/elf_file.h"
#include "decode/input/perf/stop_format.h"

/* A mapping's file, which is opened when a frame first lies in it. */
struct table {
	bool tried;
	struct found_file file;
	Dwarf_CFI *cfi; /* or NULL */
};

struct frame_rules {
	int tid;
	GArray *mappings;
	struct table *tables; /* one for each mapping */
};

struct frame_rules *frame_rules_new(int tid)
{
	struct frame_rules *rules = g_new(struct frame_rules, 1);

	rules->tid = tid;
	rules->mappings = proc_code_mappings(tid);
	rules->tables = g_new0(struct table, rules->mappings->len);
	return rules;
}

void frame_rules_free(struct frame_rules *rules)
{
	for (unsigned int i = 0; i < rules->mappings->len; i++) {
		dwarf_cfi_end(rules->tables[i].cfi);
		found_file_clear(&rules->tables[i].file);
	}
	g_free(rules->tables);
	g_array_unref(rules->mappings);
	g_free(rules);
}

const struct proc_mapping *frame_rules_mapping(const struct frame_rules *rules, uint64_t address)
{
	const struct proc_mapping *all = (const struct proc_mapping *)rules->mappings->data;
	size_t before = count_while(i, rules->mappings->len, all[i].start <= address);

	return before && address < all[before - 1].end ? &all[before - 1] : NULL;
}

static struct table *table_of(struct frame_rules *rules, const struct proc_mapping *mapping)
{
	struct table *table =
		&rules->tables[mapping - (const struct proc_mapping *)rules->mappings->data];
	g_autofree char *path = table->tried ? NULL : proc_mapping_path(rules->tid, mapping);

	table->tried = true;
	if (path && !found_file_open(&table->file, NULL, path) && table->file.elf)
		table->cfi = dwarf_getcfi_elf(table->file.elf);
	return table;
}

static bool linked_address(Elf *elf, u64 offset, u64 *address)
{
	GElf_Phdr phdr;

	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_type == PT_LOAD && offset - phdr.p_offset < phdr.p_filesz) {
			*address = offset - phdr.p_offset + phdr.p_vaddr;
			return true;
		}
	}
	return false;
}

/* libdw gives each rule as a DWARF expression. With no operations, NULL means "unchanged". */
static bool read_saved(Dwarf_Frame *frame, int number, struct saved *saved)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count))
		return false;
	if (!count)
		*saved = (struct saved){ ops ? SAVED_NOWHERE : SAVED_IN_REGISTER, number };
	else if (count == 1 && ops[0].atom == DW_OP_regx)
		*saved = (struct saved){ SAVED_IN_REGISTER, ops[0].number };
	else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		 ops[1].atom == DW_OP_plus_uconst)
		*saved = (struct saved){ SAVED_ON_STACK, ops[1].number };
	else
		return false;
	return saved->how != SAVED_IN_REGISTER || (u64)saved->where <= REGISTER_LR;
}

static bool read_rule(Dwarf_Frame *frame, struct frame_rule *rule)
{
	int return_register = dwarf_frame_info(frame, NULL, NULL, NULL);
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx ||
	    ops->number > REGISTER_SP)
		return false;
	rule->base = ops->number;
	rule->size = ops->number2;
	return read_saved(frame, REGISTER_FP, &rule->fp) &&
	       read_saved(frame, return_register, &rule->return_address);
}

struct frame_rule frame_rule_at(struct frame_rules *rules, uint64_t address)
{
	const struct proc_mapping *mapping = frame_rules_mapping(rules, address);
	const struct table *table = mapping ? table_of(rules, mapping) : NULL;
	struct frame_rule rule = { 0 };
	Dwarf_Frame *frame;

	if (!table || !table->cfi ||
	    !linked_address(table->file.elf, address - mapping->start + mapping->offset,
			    &address) ||
	    dwarf_cfi_addrframe(table->cfi, address, &frame))
		return rule;
	rule.known = read_rule(frame, &rule);
	free(frame);
	return rule;
}
