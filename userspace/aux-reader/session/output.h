/* SPDX-License-Identifier: GPL-2.0 */
/* Turns records in a pipe's form into a perf.data file. */
#ifndef TRBE_AUX_READER_SESSION_OUTPUT_H
#define TRBE_AUX_READER_SESSION_OUTPUT_H

#include "userspace/aux-reader/records.h"
#include "userspace/aux-reader/synthesize/kernel.h"

struct output;

/*
 * Starts a file with the @synthesized records, which hold all the attributes, features and build
 * IDs. With a @kernel it starts a folder. "-", a pipe or a device gets the records as they are.
 * After a failure, what was at @path is still there.
 */
struct output *output_open(const char *path, const GByteArray *synthesized,
			   const struct kernel *kernel, struct trbe_error *err);

/* Takes whole records. After a failure it ignores them, and output_close() tells of it. */
bool output_write(struct output *output, const GByteArray *records);

/* Leaves a file that can be read, if need be by giving up the end of its trace. Frees @output. */
int output_close(struct output *output, struct trbe_error *err);

#endif
