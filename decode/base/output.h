/* SPDX-License-Identifier: GPL-2.0 */
/* Output files that appear whole or not at all. */
#ifndef TRBE_BASE_OUTPUT_H
#define TRBE_BASE_OUTPUT_H

#include <stdio.h>

#include "decode/base/util.h"

struct output_file {
	FILE *stream; /* its errors need no checking before the commit */
	char *name;
	char *target;	 /* the name, with links resolved */
	char *temporary; /* or NULL, if the stream leads straight to the target */
	bool unnamed;	 /* the file is given the name @temporary only at the commit */
};

/* Fails if @path is @input, or a file that exists in the folder @input. Either may be "-". */
int output_file_spares(const char *path, const char *input, struct trbe_error *err);

/*
 * A regular file is written under another name, and replaces @path at the commit. Standard output
 * ("-"), a device, a FIFO and /dev/fd/N are written directly.
 */
struct output_file *output_file_open(const char *path, struct trbe_error *err);

/* Fails if any write did, and then leaves what was at the path as it was. */
int output_file_commit(struct output_file *file, struct trbe_error *err);

/* Discards the file unless it was committed. */
void output_file_free(struct output_file *file);

typedef struct output_file output_file_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(output_file_t, output_file_free)

#endif
