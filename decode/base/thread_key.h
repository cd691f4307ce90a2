/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRBE_BASE_THREAD_KEY_H
#define TRBE_BASE_THREAD_KEY_H

#include "decode/base/util.h"

/* What has a call stack of its own: a thread, or a CPU where the trace names no thread. */
static inline u64 thread_key(int cpu, int pid, int tid)
{
	return (u64)(u32)(tid == TRBE_NO_ID ? cpu : pid) << 32 | (u32)tid;
}

#endif
