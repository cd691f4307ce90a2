/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes a capture on several threads, for a consumer that does not care about the order. */
#ifndef TRBE_RUN_UNORDERED_H
#define TRBE_RUN_UNORDERED_H

#include "decode/run/capture.h"
#include "decode/run/decoder.h"

struct unordered;

struct unordered *unordered_new(struct trbe_capture *capture,
				const struct decode_settings *settings, enum detail detail,
				struct ops_sink sink);
void unordered_free(struct unordered *unordered);

/* Decodes all that has not been decoded yet. */
void unordered_run(struct unordered *unordered);

/*
 * Leaves the decoding to a merge of the whole capture, which must show all its ops to the result.
 * Returns NULL if it is too late for that, or if a merge would decode with other settings.
 */
const struct ops_sink *unordered_delegate(struct unordered *unordered);

#endif
