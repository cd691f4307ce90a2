/* SPDX-License-Identifier: GPL-2.0 */
/* The text of the source files that debug information names. */
#ifndef TRBE_IMAGE_SOURCE_FILES_H
#define TRBE_IMAGE_SOURCE_FILES_H

#include "decode/image/image.h"

struct source_files;

struct source_files *source_files_new(void);
void source_files_free(struct source_files *files);

/* The line of a file that @image was built from, without its ending; or NULL. It lives as @files does. */
const char *source_text(struct source_files *files, const struct trbe_image *image,
			const char *path, unsigned int line);

#endif
