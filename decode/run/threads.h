/* SPDX-License-Identifier: GPL-2.0 */
/* How many threads decode, and how they start. */
#ifndef TRBE_RUN_THREADS_H
#define TRBE_RUN_THREADS_H

#include "decode/base/util.h"

struct decode_settings {
	enum trbe_engine engine;
	unsigned int jobs;  /* at least 1 */
	bool in_background; /* threads may go on between calls, which a fork() would not survive */
};

/* @jobs is as in struct trbe_open_opts. */
struct decode_settings decode_settings(enum trbe_engine engine, unsigned int jobs);

/* How many threads, counting the caller's, @bytes of trace are worth. */
unsigned int jobs_for(const struct decode_settings *settings, u64 bytes);

/* Returns NULL if the thread cannot start. It blocks all signals, which are the program's. */
GThread *start_worker(GThreadFunc work, void *context);

#endif
