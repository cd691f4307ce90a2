/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's stack as its source has it: above each frame are the inlined copies that it is in. */
#ifndef TRBE_ANALYSIS_CALLS_INLINE_STACK_H
#define TRBE_ANALYSIS_CALLS_INLINE_STACK_H

#include "decode/analysis/calls/stack.h"

struct inline_stack {
	struct stack stack; /* only its frames, and what says how they have changed */
	GArray *starts;	    /* for each real frame, its index in @stack */
	GPtrArray *copies;  /* for each frame of @stack, its struct trbe_inline or NULL */
};

struct inline_stack *inline_stack_new(void);
void inline_stack_free(struct inline_stack *inlined);

/* Takes in the changes of @real. @here is what has just run in its top frame, or NULL. */
void inline_stack_follow(struct inline_stack *inlined, struct stack *real,
			 const struct place *here);

#endif
