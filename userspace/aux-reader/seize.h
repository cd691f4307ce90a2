/* SPDX-License-Identifier: GPL-2.0 */
/* Takes all the threads of a process under ptrace, however fast they come and go. */
#ifndef TRBE_AUX_READER_SEIZE_H
#define TRBE_AUX_READER_SEIZE_H

#include <glib.h>
#include <pthread.h>

long ptrace_request(int request, int tid, unsigned long address, unsigned long data);

/*
 * Makes the calling thread their tracer, with PTRACE_O_TRACECLONE and @options, and appends their
 * IDs to @tids. They are left stopped, with the stops still to be collected. Returns 0, -ETIMEDOUT
 * if they are not all stopped after two seconds, or ptrace's error.
 */
int seize_process(int pid, unsigned long options, GArray *tids);

/* Joins the thread whose ID is @tracer, and waits until the kernel has let its tracees go. */
void tracer_join(pthread_t thread, int tracer);

#endif
