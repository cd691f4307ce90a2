/* SPDX-License-Identifier: GPL-2.0 */
/* The text symbols in a copy of /proc/kallsyms. */
#ifndef TRBE_IMAGE_KALLSYMS_H
#define TRBE_IMAGE_KALLSYMS_H

#include "decode/base/util.h"

struct kernel_symbol {
	u64 address;
	const char *name;
	bool global;
};

struct kallsyms {
	GArray *symbols; /* by address */
	char *text;	 /* the file, into which their names point */
};

/* Takes over @text. Lines that it cannot read, and hidden addresses, are left out. */
struct kallsyms *kallsyms_parse(char *text);
void kallsyms_free(struct kallsyms *kallsyms);

static inline const struct kernel_symbol *kallsyms_item(const struct kallsyms *kallsyms, size_t n)
{
	return &g_array_index(kallsyms->symbols, struct kernel_symbol, n);
}

/* The number of symbols below @address. */
size_t kallsyms_below(const struct kallsyms *kallsyms, u64 address);

#endif
