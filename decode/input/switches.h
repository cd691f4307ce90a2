/* SPDX-License-Identifier: GPL-2.0 */
/* When each thread was off its CPU, going by the kernel's context-switch records. */
#ifndef TRBE_INPUT_SWITCHES_H
#define TRBE_INPUT_SWITCHES_H

#include "decode/input/recording.h"

enum thread_state {
	THREAD_RUNS,
	THREAD_WAITS, /* it blocked; this lasts until it has a CPU again */
	THREAD_PREEMPTED,
};

struct thread_switch {
	u64 time : 62;
	u64 state : 2; /* from then on */
};

void add_switch(struct recording *recording, int tid, u64 time, enum thread_state state);

/* A thread's switches in time order, or NULL. */
const GArray *switches_of(struct recording *recording, int tid);

#endif
