/* SPDX-License-Identifier: GPL-2.0 */
/* What the recorder kept of files: the checksums of some, and the whole of others. */
#ifndef TRBE_IMAGE_KEPT_H
#define TRBE_IMAGE_KEPT_H

#include "decode/base/elf_file.h"
#include "decode/input/perf/code_format.h"
#include "decode/input/recording.h"

/* Stands for the checksum of a file that changed before the recorder could read it. */
#define CHECKSUM_MISSED 1

/* A record of the recorder's, taken apart. */
struct code_record {
	struct code_body body;
	const u8 *data; /* what follows the body; it lives as long as the recording */
	size_t size;	/* of that, with any padding */
};

struct code_record code_record_of(const struct sideband *sideband);

struct kept;

struct kept *kept_new(void);
void kept_free(struct kept *kept);

/* Takes a CODE_CHECKSUM, CODE_FILE or CODE_JOURNAL record, and ignores any other. */
void kept_add(struct kept *kept, const struct code_record *record);

/* The checksum of the file that a SIDEBAND_MMAP maps, or 0. */
u64 kept_checksum(const struct kept *kept, const struct sideband *mmap);

/* The file with that build ID, or if @checksum is not 0 with that; or NULL. */
GBytes *kept_file(const struct kept *kept, const struct build_id *id, u64 checksum);

/* As much as has come of the jitdump that a process mapped at @address, or of its perf map; or NULL. */
GByteArray *kept_journal(const struct kept *kept, int pid, u64 address);

#endif
