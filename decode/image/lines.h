/* SPDX-License-Identifier: GPL-2.0 */
/* An image's source lines and scopes. They are read on first use, from any thread. */
#ifndef TRBE_IMAGE_LINES_H
#define TRBE_IMAGE_LINES_H

#include "decode/image/symbols.h"

struct lines *lines_of(struct trbe_image *image);

/* The innermost inlined copy at @address, or NULL. Lowers @end to where the answer may change. */
const struct trbe_inline *inline_at(struct trbe_image *image, u64 address, u64 *end);

#endif
