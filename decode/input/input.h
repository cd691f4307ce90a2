/* SPDX-License-Identifier: GPL-2.0 */
/* Opens what the user names, and hands it to the reader of its format. */
#ifndef TRBE_INPUT_INPUT_H
#define TRBE_INPUT_INPUT_H

#include "decode/input/recording.h"

/* What messages call the input at @path. */
const char *input_name(const char *path);

/* "-" is standard input, even beside a folder of that name. */
bool input_is_folder(const char *path);

/* Maps a file, a pipe or "-". */
int map_input_file(const char *path, GBytes **file, struct trbe_error *err);

/* Reads a file, a folder or "-". @buffer selects one buffer of an Arm snapshot, or is NULL. */
int recording_read(struct recording *recording, const char *path, const char *buffer,
		   struct trbe_error *err);

#endif
