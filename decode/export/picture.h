/* SPDX-License-Identifier: GPL-2.0 */
/* What the timeline, the folded stacks and the page share. */
#ifndef TRBE_EXPORT_PICTURE_H
#define TRBE_EXPORT_PICTURE_H

#include <trbe/calls.h>

#include "decode/run/capture.h"
#include "decode/base/output.h"

/* Opens @path, unless it is the capture or a part of it. */
int picture_open(const struct trbe_capture *capture, const char *path, struct output_file **file,
		 struct trbe_error *err);

/* The same for a picture that is not text. @is_earlier is as for output_may_replace(). */
int picture_open_binary(const struct trbe_capture *capture, const char *path,
			bool (*is_earlier)(GBytes *start), struct output_file **file,
			struct trbe_error *err);

/* Completes @file. If the picture is @empty, it fails with -ENODATA and leaves no file. */
int picture_commit(const struct trbe_capture *capture, struct output_file *file, bool empty,
		   struct trbe_error *err);

#endif
