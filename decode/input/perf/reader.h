/* SPDX-License-Identifier: GPL-2.0 */
/* Fills a recording from perf's records, whether they come from a file or from live rings. */
#ifndef TRBE_INPUT_PERF_READER_H
#define TRBE_INPUT_PERF_READER_H

#include "decode/input/recording.h"

/* Reads recording->file. */
int perf_read(struct recording *recording, struct trbe_error *err);

struct perf_reader;

struct perf_reader *perf_reader_new(struct recording *recording);
void perf_reader_free(struct perf_reader *reader);

/* As trbe_feed(). */
int perf_reader_feed(struct perf_reader *reader, const void *records, size_t size,
		     struct trbe_error *err);

#endif
