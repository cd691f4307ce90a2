// SPDX-License-Identifier: GPL-2.0
#include "decode/base/function_name.h"

#include <libiberty/demangle.h>

char *demangle(const char *symbol)
{
	return cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}

/* The length of what starts at @name and has a bracket that opens nothing, or must stay; or 0. */
static size_t literal_length(const char *name)
{
	static const char *const literals[] = {
		"(anonymous namespace)",
		"operator()",
		"operator<=>",
		"operator<<",
		"operator>>",
		"operator->",
		"operator<",
		"operator>",
		"->",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(literals); i++)
		if (g_str_has_prefix(name, literals[i]))
			return strlen(literals[i]);
	return 0;
}

/* Rust writes a trait's method as "<Type as Trait>::name", whose brackets hold no arguments. */
static bool opens_path(const GString *text, const char *at)
{
	return *at == '<' && (!text->len || g_str_has_prefix(at, "<impl "));
}

static void append_without_arguments(GString *text, const char *name)
{
	unsigned int depth = 0;

	while (*name) {
		size_t length = literal_length(name);

		if (!length && strchr("<(", *name) && (depth || !opens_path(text, name))) {
			if (!depth++ && g_str_has_suffix(text->str, "::"))
				g_string_truncate(text, text->len - strlen("::"));
			else if (depth == 1 && g_str_has_suffix(text->str, " "))
				g_string_truncate(text, text->len - 1);
		} else if (!length && depth && strchr(">)", *name)) {
			depth--;
			name += !depth && g_str_has_prefix(name + 1, " const::") ?
					strlen(" const") :
					0;
		} else if (!depth) {
			g_string_append_len(text, name, (gssize)MAX(length, 1));
		}
		name += MAX(length, 1);
	}
}

char *short_name_of(const char *symbol)
{
	g_autofree char *plain = cplus_demangle(symbol, DMGL_AUTO);
	GString *text = g_string_new(NULL);
	const char *suffix = strchr(symbol, '.');

	append_without_arguments(text, plain ?: symbol);
	/* Without the parameters, the demangler leaves out a copy's suffix too. Rust has dots of its own. */
	if (plain && suffix && suffix[1] != '.' && !strchr(symbol, '$'))
		g_string_append(text, suffix);
	return g_string_free(text, FALSE);
}

char *name_without_copy(const char *name)
{
	static GRegex *suffix;

	if (g_once_init_enter(&suffix))
		g_once_init_leave(
			&suffix,
			g_regex_new(
				"( \\[clone [^]]*\\]|\\.(cold|constprop|isra|llvm|localalias|lto_priv|part|__uniq)(\\.[0-9]+)?)+$",
				G_REGEX_RAW, 0, NULL));
	return g_regex_replace_literal(suffix, name, -1, 0, "", 0, NULL) ?: g_strdup(name);
}

/* Neither a cold part, which was split off from a function, nor a PLT stub is that function. */
static bool is_allowed_ending(const char *ending, unsigned int rules)
{
	static const char *const copies[] = { "@", ".constprop.", ".isra.", ".lto_priv.",
					      ".llvm." };

	if (*ending == '(')
		return rules & NAME_PARAMETERS && !strstr(ending, "[clone .cold");
	if (strstr(ending, ".cold") || g_str_equal(ending, "@plt") || g_str_equal(ending, "@ifunc"))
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

bool symbol_matches(const char *wanted, const struct trbe_symbol *symbol)
{
	const unsigned int rules = NAME_WILDCARDS | NAME_PARAMETERS | NAME_COPIES;

	return function_name_matches(wanted, symbol->name, rules) ||
	       (symbol->short_name != symbol->name &&
		(function_name_matches(wanted, symbol->short_name, rules) ||
		 !g_strcmp0(wanted, symbol->linkage_name)));
}
