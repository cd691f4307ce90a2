/* SPDX-License-Identifier: GPL-2.0 */
/* The changes that the rules in stack_rules.c make to a stack. Each keeps the lineages in step. */
#ifndef TRBE_ANALYSIS_CALLS_STACK_EDIT_H
#define TRBE_ANALYSIS_CALLS_STACK_EDIT_H

#include "decode/analysis/calls/stack.h"

static inline struct frame *top(const struct stack *stack)
{
	return frame_at(stack, stack->depth - 1);
}

/* The index of the running function's frame, which is the top one unless that is its cold part. */
static inline guint running(const struct stack *stack)
{
	return owner_of(stack->frames, stack->depth - 1);
}

/* A frame that is unseen, or is the first and no start, is detached. */
struct frame *push_frame(struct stack *stack, const struct place *here, enum trbe_entry entry);

/* The new function will return to where the running one would have. */
void replace_frame(struct stack *stack, const struct place *here, enum trbe_entry entry);

void unwind_to(struct stack *stack, guint keep);

/* The running function, which is detached, has returned to @address in the last of @keep frames. */
void attach_to(struct stack *stack, guint keep, u64 address);

/* It has gone back to @here instead, in a caller that had not been seen. */
void climb_to(struct stack *stack, const struct place *here, bool interrupted);

/* Empties the stack, and keeps its frames for the next lineage to join. */
void set_aside(struct stack *stack);

/* Keeps of those only the frames that last as long as their thread. */
void keep_lasting(struct stack *stack);

/* Parks the stack and goes on at @here, on one of @candidates. It takes those over, if any. */
void switch_to(struct stack *stack, const struct place *here, GArray *candidates);

#endif
