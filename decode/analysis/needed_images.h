/* SPDX-License-Identifier: GPL-2.0 */
/* Which images a capture's trace runs through, and which of those cannot be found. */
#ifndef TRBE_ANALYSIS_NEEDED_IMAGES_H
#define TRBE_ANALYSIS_NEEDED_IMAGES_H

#include "decode/run/capture.h"

struct needed_image {
	struct trbe_image *image;
	const char *problem; /* why its code was not found, or NULL if it was */
};

/*
 * Decodes the trace with @opts, and returns an array of struct needed_image, missing ones first.
 * Memory dumps that were found are left out, since they are part of the capture itself.
 */
GArray *needed_images(struct trbe_capture *capture, const struct trbe_counts_opts *opts,
		      struct trbe_error *err);

#endif
