/* SPDX-License-Identifier: GPL-2.0 */
/* An image's functions. They are read on first use, from any thread. */
#ifndef TRBE_IMAGE_SYMBOLS_H
#define TRBE_IMAGE_SYMBOLS_H

#include "decode/image/load.h"

/* The first function that ends after the image address, which it need not hold; or NULL. */
const struct trbe_symbol *symbol_from(struct trbe_image *image, u64 address);

#endif
