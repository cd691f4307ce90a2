/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One thread's call stack, worked out from its branches. Whatever happens, the top frame is the
 * function whose instructions are running.
 */
#ifndef TRBE_ANALYSIS_CALLS_STACK_H
#define TRBE_ANALYSIS_CALLS_STACK_H

#include <trbe/calls.h>

#include "decode/base/util.h"

/* How the last instruction went on. Its effect is known only once the next one runs. */
struct onward {
	enum trbe_branch_kind kind;
	u64 target; /* or TRBE_NO_ADDRESS */
	u64 link;   /* the address after the instruction */
};

/* What an exception has set aside. */
struct suspension {
	bool active;
	u64 resume;
	struct onward onward;
};

struct frame {
	struct trbe_frame public;
	u64 link;		       /* where it returns to, or TRBE_NO_ADDRESS */
	u64 landing;		       /* where its last setjmp() returned to, or TRBE_NO_ADDRESS */
	bool cold;		       /* it is a part of the function below */
	bool sets_jump;		       /* it is setjmp(), or has taken its place */
	struct suspension interrupted; /* if it is a handler */
};

struct stack {
	GArray *frames;
	guint unchanged; /* the frames below this have stayed since the user last set it */
	bool abandoned;	 /* frames were dropped since then, whose ends were not seen */
	bool overflowed;

	struct onward onward;
	struct suspension suspension;
	bool away;     /* unseen code may have run since the last instruction */
	bool doubtful; /* and it may have been any amount of any code */
};

void stack_init(struct stack *stack);
void stack_clear(struct stack *stack);

static inline struct frame *frame_at(const struct stack *stack, guint index)
{
	return &g_array_index(stack->frames, struct frame, index);
}

/* Instructions of one function ran, from @start up to the address @end. */
void stack_run(struct stack *stack, const struct trbe_location *start,
	       const struct trbe_symbol *symbol, u64 end);
void stack_branch(struct stack *stack, const struct trbe_branch *branch);
void stack_exception(struct stack *stack, u64 return_address);

/* Tracing stopped, or the code could not be read. */
void stack_pause(struct stack *stack);

/* Trace may have been lost. The stack stays only if the thread comes back where it is expected. */
void stack_doubt(struct stack *stack);

/* The thread's trace was lost. */
void stack_forget(struct stack *stack);

#endif
