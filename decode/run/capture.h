/* SPDX-License-Identifier: GPL-2.0 */
/* An open capture: its recording, and the machine that the recording describes. */
#ifndef TRBE_RUN_CAPTURE_H
#define TRBE_RUN_CAPTURE_H

#include "decode/image/machine.h"
#include "decode/input/input.h"
#include "decode/input/perf/reader.h"
#include "decode/run/threads.h"

struct trbe_capture {
	struct reporter *reporter;
	struct recording *recording;
	struct machine *machine;
	struct perf_reader *stream; /* or NULL */
	struct decode_settings settings;
	GRWLock feeding; /* held by a thread that decodes ahead, so that trbe_feed() waits for it */
};

/* As trbe_open(). @file is what map_input_file() made of @path, or NULL. */
struct trbe_capture *capture_open(const char *path, GBytes *file, const struct trbe_open_opts *opts,
				  struct trbe_error *err);

/* For the images of an input that is counted already. */
struct trbe_capture *capture_without_trace(const char *path, GBytes *file,
					   const struct trbe_open_opts *opts,
					   struct trbe_error *err);

/*
 * Returns a reference to the AUX buffers that a consumer has yet to decode, or NULL if there are
 * none. @taken is the consumer's own, and starts as false.
 */
GArray *capture_next_aux_buffers(struct trbe_capture *capture, bool *taken);

/* The bytes of trace in @aux_buffers, as progress counts them. */
u64 aux_buffers_size(const GArray *aux_buffers);

#endif
