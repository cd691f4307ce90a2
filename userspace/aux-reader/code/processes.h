/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The traced processes: when to look at their memory, and what of that is news for the capture.
 * Any thread may call these.
 */
#ifndef TRBE_AUX_READER_CODE_PROCESSES_H
#define TRBE_AUX_READER_CODE_PROCESSES_H

#include "userspace/aux-reader/code/files.h"

struct processes;

struct processes *processes_new(struct outbox *outbox, struct files *files);
void processes_free(struct processes *processes);

/* A process that was running before the recording. Without @keep, its files are copied only once it has run. */
void process_found(struct processes *processes, int pid, bool keep);

void process_forked(struct processes *processes, int pid);
void process_mapped(struct processes *processes, int pid, int tid,
		    const struct proc_mapping *mapping, u64 time);

/* Current kernels tell of an exit while the memory is still there. */
void process_exiting(struct processes *processes, int pid, int tid);

/* Looks at them all. Unless that is @needed, it is left out if the looks have cost too much. */
void processes_review(struct processes *processes, bool needed);

#endif
