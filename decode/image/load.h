/* SPDX-License-Identifier: GPL-2.0 */
/* Finds and reads an image's files on first use, from any thread. */
#ifndef TRBE_IMAGE_LOAD_H
#define TRBE_IMAGE_LOAD_H

#include "decode/image/image.h"

/* Returns whether the image has bytes. */
bool image_load(struct trbe_image *image);

/* The code at an image address, with the size of what follows in @size; or NULL. */
const u8 *image_code(struct trbe_image *image, u64 address, size_t *size);

/* Its separate debug file, vmlinux or module file, which is looked for on first use; or NULL. */
const struct found_file *image_debug_file(struct trbe_image *image);

/* The file that has the DWARF for a loaded image, or the symbols that it lacks; or NULL. */
const struct found_file *dwarf_file(struct trbe_image *image);

#endif
