/* SPDX-License-Identifier: GPL-2.0 */
/*
 * GDB cannot step over, or back out of, a function whose bounds it does not know. So a stripped
 * file gets a stand-in for its debug file, with a symbol for each function that has no name.
 */
#ifndef TRBE_EXPORT_GDB_SYMBOL_FILE_H
#define TRBE_EXPORT_GDB_SYMBOL_FILE_H

#include "decode/image/image.h"

/* NULL if the image needs none, or has no build ID by which GDB would accept one. */
GBytes *make_symbol_file(struct trbe_image *image);

#endif
