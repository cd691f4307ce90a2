/* SPDX-License-Identifier: GPL-2.0 */
/* The INI files of an Arm snapshot. Names match in any letter case, and a key may repeat. */
#ifndef TRBE_INPUT_SNAPSHOT_INI_FILE_H
#define TRBE_INPUT_SNAPSHOT_INI_FILE_H

#include "decode/base/util.h"

struct ini_entry {
	char *section;
	char *key; /* without a suffix in brackets, as in TRCIDR0(0x078) */
	char *value;
	unsigned int header; /* how many [section] lines came before it */
};

struct ini_file {
	char *path; /* for messages */
	GArray *entries;
};

struct ini_file *ini_file_parse(const char *path, GBytes *text, struct trbe_error *err);
void ini_file_free(struct ini_file *file);

static inline bool same_name(const char *a, const char *b)
{
	return !g_ascii_strcasecmp(a, b);
}

/* The entries under the same [section] line as @entry, as a file that borrows from @file. */
struct ini_file *ini_file_part(const struct ini_file *file, const struct ini_entry *entry);

/* The first value of @key, or NULL. */
const char *ini_find(const struct ini_file *file, const char *section, const char *key);

/* The value of @key. If it has none, or two that differ, returns NULL and fills in @err. */
const char *ini_get(const struct ini_file *file, const char *section, const char *key,
		    struct trbe_error *err);

/* A decimal or 0x number. If it is absent and not @required, @number stays as it is. */
int ini_get_number(const struct ini_file *file, const char *section, const char *key, bool required,
		   u64 *number, struct trbe_error *err);

#endif
