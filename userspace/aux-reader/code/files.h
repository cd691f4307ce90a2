/* SPDX-License-Identifier: GPL-2.0 */
/* The files that processes map as code, where a path and a build ID will not do to find them. */
#ifndef TRBE_AUX_READER_CODE_FILES_H
#define TRBE_AUX_READER_CODE_FILES_H

#include "userspace/aux-reader/code/outbox.h"
#include "userspace/aux-reader/proc.h"

struct files;

struct files *files_new(struct outbox *outbox);
void files_free(struct files *files);

/* Records the checksum of a file without a build ID. @time is that of the mapping's record. */
void files_identify(struct files *files, int pid, int tid, const struct proc_mapping *mapping,
		    u64 time);

/* Copies the file into the capture, once, if its name does not lead to it from here. */
void files_keep(struct files *files, int tid, const struct proc_mapping *mapping);

#endif
