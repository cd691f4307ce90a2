/* SPDX-License-Identifier: GPL-2.0 */
/* What to call a thread or a function in a picture, also where the capture has no name for it. */
#ifndef TRBE_ANALYSIS_DISPLAY_NAMES_H
#define TRBE_ANALYSIS_DISPLAY_NAMES_H

#include "decode/base/util.h"

/* Free these with g_free(). They may hold any bytes. */
char *thread_display_name(struct trbe_capture *capture, int cpu, int tid);
char *function_display_name(const struct trbe_image *image, const struct trbe_symbol *symbol);

#endif
