// SPDX-License-Identifier: GPL-2.0
#include "decode/base/function_name.h"

#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
	return cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}

/* Neither a cold part, which was split off from a function, nor a PLT stub is that function. */
static bool is_allowed_ending(const char *ending, unsigned int rules)
{
	static const char *const copies[] = { "@", ".constprop.", ".isra.", ".lto_priv.",
					      ".llvm." };

	if (*ending == '(')
		return rules & NAME_PARAMETERS && !strstr(ending, "[clone .cold");
	if (strstr(ending, ".cold") || g_str_equal(ending, "@plt"))
		return false;
	for (size_t i = 0; rules & NAME_COPIES && i < G_N_ELEMENTS(copies); i++)
		if (g_str_has_prefix(ending, copies[i]))
			return true;
	return !*ending;
}

/* Whether the first @length bytes of @name are what is wanted. */
static bool starts_as_wanted(const char *wanted, const char *name, size_t length,
			     unsigned int rules)
{
	g_autofree char *start = NULL;

	if (!(rules & NAME_WILDCARDS))
		return !strncmp(wanted, name, length) && !wanted[length];
	start = g_utf8_make_valid(name, (gssize)length);
	return g_pattern_match_simple(wanted, start);
}

/* The demangler leaves out a template's return type along with the parameters. */
static bool demangled_matches(const char *wanted, const char *symbol, unsigned int rules)
{
	g_autofree char *plain =
		strchr(wanted, '(') ? demangle(symbol) : cplus_demangle(symbol, DMGL_AUTO);

	return plain && function_name_matches(wanted, plain, rules & ~NAME_MANGLED);
}

bool function_name_matches(const char *wanted, const char *name, unsigned int rules)
{
	for (size_t length = 0;; length++) {
		length += strcspn(name + length, "(@.");
		if (is_allowed_ending(name + length, rules) &&
		    starts_as_wanted(wanted, name, length, rules))
			return true;
		if (!name[length])
			break;
	}
	return rules & NAME_MANGLED && *name == '_' && demangled_matches(wanted, name, rules);
}
