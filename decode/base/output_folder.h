/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A folder that appears whole or not at all. It is made under another name, where there are no links,
 * and so no path in it can lead out.
 */
#ifndef TRBE_BASE_OUTPUT_FOLDER_H
#define TRBE_BASE_OUTPUT_FOLDER_H

#include "decode/base/util.h"

struct output_folder {
	const char *name; /* as the user gave it */
	char *target, *draft;
	int files;
	struct trbe_error *err;
};

/* @name must be absent or an empty folder. If this succeeds, output_folder_close() must follow. */
int output_folder_open(struct output_folder *folder, const char *name, struct trbe_error *err);

/* @path has no "..". Returns 0 or a negative errno, with no message. */
int output_folder_write(struct output_folder *folder, const char *path, GBytes *bytes);

/* Fills in the message for such an errno, and returns that. */
int output_folder_fail(struct output_folder *folder, const char *path, int code);

/* Both of those. */
int output_folder_add(struct output_folder *folder, const char *path, GBytes *bytes);

/* Gives the folder its name if @status is 0, and else removes it. Returns the final status. */
int output_folder_close(struct output_folder *folder, int status);

#endif
