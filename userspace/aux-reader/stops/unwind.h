/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the callers of a thread that stands still, from its registers and its stack. */
#ifndef TRBE_AUX_READER_STOPS_UNWIND_H
#define TRBE_AUX_READER_STOPS_UNWIND_H

#include "decode/input/stops.h"

struct unwinder;

/* For all the threads of the process that @tid is in, as long as its mappings stay the same. */
struct unwinder *unwinder_new(int tid);
void unwinder_free(struct unwinder *unwinder);

/* Fills in @thread's callers and @whole_stack, from the registers that are known. */
void unwind(struct unwinder *unwinder, struct kept_thread *thread);

/* Takes the signature of pointer authentication off an address of code. */
u64 strip_signature(u64 address);

#endif
