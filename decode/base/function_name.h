/* SPDX-License-Identifier: GPL-2.0 */
/* Functions' names: how they are shown, and which of them a user's NAME stands for. */
#ifndef TRBE_BASE_FUNCTION_NAME_H
#define TRBE_BASE_FUNCTION_NAME_H

#include "decode/base/util.h"

/* A C++ or Rust symbol as it is shown, or NULL if it is not mangled. Free it with g_free(). */
char *demangle(const char *symbol);

/* The same without templates' arguments and parameters; never NULL. */
char *short_name_of(const char *symbol);

/* What a name is without the suffixes, such as ".isra.0" or ".cold", that differ between builds. */
char *name_without_copy(const char *name);

/* The ways in which a name may differ from what the user wrote. */
enum name_rules {
	NAME_WILDCARDS = 1 << 0,  /* "*" and "?" stand for other characters */
	NAME_PARAMETERS = 1 << 1, /* it goes on with a list of parameters */
	NAME_COPIES = 1 << 2,	  /* it goes on with a symbol version, or a suffix like ".isra.0" */
	NAME_MANGLED = 1 << 3,	  /* it is a symbol that may need to be demangled */
};

bool function_name_matches(const char *wanted, const char *name, unsigned int rules);

/* Whether a user's @wanted, which may have wildcards, stands for the function by any of its names. */
bool symbol_matches(const char *wanted, const struct trbe_symbol *symbol);

#endif
