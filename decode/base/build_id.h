/* SPDX-License-Identifier: GPL-2.0 */
/* The GNU build ID of an ELF file: a hash that tells one build from every other. */
#ifndef TRBE_BASE_BUILD_ID_H
#define TRBE_BASE_BUILD_ID_H

#include <libelf.h>

#include "decode/base/util.h"

/* The kernel and perf.data have room for no more. */
#define MAX_BUILD_ID_SIZE 20

struct build_id {
	u8 size;		     /* 0 if unknown */
	u8 bytes[MAX_BUILD_ID_SIZE]; /* padded with zeros */
};

/* Both cut an ID that is too long, as perf does. @elf may be NULL. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);
struct build_id read_build_id(Elf *elf);

/* As read_build_id(), but an ID that is too long counts as none, as it does for the kernel. */
struct build_id read_uncut_build_id(Elf *elf);

/*
 * What stands in for a build ID that a file lacks: the size and the CRC-32 of its code, which
 * stripping does not change. It is 0 if @elf is NULL, has no code or cannot be read.
 */
u64 code_checksum(Elf *elf);

bool same_build_id(const struct build_id *a, const struct build_id *b);

/* Lower-case hexadecimal. Free it with g_free(). */
char *build_id_text(const struct build_id *id);

/* "FOLDER/.build-id/ab/cdef" and then @ending, where GDB and perf keep files. Free it too. */
char *build_id_path(const struct build_id *id, const char *folder, const char *ending);

/* The folder of this user's perf build-id cache. Free it too. */
char *perf_cache_folder(void);

#endif
