/* SPDX-License-Identifier: GPL-2.0 */
/* The entries of an A64 procedure linkage table, which have no symbols of their own. */
#ifndef TRBE_IMAGE_PLT_H
#define TRBE_IMAGE_PLT_H

#include "decode/base/elf_file.h"

struct plt_stub {
	u64 start, end;
	const char *name; /* of its target, or NULL if that is an IFUNC in the same file */
	u64 resolver;	  /* the address of that IFUNC's resolver */
};

GArray *plt_stubs(Elf *elf);

#endif
