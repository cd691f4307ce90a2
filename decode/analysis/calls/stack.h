/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One thread's call stack, worked out from its branches. Whatever happens, the top frame is the
 * function whose instructions are running.
 */
#ifndef TRBE_ANALYSIS_CALLS_STACK_H
#define TRBE_ANALYSIS_CALLS_STACK_H

#include "decode/analysis/calls/lineage.h"
#include "decode/analysis/calls/parked.h"

struct stack {
	struct frame *frames;
	guint depth, capacity;
	guint unchanged; /* the frames below this have stayed since the stack's user last set it */
	bool abandoned;	 /* frames were dropped since then, whose ends were not seen */
	bool overflowed;

	struct onward onward;
	struct suspension suspension;
	bool away;     /* unseen code may have run since the last instruction */
	bool unread;   /* the trace shows that it did, in code that could not be read */
	bool doubtful; /* and it may have been any amount of any code */

	guint max_depth;	  /* TRBE_MAX_DEPTH, unless the stack's user changes it */
	GPtrArray *lineages;	  /* of the detached frames, outermost first */
	struct lineage *expected; /* for the first frame, if none has run yet; or NULL */
	GArray *before;		  /* the frames from before a gap; each owns its lineage, if any */
	bool joined;		  /* they have been lined up with the first frame's lineage */
	struct parked *parked;	  /* a reference; threads of one process may share it */
	GArray *candidates;	  /* the parked stacks that this may be, or NULL */
};

void stack_init(struct stack *stack);
void stack_clear(struct stack *stack);

/* The copy has parked stacks of its own, and shares what the original learns of its callers. */
void stack_copy(struct stack *to, const struct stack *from);

static inline struct frame *frame_at(const struct stack *stack, guint index)
{
	return &stack->frames[index];
}

/* Whether a frame that began so is a call of its function, and not the rest of an earlier one. */
static inline bool is_call_entry(enum trbe_entry entry)
{
	return !(BIT(entry) & (BIT(TRBE_ENTRY_JUMP) | BIT(TRBE_ENTRY_UNSEEN) |
			       BIT(TRBE_ENTRY_INLINED) | BIT(TRBE_ENTRY_RESUMED)));
}

/* There must be room for it. */
static inline struct frame *stack_push(struct stack *stack, const struct place *here,
				       enum trbe_entry entry, bool detached)
{
	struct frame *frame = frame_at(stack, stack->depth++);

	frame->public = (struct trbe_frame){ here->location, here->symbol, entry, detached };
	frame->link = frame->landing = TRBE_NO_ADDRESS;
	frame->cold = frame->interrupted.active = false;
	frame->sets_jump = here->sets_jump;
	frame->switches = here->switches;
	return frame;
}

/* If all of the first frame's callers are known, passes them on to the frames from before a gap. */
void stack_join(struct stack *stack);

/* The rules for all but a plain call and a plain return, which the next two functions handle. */
void stack_arrive(struct stack *stack, const struct place *here);
void stack_leave(struct stack *stack);

/* Instructions of one function ran, from @here up to the address @end. */
static inline void stack_run(struct stack *stack, const struct place *here, u64 end)
{
	bool plain = !(stack->suspension.active | stack->away) && stack->depth &&
		     here->location.address == stack->onward.target;

	if (plain && is_call(stack->onward.kind) && stack->depth < stack->capacity)
		stack_push(stack, here, TRBE_ENTRY_CALL, false)->link = stack->onward.link;
	else if (!plain || stack->onward.kind ||
		 !is_function_of(&frame_at(stack, stack->depth - 1)->public, here))
		stack_arrive(stack, here);
	stack->onward = (struct onward){ TRBE_BRANCH_NONE, end, end };
}

static inline bool returns_plainly(const struct frame *frame, u64 target)
{
	return frame->link == target && target != TRBE_NO_ADDRESS &&
	       !(frame->sets_jump | frame->switches | frame->public.detached);
}

/* The last of them was a taken branch. @target may be TRBE_NO_ADDRESS. */
static inline void stack_branch(struct stack *stack, enum trbe_branch_kind kind, u64 target)
{
	guint top = stack->depth - 1;

	stack->onward.target = target;
	if (kind == TRBE_BRANCH_RETURN && stack->depth &&
	    returns_plainly(frame_at(stack, top), target)) {
		stack->depth = top;
		stack->unchanged = MIN(stack->unchanged, top);
		return;
	}
	stack->onward.kind = kind;
	if (kind >= TRBE_BRANCH_RETURN)
		stack_leave(stack);
}

void stack_exception(struct stack *stack, const struct trbe_exception *exception);

/* Tracing stopped. */
void stack_pause(struct stack *stack);

/* Trace may have been lost. The stack stays only if the thread comes back where it is expected. */
void stack_doubt(struct stack *stack);

/* The thread's trace was lost. */
void stack_forget(struct stack *stack);

/* As one of those three, whichever suits the cause. After a brief loss, outer frames may come back. */
void stack_gap(struct stack *stack, enum trbe_cause cause);

#endif
