/* SPDX-License-Identifier: GPL-2.0 */
/* Takes all the threads of a process under ptrace, however fast they come and go. */
#ifndef TRBE_AUX_READER_SEIZE_H
#define TRBE_AUX_READER_SEIZE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

long ptrace_request(int request, int tid, unsigned long address, unsigned long data);

/*
 * Makes the calling thread their tracer, with PTRACE_O_TRACECLONE and @options, and appends their
 * IDs to @tids. They are left stopped, with the stops still to be collected. Returns 0, -ETIMEDOUT
 * if they are not all stopped after two seconds, or ptrace's error.
 */
int seize_process(int pid, unsigned long options, GArray *tids);

/*
 * Waits until a tracee of the calling thread has stopped, or until @deadline on GLib's monotonic
 * clock. The stop is left to be collected; @status, which may be NULL, gets its signal and event.
 */
bool await_stop(int tid, int64_t deadline, int *status);

/* Call it after joining the thread @tracer, to wait until the kernel has let its tracees go. */
void await_detach(int tracer);

#endif
