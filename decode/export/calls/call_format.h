/* SPDX-License-Identifier: GPL-2.0 */
/* The formats for profile viewers, which have calls and inclusive costs as well as counts. */
#ifndef TRBE_EXPORT_CALLS_CALL_FORMAT_H
#define TRBE_EXPORT_CALLS_CALL_FORMAT_H

#include "decode/base/util.h"

struct call_format {
	void *(*start)(void);
	/* Walks the capture, and brings @counts up to date on the way. It keeps nothing of either. */
	void (*add)(void *writer, struct trbe_counts *counts);
	GBytes *(*finish)(void *writer);
	void (*free)(void *writer);
};

extern const struct call_format callgrind_format, pprof_format;

/* Whether a file that starts with @bytes is one that pprof_format made. */
bool is_pprof_profile(GBytes *bytes);

#endif
