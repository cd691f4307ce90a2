// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/text_profiles.h"

/* llvm-profgen's own stand-in for an address outside the binary. */
#define LLVM_OUTSIDE 1

/* Appends the number of lines, and then the lines, of the counts that @wanted accepts. */
static void add_section(GString *text, const GArray *counts, const char *separator, u64 base,
			bool (*wanted)(const struct flow_count *item))
{
	g_autoptr(GString) lines = g_string_new(NULL);
	const struct flow_count *item;
	unsigned int number = 0;

	for_each_item(item, counts) {
		if (!wanted(item))
			continue;
		g_string_append_printf(lines, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				       (item->from == OUTSIDE ? LLVM_OUTSIDE : item->from) - base,
				       separator, item->to - base, item->count);
		number++;
	}
	g_string_append_printf(text, "%u\n%s", number, lines->str);
}

static bool ends_inside(const struct flow_count *item)
{
	return item->to != OUTSIDE;
}

static bool lies_inside(const struct flow_count *item)
{
	return item->from != OUTSIDE && item->to != OUTSIDE;
}

/* Offsets are from the page of the first executable segment. Calls from outside are entries. */
GBytes *llvm_profile_new(const struct binary_profile *profile)
{
	u64 base = page_start(g_array_index(profile->target->code, struct image_part, 0).address);
	GString *text = g_string_new(NULL);

	add_section(text, profile->ranges, "-", base, lies_inside);
	add_section(text, profile->branches, "->", base, ends_inside);
	return g_string_free_to_bytes(text);
}

/* Offsets are from the first segment. The middle section, of sampled addresses, stays empty. */
GBytes *autofdo_profile_new(const struct binary_profile *profile)
{
	GString *text = g_string_new(NULL);

	add_section(text, profile->ranges, "-", profile->target->first_load, lies_inside);
	g_string_append(text, "0\n");
	add_section(text, profile->branches, "->", profile->target->first_load, lies_inside);
	return g_string_free_to_bytes(text);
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
 * ranges need lines of their own. That covers returns, for which BOLT otherwise wants "f" lines.
 */
GBytes *bolt_profile_new(const struct binary_profile *profile)
{
	GString *text = g_string_new(NULL);
	const struct flow_count *branch;

	for_each_item(branch, profile->branches) {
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
