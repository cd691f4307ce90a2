/* SPDX-License-Identifier: GPL-2.0 */
/* How the end of a thread's trace shows that it crashed, if the capture does not say which did. */
#ifndef TRBE_ANALYSIS_HISTORY_CRASH_SIGNS_H
#define TRBE_ANALYSIS_HISTORY_CRASH_SIGNS_H

#include "decode/base/util.h"

/* How far below the top of a stack the C library's raise() is. */
#define RAISE_DEPTH 3

static inline bool is_fault(unsigned int exception_type)
{
	const char *name = trbe_exception_name(exception_type);

	return strstr(name, "_fault") || g_str_equal(name, "alignment") ||
	       g_str_equal(name, "trap");
}

/* @symbol may be NULL. */
static inline bool raises_signal(const struct trbe_symbol *symbol)
{
	return symbol &&
	       g_strv_contains((const char *[]){ "raise", "gsignal", "abort", NULL }, symbol->name);
}

#endif
