/* SPDX-License-Identifier: GPL-2.0 */
/* How many threads decode, and how they start. */
#ifndef TRBE_RUN_THREADS_H
#define TRBE_RUN_THREADS_H

#include "decode/base/util.h"

struct decode_settings {
	enum trbe_engine engine;
	unsigned int jobs; /* at least 1 */
};

/* @jobs may be 0, for one on each CPU that we may use. */
struct decode_settings decode_settings(enum trbe_engine engine, unsigned int jobs);

/* How many threads, counting the caller's, @bytes of trace are worth. */
unsigned int jobs_for(const struct decode_settings *settings, u64 bytes);

/* Returns NULL if the thread cannot start. It blocks all signals, which are the program's. */
GThread *start_worker(GThreadFunc work, void *context);

#endif
