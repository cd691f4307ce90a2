/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the code that a process has in memory and that no file has. This takes no lock. */
#ifndef TRBE_AUX_READER_CODE_LOOK_H
#define TRBE_AUX_READER_CODE_LOOK_H

#include "decode/input/perf/code_format.h"
#include "userspace/aux-reader/proc.h"

/* Pages of one mapping that follow each other, and were found in the same state. */
struct page_run {
	u64 start, size;
	bool clean; /* they are the file's own */
	bool of_file;
	u8 *bytes; /* NULL if they are clean or cannot be read */
	u16 flags; /* CODE_SEALED */
	bool writable;
};

struct look {
	int tid;
	int pagemap, mem;
	GArray *runs;
	u64 cost; /* about as many bytes could have been copied in the time that it took */
};

void look_init(struct look *look, int tid);
void look_clear(struct look *look);

/* Whether the mapping is a private one of a file, whose pages are the file's until written. */
bool maps_file(const struct proc_mapping *mapping);

void look_at(struct look *look, const struct proc_mapping *mapping);

/*
 * Reads the process's mappings again, and drops what is no longer executable: that may have been
 * unmapped, or be in the middle of a change. Fills in the flags of the rest. If the process has gone, a
 * file's page that was seen to be written stays, as if it were writable.
 */
void look_confirm(struct look *look);

#endif
