/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Data that grows with the capture and is read again later. It goes to a temporary file, so that
 * the heap stays small. A spool starts zeroed, and creates its file on first use.
 */
#ifndef TRBE_BASE_SPOOL_H
#define TRBE_BASE_SPOOL_H

#include <stdio.h>

#include "decode/base/util.h"

struct spool {
	FILE *file;
	u64 size;
	int error;	/* the first failure, as a negative errno; nothing is added after it */
	GBytes *mapped; /* as of the last spool_map() */
};

/* A failure shows in the next spool_flush() or spool_map(). */
void spool_add(struct spool *spool, const void *data, size_t size);

/* Fails unless all that was added is in the file. @what names the data in the message. */
int spool_flush(struct spool *spool, const char *what, struct trbe_error *err);

/* The same, and then all of it can be read. More may be added afterwards. */
int spool_map(struct spool *spool, const char *what, struct trbe_error *err);

/* The data at @offset, valid until the next spool_map(); NULL if that is not mapped. */
const void *spool_at(const struct spool *spool, u64 offset);

void spool_clear(struct spool *spool);

#endif
