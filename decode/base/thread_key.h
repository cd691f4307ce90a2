/* SPDX-License-Identifier: GPL-2.0 */
/* Tells one thread of execution from another. */
#ifndef TRBE_BASE_THREAD_KEY_H
#define TRBE_BASE_THREAD_KEY_H

#include "decode/base/util.h"

/*
 * Every CPU has an idle task of its own, although all have the ID 0. Where the trace names no
 * thread, all that runs on a CPU counts as one.
 */
static inline bool is_per_cpu_thread(int tid)
{
	return tid <= 0;
}

/*
 * @pid tells apart two threads that had the same ID in turn. To match threads from sources that
 * may not all know the process, always pass TRBE_NO_ID.
 */
static inline u64 thread_key(int cpu, int pid, int tid)
{
	return (u64)(u32)(is_per_cpu_thread(tid) ? cpu : pid) << 32 | (u32)tid;
}

#endif
