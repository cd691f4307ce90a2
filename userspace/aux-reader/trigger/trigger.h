/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a process and its descendants under ptrace, to catch a function's first call or a crash. */
#ifndef TRBE_AUX_READER_TRIGGER_TRIGGER_H
#define TRBE_AUX_READER_TRIGGER_TRIGGER_H

#include <trbe/record.h>

#include "userspace/aux-reader/stops/journal.h"
#include "userspace/aux-reader/trigger/functions.h"

struct trigger;

struct trigger_plan {
	int pid;
	bool after_exec;	 /* watch from @pid's next exec on */
	const struct site *site; /* it must outlive the trigger */
	const char *function;	 /* its name */
	bool keep_callers;
	struct journal *journal;

	/*
	 * Another thread calls both at most once, in this order: before the function's first
	 * instruction, or at a crash. With no @site it calls only @fired, at each crash.
	 */
	void (*freeze)(void *context);
	void (*fired)(void *context, const struct trbe_stop *stop);
	void *context;
};

struct trigger *trigger_new(const struct trigger_plan *plan, struct trbe_error *err);

/* Returns 0, or why some thread got no breakpoint. */
int trigger_free(struct trigger *trigger);

#endif
