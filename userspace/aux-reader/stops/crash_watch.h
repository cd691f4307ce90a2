/* SPDX-License-Identifier: GPL-2.0 */
/* Inspects a process as it crashes, and leaves it alone until then. */
#ifndef TRBE_AUX_READER_STOPS_CRASH_WATCH_H
#define TRBE_AUX_READER_STOPS_CRASH_WATCH_H

#include "userspace/aux-reader/stops/journal.h"

/* Called by another thread, while the process that crashed is still held. */
typedef void crash_fn(void *context, const struct trbe_stop *crash);

struct crash_watch;

/*
 * Watches @pid, from its next exec on with @after_exec, and the children that it starts. Returns
 * NULL if this user may not use the kernel's tracepoints.
 */
struct crash_watch *crash_watch_new(int pid, bool after_exec, struct journal *journal,
				    crash_fn *crashed, void *context);
void crash_watch_free(struct crash_watch *watch);

#endif
