/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The words of a vmlinux or a module that the kernel may replace with a branch, or whose branch it may
 * replace. The file does not say which way those went.
 */
#ifndef TRBE_IMAGE_PATCH_SITES_H
#define TRBE_IMAGE_PATCH_SITES_H

#include "decode/image/image.h"

/* The sizes of the kernel's struct alt_instr and struct jump_entry. Each starts with its site. */
#define ALTERNATIVE_SIZE 12
#define JUMP_ENTRY_SIZE	 16

/* In a struct alt_instr. A replacement of another length than the original's comes from a callback. */
#define ORIGINAL_LENGTH	   10
#define REPLACEMENT_LENGTH 11

/* The value of the symbol in .symtab, or 0. */
u64 symbol_value(Elf *elf, const char *name);

void add_patch_site(struct trbe_image *image, u64 address);

/* @entry is a struct alt_instr, and @replacement has its code or is NULL. */
void add_alternative(struct trbe_image *image, const u8 *entry, u64 site, const u8 *replacement);

/* ftrace turns the second of two NOPs at the start of a function into a call. */
void add_function_entry(struct trbe_image *image, u64 start);

/* Adds all of them for an image whose text is that of @vmlinux. */
void add_vmlinux_patch_sites(struct trbe_image *image, Elf *vmlinux);

void sort_patch_sites(struct trbe_image *image);

#endif
