/* SPDX-License-Identifier: GPL-2.0 */
/* The moments that the recorder noted, such as a crash, and each thread's state at them. */
#ifndef TRBE_INPUT_STOPS_H
#define TRBE_INPUT_STOPS_H

#include "decode/input/perf/stop_format.h"

struct kept_thread {
	int pid, tid;
	u64 time;  /* its trace up to this time leads to this state, and the rest goes on from it */
	u64 known; /* a bit for each of @registers that holds a value; the PC always does */
	u64 registers[NR_KEPT_REGISTERS];
	GArray *callers;  /* of u64, innermost first, without the PC; see CALLER_FLAGS */
	bool whole_stack; /* the last caller is the outermost frame */
	bool ran_on;	  /* it may have run untraced between the end of its trace and @time */
};

struct stop {
	struct trbe_stop public;
	u32 serial;
	GPtrArray *threads; /* of struct kept_thread; may be empty */
};

static inline u64 caller_address(u64 caller)
{
	return caller & ~CALLER_FLAGS;
}

static inline const struct stop *stop_of(const struct trbe_stop *public)
{
	return (const struct stop *)public;
}

/* An array of struct stop, in the order of their times. */
GPtrArray *stops_new(void);

/* Takes the body of a record of our own type, and passes over other kinds and damaged ones. */
void stops_read(GPtrArray *stops, const u8 *body, size_t size);

/* Whether @stop says more of how a capture ended than the @earlier one, which may be NULL. */
bool stop_outranks(const struct trbe_stop *stop, const struct trbe_stop *earlier);

/* As trbe_final_stop(). */
const struct stop *stops_final(const GPtrArray *stops);

/* The thread's state at @stop, or NULL. */
const struct kept_thread *stop_thread(const struct stop *stop, int tid);

#endif
