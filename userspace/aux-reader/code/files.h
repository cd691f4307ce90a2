/* SPDX-License-Identifier: GPL-2.0 */
/* The files that processes map as code, where a path and a build ID will not do to find them. */
#ifndef TRBE_AUX_READER_CODE_FILES_H
#define TRBE_AUX_READER_CODE_FILES_H

#include "userspace/aux-reader/code/outbox.h"
#include "userspace/aux-reader/proc.h"

struct files;

struct files *files_new(struct outbox *outbox);
void files_free(struct files *files);

struct mapped {
	const struct proc_mapping *mapping;
	int pid, tid;
	u64 time;      /* of the mapping's record */
	bool identify; /* record the file's checksum, if it has no build ID */
	bool keep; /* copy it into the capture, once, if its name does not lead to it from here */
};

void files_note(struct files *files, const struct mapped *mapped);

/* Keeps the names that a JIT compiler gives its code in /tmp/perf-PID.map, if there is one. */
void files_follow_perf_map(struct files *files, int pid, int tid);

/* Copies what has been added to the jitdumps and perf maps that are kept. */
void files_follow(struct files *files);

/* Keeps a file that has been deleted, or renamed since it was noted, as an upgrade may do. */
void files_keep_if_gone(struct files *files, int fd);
void files_keep_if_renamed(struct files *files, const struct proc_mapping *mapping);

/* Whether the file has been written in place since it was last noted. */
bool files_was_written(struct files *files, const struct proc_mapping *mapping);

#endif
