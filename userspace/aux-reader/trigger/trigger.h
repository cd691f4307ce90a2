/* SPDX-License-Identifier: GPL-2.0 */
/* Notices the first call of a function in a process or its descendants, and holds the caller. */
#ifndef TRBE_AUX_READER_TRIGGER_TRIGGER_H
#define TRBE_AUX_READER_TRIGGER_TRIGGER_H

#include <trbe/record.h>

#include "userspace/aux-reader/trigger/functions.h"

struct trigger;

/*
 * Watches for the function at @site, which must outlive the trigger; with @after_exec, from
 * @pid's next exec on. Another thread calls @fired at most once: with TRBE_ENDING_CALLED before
 * the function's first instruction, or with TRBE_ENDING_CRASHED.
 */
struct trigger *trigger_new(int pid, bool after_exec, const struct site *site,
			    void (*fired)(void *context, enum trbe_ending why), void *context,
			    struct trbe_error *err);

/* Returns 0, or why some thread got no breakpoint. */
int trigger_free(struct trigger *trigger);

#endif
