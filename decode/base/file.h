/* SPDX-License-Identifier: GPL-2.0 */
/* Opening, mapping and writing files. Inputs are mapped, so that their size costs no heap. */
#ifndef TRBE_BASE_FILE_H
#define TRBE_BASE_FILE_H

#include "decode/base/util.h"

/*
 * Maps the regular file at @path. With a @root, @path is resolved as if that folder were "/", so
 * that neither ".." nor a link can leave it. Returns 0 or a negative errno.
 */
int map_file(const char *root, const char *path, GBytes **bytes);

/* A message for an errno that map_file() returned. */
const char *file_error(int code);

/*
 * Opens @path as map_file() does, even if it is no regular file. Returns a descriptor or a negative
 * errno.
 */
int open_file(const char *root, const char *path);

/* @path as it is under a root: absolute, and without "." or "..". Free it with g_free(). */
char *path_in_root(const char *path);

/* Maps all that can be read from @fd. A pipe goes through a temporary file. */
int map_descriptor(int fd, GBytes **bytes);

/* Creates a file with no name in TMPDIR. Returns a descriptor or a negative errno. */
int open_scratch_file(void);

/* Returns 0 or a negative errno. Unless @written is NULL, adds the bytes written to it either way. */
int write_all(int fd, const void *data, size_t size, u64 *written);

#endif
