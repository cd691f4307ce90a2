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

/* Has @draw write a walk over the calls to @path. It returns whether it met any instruction. */
int picture_write(struct trbe_capture *capture, const struct trbe_events_opts *opts,
		  const char *path,
		  bool (*draw)(struct trbe_capture *capture, struct trbe_calls *calls, FILE *out),
		  struct trbe_error *err);

/* Free these with g_free(). They may hold any bytes. */
char *picture_thread_name(struct trbe_capture *capture, const struct trbe_step *step);
char *picture_function_name(const struct trbe_image *image, const struct trbe_symbol *symbol);

/* As in the counts, all of an image's code that has no symbol is one function. */
static inline const void *function_key(const struct trbe_frame *frame)
{
	return frame->symbol ? (const void *)frame->symbol : frame->location.image;
}

#endif
