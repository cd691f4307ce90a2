/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A landing pad is where a function goes on if a call in it ends with an exception, to catch that
 * or to clean up. All addresses are image addresses.
 */
#ifndef TRBE_IMAGE_LANDING_PADS_H
#define TRBE_IMAGE_LANDING_PADS_H

#include "decode/image/image.h"

/* That of the instruction which holds the byte at @site, or TRBE_NO_ADDRESS. */
u64 landing_pad_of(struct trbe_image *image, u64 site);

bool is_landing_pad(struct trbe_image *image, u64 address);

#endif
