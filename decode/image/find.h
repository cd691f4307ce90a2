/* SPDX-License-Identifier: GPL-2.0 */
/* Where an image's files are looked for. */
#ifndef TRBE_IMAGE_FIND_H
#define TRBE_IMAGE_FIND_H

#include "decode/image/image.h"

/* A packed capture keeps the traced machine's files in this folder. */
#define PACKED_ROOT "symfs"

/* Returns that folder's path, or NULL if there is none. */
char *packed_root(const struct recording *recording);

typedef bool accept_fn(struct trbe_image *image, const struct found_file *file);

/* Search for the image's code, or for its debug file, and store what they find in the image. */
void find_code_file(struct trbe_image *image);
void find_debug_file(struct trbe_image *image);

/* Leaves the module's .ko as its debug file. */
void find_module(struct trbe_image *image);

/* The file to which dwz has moved what @dwarf shares with others, or NULL. The image keeps it. */
const struct found_file *find_supplement(struct trbe_image *image, const struct found_file *dwarf);

/* Leaves the first candidate that passes @accept as the image's debug file. */
void find_vmlinux(struct trbe_image *image, accept_fn *accept);

/* Returns whether @file has been filled in. */
bool find_jitdump(struct trbe_image *image, struct found_file *file);

/* Whether the loaded image is one of the files that the user gave, or the user gave none. */
bool is_given(const struct trbe_image *image);

/* The path under a root at which the image's code, or its debug file, will be found again. */
char *code_file_home(const struct trbe_image *image);
char *debug_file_home(const struct trbe_image *image);
char *supplement_home(const struct trbe_image *image);

/* Where the code will be found by its build ID; NULL if it has none. */
char *code_file_id_home(const struct trbe_image *image);

#endif
