/* SPDX-License-Identifier: GPL-2.0 */
/* A stack at one point, as its callers. Those from before the trace can be filled in later. */
#ifndef TRBE_ANALYSIS_CALLS_BACKTRACE_H
#define TRBE_ANALYSIS_CALLS_BACKTRACE_H

#include "decode/analysis/calls/stack.h"

struct backtrace;

/* Notes the callers of the top frame. */
struct backtrace *backtrace_new(const struct stack *stack);
void backtrace_free(struct backtrace *backtrace);

/*
 * Appends them to an array of struct caller, innermost first, with all that has been learnt since.
 * Returns whether they reach the stack's first frame.
 */
bool backtrace_read(const struct backtrace *backtrace, GArray *callers);

/*
 * Says what the callers are at this point, innermost first; @rooted if they reach the stack's first
 * frame. Those beyond what the trace has shown go to the lineage of the innermost detached frame.
 * Returns false, and does nothing, if they do not fit the frames.
 */
bool stack_supply_callers(struct stack *stack, const struct caller *callers, guint count,
			  bool rooted);

/* Says the same of the next function that runs, on a stack that is still empty. */
void stack_expect_callers(struct stack *stack, const struct caller *callers, guint count,
			  bool rooted);

#endif
