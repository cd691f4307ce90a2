// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/clang_profile.h"

#include "decode/analysis/profile/source_profile.h"

/* "SPROF42" and a byte for the layout, as LEB128. The first byte holds most of the layout. */
static const u8 binary_magic[] = { 0xe4, 0xd0, 0xb1, 0xf4, 0xc9, 0x94, 0xa8, 0x53 };

/* A field is one set bit for 0, or else 5 bits of value, or 12, with a bit to say which. */
static u32 take_field(u32 *fields)
{
	u32 bits = *fields;

	if (bits & 1) {
		*fields >>= 1;
		return 0;
	}
	*fields >>= bits & BIT(6) ? 14 : 7;
	return FIELD(bits, 5, 1) | (bits & BIT(6) ? FIELD(bits, 13, 7) << 5 : 0);
}

static struct discriminator split_fields(u32 fields)
{
	struct discriminator parts;

	parts.block = take_field(&fields);
	parts.factor = take_field(&fields) ?: 1;
	parts.copy = take_field(&fields);
	return parts;
}

/* With -enable-fs-discriminator, as in the kernel's AutoFDO build, later passes number copies. */
static struct discriminator split_flow_sensitive(u32 bits)
{
	return (struct discriminator){ .block = FIELD(bits, 7, 0), .copy = bits >> 8, .factor = 1 };
}

static bool is_flow_sensitive(const struct target *target)
{
	struct elf_symbols symbols =
		elf_symbols_in(target->elf, find_section(target->elf, ".symtab"));
	const char *name;
	GElf_Sym sym;

	while ((name = elf_symbols_next(&symbols, &sym)))
		if (g_str_equal(name, "__llvm_fs_discriminator__"))
			return true;
	return false;
}

struct source_rules clang_rules(const struct target *target)
{
	return (struct source_rules){
		.split = is_flow_sensitive(target) ? split_flow_sensitive : split_fields,
		.direct_callees = true,
	};
}

/* The format has no quoting, and a name that starts with a bracket is a calling context. */
void add_clang_name(GString *text, const char *name)
{
	for (const char *c = name; *c; c++)
		g_string_append_c(text, (u8)*c <= ' ' || strchr("[]#!:", *c) ? '_' : *c);
}

static void add_position(GString *text, struct source_position position, int depth)
{
	g_string_append_printf(text, "%*s%u", depth, "", position.line);
	if (position.block)
		g_string_append_printf(text, ".%u", position.block);
	g_string_append(text, ": ");
}

static void add_body(GString *text, const struct source_function *function, int depth)
{
	const struct source_function *inlined;
	const struct source_callee *callee;
	const struct source_line *line;

	for_each_in_tree(line, function->lines) {
		add_position(text, line->position, depth);
		g_string_append_printf(text, "%" PRIu64, line->count);
		for_each_item(callee, line->callees) {
			g_string_append_c(text, ' ');
			add_clang_name(text, callee->name);
			g_string_append_printf(text, ":%" PRIu64, callee->count);
		}
		g_string_append_c(text, '\n');
	}
	for_each_in_tree(inlined, function->inlined) {
		add_position(text, inlined->position, depth);
		add_clang_name(text, inlined->name);
		g_string_append_printf(text, ":%" PRIu64 "\n", inlined->bytes);
		add_body(text, inlined, depth + 1);
	}
}

GBytes *clang_profile_new(const struct binary_profile *profile)
{
	struct source_rules rules = clang_rules(profile->target);
	g_autoptr(source_function_t) all = source_profile_new(profile, &rules);
	const struct source_function *function;
	GString *text = g_string_new(NULL);

	for_each_in_tree(function, all->inlined) {
		add_clang_name(text, function->name);
		g_string_append_printf(text, ":%" PRIu64 ":%" PRIu64 "\n", function->bytes,
				       function->entries);
		add_body(text, function, 1);
	}
	return g_string_free_to_bytes(text);
}

bool is_binary_clang_profile(GBytes *start)
{
	size_t size;
	const u8 *data = g_bytes_get_data(start, &size);

	return size > sizeof(binary_magic) && !memcmp(data + 1, binary_magic, sizeof(binary_magic));
}
