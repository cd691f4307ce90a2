/* SPDX-License-Identifier: GPL-2.0 */
/* How a profile knows the same binary again, in any capture and as a file. */
#ifndef TRBE_ANALYSIS_PROFILE_BINARY_ID_H
#define TRBE_ANALYSIS_PROFILE_BINARY_ID_H

#include "decode/image/image.h"

/* Where _text was in the kernel that ran. */
u64 kernel_text(const struct trbe_image *image);

/* The build ID that the capture gives for @image, or once that is loaded the file's own. */
const struct build_id *recorded_id(const struct trbe_image *image);

/*
 * What a profile knows @image by: its build ID or, for a file that has none, a digest of its
 * code. The size is 0 if there is neither.
 */
struct build_id profile_id(const struct trbe_image *image);

#endif
