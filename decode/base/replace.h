/* SPDX-License-Identifier: GPL-2.0 */
/* Which files an output may replace. A slip on the command line must not cost a capture. */
#ifndef TRBE_BASE_REPLACE_H
#define TRBE_BASE_REPLACE_H

#include "decode/base/util.h"

/*
 * Fails unless @path is new, is no regular file, is text that belongs to no capture's folder, or is
 * an earlier output of the same kind. @is_earlier tells that from the file's first bytes, and is
 * NULL for an output that is text.
 */
int output_may_replace(const char *path, bool (*is_earlier)(GBytes *start), struct trbe_error *err);

/* An @is_earlier for a new capture. */
bool starts_as_perf_data(GBytes *start);

#endif
