/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel and its modules. They patch their own text (alternatives, static keys, ftrace), so
 * that only a copy of memory has all the bytes that ran. Without one, their files have the rest.
 */
#ifndef TRBE_IMAGE_KERNEL_H
#define TRBE_IMAGE_KERNEL_H

#include "decode/image/image.h"
#include "decode/image/kallsyms.h"

/* Fails unless @path is the ELF file of an arm64 kernel. */
int check_vmlinux(const char *path, struct trbe_error *err);

/* For image_load(): reads the text of the kernel or of a module. */
void kernel_load(struct trbe_image *image);

/* Adds the image's symbols from kallsyms, and returns whether there were any. */
bool kernel_add_symbols(struct trbe_image *image, struct symbols *symbols);

#endif
