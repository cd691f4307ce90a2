/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel module's file, laid out as the kernel loads it. Its image addresses are offsets from the
 * start of its text. Code that only runs at loading lies elsewhere, and is left out.
 */
#ifndef TRBE_IMAGE_MODULE_FILE_H
#define TRBE_IMAGE_MODULE_FILE_H

#include "decode/image/image.h"

/* Where the section of that name starts, or TRBE_NO_ADDRESS if the file does not settle that. */
u64 module_section_address(Elf *elf, const char *name);

/* Makes the image's text, with its patch sites, from its debug file. Notes why if that fails. */
void module_load_text(struct trbe_image *image);

void module_add_symbols(Elf *elf, struct symbols *symbols);

#endif
