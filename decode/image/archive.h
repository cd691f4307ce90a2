/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A file that holds ELF files, uncompressed and each at the start of a page, so that they can be mapped
 * from there. Android's APKs are such ZIP files.
 */
#ifndef TRBE_IMAGE_ARCHIVE_H
#define TRBE_IMAGE_ARCHIVE_H

#include "decode/image/image.h"

/* In an image's name, this parts the archive's path from the member's. */
#define MEMBER_MARK "!/"

/* Gives the image the parts of each Arm ELF file in @file. Returns whether there is any. */
bool archive_accepts(struct trbe_image *image, const struct found_file *file);

/* The bytes from the member of that name to the archive's end, or NULL. */
GBytes *archive_member(GBytes *archive, const char *wanted);

#endif
