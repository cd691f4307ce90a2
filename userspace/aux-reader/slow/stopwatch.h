/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pairs the starts and the ends of a function's calls. A call is known by its stack pointer, which is
 * the same at both ends, and differs between threads, coroutines and the levels of a recursion.
 */
#ifndef TRBE_AUX_READER_SLOW_STOPWATCH_H
#define TRBE_AUX_READER_SLOW_STOPWATCH_H

#include "decode/base/util.h"

/* A thread has come to a breakpoint. */
struct hit {
	u64 time;
	int pid, tid;
	u64 pc, sp;
	u64 lr; /* x30, without a signature */
};

struct stopwatch {
	GHashTable *calls; /* those that have not ended */
	bool loops_to_start;
	u64 started;
};

void stopwatch_init(struct stopwatch *watch, bool loops_to_start);
void stopwatch_clear(struct stopwatch *watch);

void stopwatch_start(struct stopwatch *watch, const struct hit *hit);

/* For a hit at a return instruction or address. Returns whether it ends a call, and its @begin. */
bool stopwatch_stop(struct stopwatch *watch, const struct hit *hit, u64 *begin);

/* After hits have been lost, an end might be paired with the start of an earlier call. */
void stopwatch_forget(struct stopwatch *watch);

#endif
