/* SPDX-License-Identifier: GPL-2.0 */
/* What a process dies of: from a tracee's stop, or afterwards from its exit status. */
#ifndef TRBE_AUX_READER_STOPS_DEATH_H
#define TRBE_AUX_READER_STOPS_DEATH_H

#include <signal.h>

#include "userspace/aux-reader/stops/faults.h"
#include "userspace/aux-reader/stops/journal.h"

#define SIGNAL_BIT(signal) BIT((signal) - 1)

#define CORE_SIGNALS                                                                            \
	(SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) | \
	 SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGXCPU) |  \
	 SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGSYS))

/*
 * Whether a tracee is about to take a signal that dumps core, or is dying of one that made no stop.
 * @status is that of its stop. If so, this fills in @crash.
 */
bool is_crashing(const struct journal *journal, int tid, int status, struct trbe_stop *crash);

/* A thread that is exiting no longer has its signal's address, which this finds in @faults. */
void find_fault_address(struct faults *faults, struct trbe_stop *crash);

/* Notes how a process ended, unless the kernel no longer says or its crash has been noted. */
void note_exit(struct journal *journal, struct faults *faults, int pid, int pidfd);

#endif
