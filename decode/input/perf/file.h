/* SPDX-License-Identifier: GPL-2.0 */
/* The header and the sections around the records of a perf.data file. */
#ifndef TRBE_INPUT_PERF_FILE_H
#define TRBE_INPUT_PERF_FILE_H

#include "decode/input/perf/stream.h"

/* As perf_stream_feed(), for a whole file. Its features and build IDs come first, as records. */
int perf_stream_read_file(struct perf_stream *stream, GBytes *bytes, struct trbe_error *err);

/* Whether the file has the pipe form, whose header does not say how long it is. */
bool is_perf_pipe(GBytes *bytes);

#endif
