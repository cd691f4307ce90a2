// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/text_profiles.h"

/* llvm-profgen's own stand-in for an address outside the binary. */
#define LLVM_OUTSIDE 1

/* Turns an address into a tool's own. Returns false if the tool has none for it. */
typedef bool translate_fn(const struct target *target, u64 *address);

/* A profile with contexts has millions of numbers, and printf() would take most of its time. */
void add_number(GString *text, u64 number, unsigned int base)
{
	char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	g_string_append_len(text, first, end - first);
}

/* Appends the number of lines, and then the lines, of the counts that have both their addresses. */
static void add_section(GString *text, const struct target *target, const GArray *counts,
			const char *separator, translate_fn *translate)
{
	g_autoptr(GString) lines = g_string_new(NULL);
	const struct flow_count *item;
	unsigned int number = 0;

	for_each_item(item, counts) {
		u64 from = item->from, to = item->to;

		if (to == OUTSIDE || !translate(target, &from) || !translate(target, &to))
			continue;
		add_number(lines, from, 16);
		add_number(g_string_append(lines, separator), to, 16);
		add_number(g_string_append_c(lines, ':'), item->count, 10);
		g_string_append_c(lines, '\n');
		number++;
	}
	add_number(text, number, 10);
	g_string_append(g_string_append_c(text, '\n'), lines->str);
}

static const struct image_part *first_code(const struct target *target)
{
	return &g_array_index(target->code, struct image_part, 0);
}

/* Offsets are from the page of the first executable segment. Calls from outside are entries. */
static bool for_llvm(const struct target *target, u64 *address)
{
	*address = (*address == OUTSIDE ? LLVM_OUTSIDE : *address) -
		   page_start(first_code(target)->address);
	return true;
}

void add_llvm_counts(GString *text, const struct target *target, const GArray *ranges,
		     const GArray *branches)
{
	add_section(text, target, ranges, "-", for_llvm);
	add_section(text, target, branches, "->", for_llvm);
}

GBytes *llvm_profile_new(const struct binary_profile *profile)
{
	GString *text = g_string_new(NULL);

	add_llvm_counts(text, profile->target, profile->ranges, profile->branches);
	return g_string_free_to_bytes(text);
}

/* AutoFDO reads only a module's .text. */
static bool for_autofdo_in_module(const struct target *target, u64 *address)
{
	GElf_Shdr text;

	if (target->module_text == TRBE_NO_ADDRESS ||
	    !gelf_getshdr(find_section(target->elf, ".text"), &text) ||
	    *address - target->module_text >= text.sh_size)
		return false;
	*address += text.sh_offset - target->module_text;
	return true;
}

/* Offsets are into the file, or for a kernel from its first executable segment. */
static bool for_autofdo(const struct target *target, u64 *address)
{
	const struct image_part *part;

	if (target->module)
		return for_autofdo_in_module(target, address);
	for_each_item(part, target->code) {
		if (*address - part->address >= part->size)
			continue;
		*address += part->offset - part->address;
		*address -= target->kernel ? first_code(target)->offset : 0;
		return true;
	}
	return false;
}

/* This release takes a file to be laid out as it is loaded, which one from lld is not. */
static bool for_autofdo_0_19(const struct target *target, u64 *address)
{
	if (*address == OUTSIDE)
		return false;
	*address -= target->first_load;
	return true;
}

/* The middle section, of sampled addresses, stays empty. */
static GBytes *autofdo_text(const struct binary_profile *profile, translate_fn *translate)
{
	GString *text = g_string_new(NULL);

	add_section(text, profile->target, profile->ranges, "-", translate);
	g_string_append(text, "0\n");
	add_section(text, profile->target, profile->branches, "->", translate);
	return g_string_free_to_bytes(text);
}

GBytes *autofdo_profile_new(const struct binary_profile *profile)
{
	return autofdo_text(profile, for_autofdo);
}

GBytes *autofdo_0_19_profile_new(const struct binary_profile *profile)
{
	return autofdo_text(profile, for_autofdo_0_19);
}

static void add_bolt_address(GString *text, u64 address)
{
	if (address == OUTSIDE)
		g_string_append(text, " X:0");
	else
		g_string_append_printf(text, " %" PRIx64, address);
}

/* BOLT builds no flow graph for the PLT, and would report its ranges as mismatches. */
static void add_fall_throughs(GString *text, const struct target *target, const GArray *counts)
{
	const struct flow_count *item;

	for_each_item(item, counts)
		if (!target_is_stub(target, item->from))
			g_string_append_printf(text, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n",
					       item->from, item->to, item->count);
}

/*
 * An F line counts the edges between the basic blocks that it spans, and so the edges between
 * ranges need lines of their own. That covers all that BOLT 22 learns from its T, R and r lines,
 * and older releases read it too. BOLT would take a return from another binary for a call.
 */
GBytes *bolt_profile_new(const struct binary_profile *profile)
{
	GString *text = g_string_new(NULL);
	const struct flow_count *branch;

	for_each_item(branch, profile->branches) {
		if (branch->from == OUTSIDE && branch->kind == TRBE_BRANCH_RETURN)
			continue;
		g_string_append_c(text, 'B');
		add_bolt_address(text, branch->from);
		add_bolt_address(text, branch->to);
		g_string_append_printf(text, " %" PRIu64 " %" PRIu64 "\n", branch->count,
				       branch->mispredicts);
	}
	add_fall_throughs(text, profile->target, profile->ranges);
	add_fall_throughs(text, profile->target, profile->steps);
	return g_string_free_to_bytes(text);
}
