/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel text that the capture's kcore lacks: modules and BPF programs that were loaded later. */
#ifndef TRBE_IMAGE_LATE_TEXT_H
#define TRBE_IMAGE_LATE_TEXT_H

#include "decode/image/image.h"
#include "decode/image/kept.h"

/* Makes the image that a CODE_KERNEL_MAP record announces. */
struct trbe_image *late_text_new(const struct image_source *source,
				 const struct code_record *record);

/* Takes the other CODE_KERNEL records, unless the image is already in use. */
void late_text_add(struct trbe_image *image, const struct code_record *record);

/* For image_load(). */
void late_text_load(struct trbe_image *image);

#endif
