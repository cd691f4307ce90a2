/* SPDX-License-Identifier: GPL-2.0 */
/* An image's functions. They are read on first use, from any thread. */
#ifndef TRBE_IMAGE_SYMBOLS_H
#define TRBE_IMAGE_SYMBOLS_H

#include "decode/image/load.h"

/* The first function that ends after the image address, which it need not hold; or NULL. */
const struct trbe_symbol *symbol_from(struct trbe_image *image, u64 address);

/* The function that holds it, or NULL. @image may be NULL. */
const struct trbe_symbol *symbol_at(struct trbe_image *image, u64 address);

/* Points @symbol at each function in turn, in the order of their addresses. */
#define for_each_symbol(symbol, image)                   \
	for ((symbol) = symbol_from(image, 0); (symbol); \
	     (symbol) = symbol_from(image, (symbol)->end))

#endif
