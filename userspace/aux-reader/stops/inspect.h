/* SPDX-License-Identifier: GPL-2.0 */
/* Notes a stop, with the registers and the callers of the threads at that moment. */
#ifndef TRBE_AUX_READER_STOPS_INSPECT_H
#define TRBE_AUX_READER_STOPS_INSPECT_H

#include "userspace/aux-reader/stops/journal.h"

/*
 * For a process that goes on afterwards: all its threads, or only @stop's if it names one. They are
 * held for a moment, during which another thread calls @meanwhile, whatever else fails.
 */
void inspect_running(struct journal *journal, const struct trbe_stop *stop,
		     void (*meanwhile)(void *context), void *context);

/*
 * For a tracer, of which @stop's thread is a tracee at a stop. This stops the other threads too,
 * and leaves all the stops to be collected. Set @untraced if those have run since the trace ended.
 */
void inspect_stopped(struct journal *journal, struct trbe_stop *stop, bool untraced);

/* For the tracer of a thread at a stop. It fails for a 32-bit thread, which has fewer. */
bool tracee_registers(struct kept_thread *thread);

#endif
