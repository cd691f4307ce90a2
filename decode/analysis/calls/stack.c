// SPDX-License-Identifier: GPL-2.0
/*
 * A call pushes a frame with its return address, and a return unwinds to the frame that has its
 * target. All else is a change of function that no such pair explains, and each kind has a rule
 * below. A frame that no rule can link to a caller is marked as detached.
 */
#include "decode/analysis/calls/stack.h"

#include <gelf.h>

#include "decode/image/machine.h"

#define NOWHERE ((struct onward){ TRBE_BRANCH_NONE, TRBE_NO_ADDRESS, TRBE_NO_ADDRESS })

/* The searches return a number of frames to keep, or this. */
#define NOT_FOUND G_MAXUINT

const char *trbe_entry_name(enum trbe_entry entry)
{
	static const char *const names[] = {
		[TRBE_ENTRY_CALL] = "call",	  [TRBE_ENTRY_TAIL_CALL] = "tail_call",
		[TRBE_ENTRY_JUMP] = "jump",	  [TRBE_ENTRY_HANDLER] = "handler",
		[TRBE_ENTRY_START] = "start",	  [TRBE_ENTRY_UNSEEN] = "unseen",
		[TRBE_ENTRY_INLINED] = "inlined",
	};

	return (size_t)entry < G_N_ELEMENTS(names) ? names[entry] : "unknown";
}

void stack_init(struct stack *stack)
{
	*stack = (struct stack){ .onward = NOWHERE };
}

void stack_clear(struct stack *stack)
{
	g_free(stack->frames);
}

static bool at_start(const struct place *here)
{
	return here->symbol && here->symbol->start == here->location.image_address;
}

/* Where there are no symbols, any address may be a function's first. */
static bool may_be_start(const struct place *here)
{
	return !here->symbol || at_start(here);
}

static bool is_entry_point(const struct place *here)
{
	Elf *elf = here->location.image->elf;
	GElf_Ehdr header;

	return elf && !is_kernel_address(here->location.address) && gelf_getehdr(elf, &header) &&
	       header.e_entry && (header.e_entry & ~1ULL) == here->location.image_address;
}

static bool name_has(const struct trbe_frame *frame, const char *part)
{
	return frame->symbol && strstr(frame->symbol->name, part);
}

static struct frame *top(const struct stack *stack)
{
	return frame_at(stack, stack->depth - 1);
}

/* The index of the frame at @index, or of the function whose cold part it is. */
static guint owner_of(const struct stack *stack, guint index)
{
	return index - (index && frame_at(stack, index)->cold);
}

static void unwind(struct stack *stack, guint keep)
{
	stack->depth = keep;
	stack->unchanged = MIN(stack->unchanged, keep);
}

static void abandon(struct stack *stack)
{
	stack->abandoned = true;
	unwind(stack, 0);
}

static struct frame *push(struct stack *stack, const struct place *here, enum trbe_entry entry)
{
	if (stack->depth == TRBE_MAX_DEPTH) {
		abandon(stack);
		stack->overflowed = true;
	}
	if (stack->depth == stack->capacity) {
		stack->capacity = MIN(2 * stack->capacity + 16, TRBE_MAX_DEPTH);
		stack->frames = g_renew(struct frame, stack->frames, stack->capacity);
	}
	return stack_push(stack, here, entry,
			  entry == TRBE_ENTRY_UNSEEN ||
				  (!stack->depth && entry != TRBE_ENTRY_START));
}

/* The new function will return to where the old one would have. */
static void replace(struct stack *stack, const struct place *here, enum trbe_entry entry)
{
	guint index = owner_of(stack, stack->depth - 1);
	struct frame old = *frame_at(stack, index), *frame;

	unwind(stack, index);
	frame = push(stack, here, entry);
	frame->link = old.link;
	frame->sets_jump |= old.sets_jump;
	frame->interrupted = old.interrupted;
	frame->public.detached = old.public.detached || entry == TRBE_ENTRY_UNSEEN;
}

/* Makes the top frame that of the running function, when control has come by no call. */
static void settle(struct stack *stack, const struct place *here)
{
	if (!stack->depth)
		push(stack, here, TRBE_ENTRY_UNSEEN);
	else if (!is_function_of(&top(stack)->public, here))
		replace(stack, here, may_be_start(here) ? TRBE_ENTRY_TAIL_CALL : TRBE_ENTRY_JUMP);
}

static bool return_to(struct stack *stack, u64 address)
{
	for (guint i = stack->depth; i--;) {
		if (frame_at(stack, i)->link != address)
			continue;
		if (i && frame_at(stack, i)->sets_jump)
			frame_at(stack, owner_of(stack, i - 1))->landing = address;
		unwind(stack, i);
		return true;
	}
	return false;
}

static guint find_landing(const struct stack *stack, u64 address)
{
	for (guint i = stack->depth; i--;)
		if (frame_at(stack, i)->landing == address)
			return i + 1;
	return NOT_FOUND;
}

/* The innermost of the first @count frames that runs this function, and is not being unwound. */
static guint find_function(const struct stack *stack, const struct place *here, guint count)
{
	for (guint i = count; i--;) {
		const struct trbe_frame *frame = &frame_at(stack, i)->public;

		if (is_function_of(frame, here))
			return i + 1;
		if (i && name_has(frame, "_Unwind_Resume") && !name_has(frame, "_or_Rethrow"))
			i = owner_of(stack, i - 1);
	}
	return NOT_FOUND;
}

/* longjmp() and a C++ exception come down in the middle of a function that is still running. */
static bool land(struct stack *stack, const struct place *here, guint count)
{
	guint keep = find_landing(stack, here->location.address);

	if (keep == NOT_FOUND && !may_be_start(here))
		keep = find_function(stack, here, count);
	if (keep == NOT_FOUND)
		return false;
	unwind(stack, keep);
	settle(stack, here);
	return true;
}

/*
 * Control has gone to a function that is not on the stack. If the outer frames are unknown, it is
 * taken for one of them; otherwise the thread has switched stacks, and may switch back.
 */
static void leave_for_unknown(struct stack *stack, const struct place *here)
{
	if (frame_at(stack, 0)->public.detached && !top(stack)->public.detached)
		unwind(stack, 1);
	replace(stack, here, TRBE_ENTRY_UNSEEN);
}

static void follow_return(struct stack *stack, const struct place *here)
{
	guint leaving = owner_of(stack, stack->depth - 1);

	if (return_to(stack, here->location.address))
		settle(stack, here);
	else if (frame_at(stack, leaving)->interrupted.active)
		/* A signal handler returns to the code that calls sigreturn. */
		replace(stack, here, TRBE_ENTRY_TAIL_CALL);
	else if (!land(stack, here, leaving))
		leave_for_unknown(stack, here);
}

static void follow_jump(struct stack *stack, const struct place *here, bool indirect)
{
	/* A direct jump to a function's own start is a loop. */
	if (is_function_of(&top(stack)->public, here)) {
		if (indirect && at_start(here))
			replace(stack, here, TRBE_ENTRY_TAIL_CALL);
		return;
	}
	if ((indirect || top(stack)->cold) && land(stack, here, stack->depth))
		return;
	if (here->cold && !top(stack)->cold)
		push(stack, here, TRBE_ENTRY_JUMP)->cold = true;
	else if (indirect && !may_be_start(here))
		leave_for_unknown(stack, here);
	else
		settle(stack, here);
}

/* The thread has come by the way that its last instruction took. */
static void follow(struct stack *stack, const struct place *here)
{
	enum trbe_branch_kind kind = stack->onward.kind;

	if (is_call(kind))
		push(stack, here, TRBE_ENTRY_CALL)->link = stack->onward.link;
	else if (!stack->depth || kind == TRBE_BRANCH_NONE)
		settle(stack, here);
	else if (kind == TRBE_BRANCH_RETURN)
		follow_return(stack, here);
	else
		follow_jump(stack, here, kind == TRBE_BRANCH_INDIRECT_JUMP);
}

/* The thread has come through code that was not traced, or could not be read. */
static void reappear(struct stack *stack, const struct place *here)
{
	u64 address = here->location.address;

	if ((is_call(stack->onward.kind) && address == stack->onward.link) ||
	    return_to(stack, address)) {
		settle(stack, here);
		return;
	}
	if (stack->doubtful)
		abandon(stack);
	/* A function that returned or jumped into that code is over. */
	else if (stack->depth && stack->onward.kind != TRBE_BRANCH_NONE &&
		 !is_call(stack->onward.kind) &&
		 (may_be_start(here) || top(stack)->public.detached))
		unwind(stack, owner_of(stack, stack->depth - 1));

	if (!land(stack, here, stack->depth))
		push(stack, here, TRBE_ENTRY_UNSEEN);
}

static void go_on(struct stack *stack, const struct place *here)
{
	const struct onward *onward = &stack->onward;
	u64 address = here->location.address;

	if (address == onward->target ||
	    (onward->target == TRBE_NO_ADDRESS && !stack->away && onward->kind))
		follow(stack, here);
	else
		reappear(stack, here);
}

/* A system call that is restarted resumes at its own instruction. */
static bool resumes(const struct suspension *suspension, u64 address)
{
	return suspension->active &&
	       (address == suspension->resume ||
		(suspension->onward.kind == TRBE_BRANCH_NONE &&
		 (address + 4 == suspension->resume || address + 2 == suspension->resume)));
}

/* sigreturn goes back to what the handler interrupted, and not to its own caller. */
static bool resume_interrupted(struct stack *stack, u64 address)
{
	for (guint i = stack->depth; i--;) {
		if (resumes(&frame_at(stack, i)->interrupted, address)) {
			stack->suspension = frame_at(stack, i)->interrupted;
			unwind(stack, i);
			return true;
		}
	}
	return false;
}

static void come_from_exception(struct stack *stack, const struct place *here)
{
	u64 address = here->location.address;

	if (resumes(&stack->suspension, address) || resume_interrupted(stack, address)) {
		stack->onward = stack->suspension.onward;
		if (stack->onward.target == stack->suspension.resume)
			stack->onward.target = address;
		go_on(stack, here);
	} else if (!stack->doubtful && (!stack->away || may_be_start(here))) {
		push(stack, here, TRBE_ENTRY_HANDLER)->interrupted = stack->suspension;
	} else {
		stack->onward = NOWHERE;
		reappear(stack, here);
	}
}

void stack_arrive(struct stack *stack, const struct place *here)
{
	if (here->location.address != stack->onward.target && is_entry_point(here)) {
		unwind(stack, 0);
		push(stack, here, TRBE_ENTRY_START);
	} else if (stack->suspension.active) {
		come_from_exception(stack, here);
	} else {
		go_on(stack, here);
	}
	stack->suspension.active = stack->away = stack->doubtful = false;
}

/* Once its frames are gone, the kernel's work looks as it does when it is not traced. */
static void return_from_exception(struct stack *stack)
{
	stack->onward = NOWHERE;
	stack->away = true;
	for (guint i = stack->depth; i--;) {
		if (frame_at(stack, i)->interrupted.active) {
			stack->suspension = frame_at(stack, i)->interrupted;
			unwind(stack, i);
			return;
		}
	}
	unwind(stack, 0);
}

void stack_leave(struct stack *stack)
{
	u64 target = stack->onward.target;

	if (stack->onward.kind == TRBE_BRANCH_EXCEPTION_RETURN)
		return_from_exception(stack);
	else if (target != TRBE_NO_ADDRESS && return_to(stack, target))
		stack->onward.kind = TRBE_BRANCH_NONE;
}

/* If nothing ran since the last exception, that one still says what was interrupted. */
void stack_exception(struct stack *stack, u64 return_address)
{
	if (!stack->suspension.active)
		stack->suspension = (struct suspension){ true, return_address, stack->onward };
	stack->away = false;
}

void stack_pause(struct stack *stack)
{
	stack->away = true;
}

void stack_doubt(struct stack *stack)
{
	stack->away = stack->doubtful = true;
}

void stack_forget(struct stack *stack)
{
	abandon(stack);
	stack->onward = NOWHERE;
	stack->suspension.active = false;
}
