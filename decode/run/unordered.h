/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes a capture on several threads, for a consumer that does not care about the order. */
#ifndef TRBE_RUN_UNORDERED_H
#define TRBE_RUN_UNORDERED_H

#include "decode/run/capture.h"
#include "decode/run/decoder.h"

/*
 * Called from several threads at once. Each has a number below the number of jobs, and no two calls
 * with the same @worker overlap. An AUX buffer without bytes gives one slice, its gap.
 */
typedef void ops_fn(void *context, unsigned int worker, const struct aux_buffer *aux,
		    const struct ops *ops);

struct unordered;

struct unordered *unordered_new(struct trbe_capture *capture,
				const struct decode_settings *settings, ops_fn *consume,
				void *context);
void unordered_free(struct unordered *unordered);

/* Decodes all that has not been decoded yet. */
void unordered_run(struct unordered *unordered);

struct engine_stats unordered_stats(const struct unordered *unordered);

#endif
