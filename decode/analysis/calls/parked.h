/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stacks of a process that no thread is running on, such as those of its coroutines.
 *
 * Trace has no stack pointer, so it does not say which of them a switch goes to. Each that could go
 * on at the switch's target is a candidate, and the returns that follow rule candidates out.
 */
#ifndef TRBE_ANALYSIS_CALLS_PARKED_H
#define TRBE_ANALYSIS_CALLS_PARKED_H

#include "decode/analysis/calls/frame.h"

struct parked;

struct candidate {
	GArray *frames;
	guint depth; /* those that have not returned since; 0 if it has outrun what is known of it */
};

struct parked *parked_new(void);
struct parked *parked_ref(struct parked *parked);
struct parked *parked_copy(const struct parked *parked);
void parked_unref(struct parked *parked);
void parked_forget(struct parked *parked);
bool parked_is_empty(const struct parked *parked);

/* Takes over @frames, of which the last is the function that switched away. */
void parked_add(struct parked *parked, GArray *frames);

/* The same for a stack that is one of @candidates, with @count frames in the place of its top. */
void parked_add_each(struct parked *parked, const GArray *candidates, const struct frame *frames,
		     guint count);

/* The candidates for a switch to @here, or NULL if there is none. */
GArray *parked_find(const struct parked *parked, const struct place *here);

/* Leaves of @candidates those whose top frame was to return to @address, without that frame. */
void candidates_return(GArray *candidates, u64 address);

GArray *candidates_copy(const GArray *candidates);

/* If @candidates leave no doubt, takes their stack out and returns it; or else NULL. */
const struct candidate *parked_take(struct parked *parked, const GArray *candidates);

#endif
