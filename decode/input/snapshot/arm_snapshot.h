/* SPDX-License-Identifier: GPL-2.0 */
/* Arm snapshot folders: trace buffers and memory dumps, described by INI files. */
#ifndef TRBE_INPUT_SNAPSHOT_ARM_SNAPSHOT_H
#define TRBE_INPUT_SNAPSHOT_ARM_SNAPSHOT_H

#include "decode/input/recording.h"

/* In [snapshot], this marks the work of trbe_import(), which is not counted as Arm's tools count. */
#define IMPORTED_KEY "imported_by"

bool is_arm_snapshot(const char *folder);
bool is_arm_snapshot_index(const char *path);

/* Reads recording->folder: the buffers that @wanted lists with commas, or all if that is NULL. */
int arm_snapshot_read(struct recording *recording, const char *wanted, struct trbe_error *err);

#endif
