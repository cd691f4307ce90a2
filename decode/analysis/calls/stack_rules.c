// SPDX-License-Identifier: GPL-2.0
/*
 * A call pushes a frame with its return address, and a return unwinds to the frame that has its
 * target. All else is a change of function that no such pair explains, and each kind has a rule
 * below. A frame that no rule can link to a caller is marked as detached, and its lineage
 * gathers its callers as they come to light.
 */
#include <gelf.h>

#include "decode/analysis/calls/stack_edit.h"
#include "decode/analysis/selection.h"
#include "decode/base/exception.h"
#include "decode/image/landing_pads.h"

/* The searches return a number of frames to keep, or this. */
#define NOT_FOUND G_MAXUINT

const char *trbe_entry_name(enum trbe_entry entry)
{
	static const char *const names[] = {
		[TRBE_ENTRY_CALL] = "call",	  [TRBE_ENTRY_TAIL_CALL] = "tail_call",
		[TRBE_ENTRY_JUMP] = "jump",	  [TRBE_ENTRY_HANDLER] = "handler",
		[TRBE_ENTRY_START] = "start",	  [TRBE_ENTRY_UNSEEN] = "unseen",
		[TRBE_ENTRY_INLINED] = "inlined", [TRBE_ENTRY_RESUMED] = "resumed",
	};

	return (size_t)entry < G_N_ELEMENTS(names) ? names[entry] : "unknown";
}

/* Where there are no symbols, any address may be a function's first. */
static bool may_be_start(const struct place *here)
{
	return !here->symbol || is_start(here);
}

static bool is_entry_point(const struct place *here)
{
	Elf *elf = here->location.image->elf;
	GElf_Ehdr header;

	return elf && !is_kernel_address(here->location.address) && gelf_getehdr(elf, &header) &&
	       header.e_entry && (header.e_entry & ~1ULL) == here->location.image_address;
}

/* Only A64 is checked. */
static bool follows_call(const struct place *here)
{
	struct trbe_image *image = here->location.image;
	u64 site = here->location.image_address - A64_SIZE;
	const u8 *code;
	size_t size;

	if (image->elf && gelf_getclass(image->elf) == ELFCLASS32)
		return true;
	code = image_code(image, site, &size);
	return code && size >= A64_SIZE && is_call(a64_decode(load32(code), site).kind);
}

static bool is_sigreturn(const struct trbe_symbol *symbol)
{
	return name_has(symbol, "sigreturn") && !name_has(symbol, "sys_");
}

/* Whether the running function is detached, and has just made an ordinary return to @address. */
static bool detached_returns(const struct stack *stack, u64 address)
{
	const struct frame *frame = frame_at(stack, running(stack));

	return stack->onward.kind == TRBE_BRANCH_RETURN && stack->onward.target == address &&
	       frame->public.detached && !name_has(frame->public.symbol, "_Unwind_");
}

/* Control has come down at @address, in the last of @keep frames. */
static void come_down(struct stack *stack, guint keep, u64 address)
{
	if (keep && keep <= running(stack) && detached_returns(stack, address))
		attach_to(stack, keep, address);
	else
		unwind_to(stack, keep);
}

/* Makes the top frame that of the running function, when control has come by no call. */
static void settle(struct stack *stack, const struct place *here)
{
	if (!stack->depth)
		push_frame(stack, here, TRBE_ENTRY_UNSEEN);
	else if (!is_function_of(&top(stack)->public, here))
		replace_frame(stack, here,
			      may_be_start(here) ? TRBE_ENTRY_TAIL_CALL : TRBE_ENTRY_JUMP);
}

static bool return_to(struct stack *stack, u64 address)
{
	for (guint i = stack->depth; i--;) {
		if (frame_at(stack, i)->link != address)
			continue;
		if (i && frame_at(stack, i)->sets_jump)
			frame_at(stack, owner_of(stack->frames, i - 1))->landing = address;
		come_down(stack, i, address);
		return true;
	}
	return false;
}

/* The innermost frame whose call in progress has its landing pad for exceptions at @address. */
static guint find_catch(const struct stack *stack, u64 address)
{
	for (guint i = stack->depth; i-- > 1;) {
		const struct frame *callee = frame_at(stack, i), *frame = callee - 1;
		const struct trbe_symbol *symbol = frame->public.symbol;
		struct trbe_location pad = caller_in(frame, address).location;
		u64 site =
			callee->interrupted.active ? callee->interrupted.resume : callee->link - 1;

		if (symbol && pad.image_address > symbol->start &&
		    pad.image_address < symbol->end &&
		    landing_pad_of(pad.image, site - address + pad.image_address) ==
			    pad.image_address)
			return i;
	}
	return NOT_FOUND;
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
		if (i && name_has(frame->symbol, "_Unwind_Resume") &&
		    !name_has(frame->symbol, "_or_Rethrow"))
			i = owner_of(stack->frames, i - 1);
	}
	return NOT_FOUND;
}

/* longjmp() and a C++ exception come down in the middle of a function that is still running. */
static guint find_target(const struct stack *stack, const struct place *here, guint count)
{
	const struct trbe_location *target = &here->location;
	guint keep;

	if (is_start(here))
		return NOT_FOUND;
	keep = find_catch(stack, target->address);
	if (keep == NOT_FOUND)
		keep = find_landing(stack, target->address);
	if (keep != NOT_FOUND || may_be_start(here))
		return keep;
	keep = find_function(stack, here, count);

	/* No frame that is known catches there, so it is one from before the trace. */
	if (keep != NOT_FOUND && frame_at(stack, 0)->public.detached &&
	    is_landing_pad(target->image, target->image_address))
		return NOT_FOUND;
	return keep;
}

static bool land(struct stack *stack, const struct place *here, guint count)
{
	guint keep = find_target(stack, here, count);

	if (keep == NOT_FOUND)
		return false;
	come_down(stack, keep, here->location.address);
	settle(stack, here);
	return true;
}

static void abandon(struct stack *stack, bool briefly)
{
	stack->abandoned = true;
	set_aside(stack);
	if (briefly)
		return;
	keep_lasting(stack);
	parked_forget(stack->parked);
}

/* The running function loads the stack pointer. Returns whether it has gone to another stack. */
static bool switch_stacks(struct stack *stack, const struct place *here)
{
	u64 address = here->location.address;
	GArray *candidates;

	if (find_catch(stack, address) != NOT_FOUND || find_landing(stack, address) != NOT_FOUND)
		return false;
	candidates = parked_find(stack->parked, here);

	/* A jump to the end of a call is a longjmp(), whose setjmp() was not seen. */
	if (!candidates && (top(stack)->link == address ||
			    (stack->onward.kind != TRBE_BRANCH_RETURN && follows_call(here))))
		return false;
	switch_to(stack, here, candidates);
	return true;
}

/*
 * Control has gone to a function that is not on the stack. If the outer frames are unknown, it is
 * taken for one of them. If there are other stacks, this one is not the one it was taken for.
 */
static void leave_for_unknown(struct stack *stack, const struct place *here)
{
	if (stack->depth == 1 && !top(stack)->public.detached) {
		/* A coroutine's function returns to the code that ends the coroutine. */
		replace_frame(stack, here, TRBE_ENTRY_TAIL_CALL);
	} else if (stack->depth == 1 || !parked_is_empty(stack->parked) ||
		   (frame_at(stack, 0)->public.detached && !top(stack)->public.detached)) {
		set_aside(stack);
		push_frame(stack, here, TRBE_ENTRY_UNSEEN);
	} else {
		replace_frame(stack, here, TRBE_ENTRY_UNSEEN);
	}
}

/* The unwinder leaves by a return too, and a landing pad may be where some call was to return. */
static bool unwind_by_return(struct stack *stack, u64 address)
{
	guint keep = top(stack)->link == address ? NOT_FOUND : find_catch(stack, address);

	if (keep == NOT_FOUND)
		return return_to(stack, address);
	unwind_to(stack, keep);
	return true;
}

/* If it returns to a call, it was only the first function to run after tracing had been off. */
static bool was_no_handler(const struct stack *stack, const struct place *here)
{
	return frame_at(stack, running(stack))->interrupted.active &&
	       !is_kernel_address(here->location.address) && !is_sigreturn(here->symbol) &&
	       follows_call(here);
}

static void follow_return(struct stack *stack, const struct place *here)
{
	u64 address = here->location.address;
	guint leaving = running(stack);

	if (top(stack)->switches && switch_stacks(stack, here))
		return;
	if (was_no_handler(stack, here)) {
		abandon(stack, false);
		push_frame(stack, here, TRBE_ENTRY_UNSEEN);
		return;
	}
	if (unwind_by_return(stack, address))
		settle(stack, here);
	else if (frame_at(stack, leaving)->interrupted.active || is_sigreturn(here->symbol))
		/* A signal handler returns to the code that calls sigreturn. */
		replace_frame(stack, here, TRBE_ENTRY_TAIL_CALL);
	else if (land(stack, here, leaving))
		return;
	else if (detached_returns(stack, address) && follows_call(here))
		climb_to(stack, here, false);
	else
		leave_for_unknown(stack, here);
}

/* The exception itself was not traced. A function's start is that of a signal handler. */
static void follow_exception_return(struct stack *stack, const struct place *here)
{
	if (is_start(here)) {
		set_aside(stack);
		push_frame(stack, here, TRBE_ENTRY_UNSEEN);
	} else {
		climb_to(stack, here, true);
	}
}

static void follow_jump(struct stack *stack, const struct place *here, bool indirect)
{
	/* A direct jump to a function's own start is a loop. */
	if (is_function_of(&top(stack)->public, here)) {
		if (indirect && is_start(here))
			replace_frame(stack, here, TRBE_ENTRY_TAIL_CALL);
		return;
	}
	if (indirect && top(stack)->switches && switch_stacks(stack, here))
		return;
	if ((indirect || top(stack)->cold) && land(stack, here, stack->depth))
		return;
	if (here->cold && !top(stack)->cold)
		push_frame(stack, here, TRBE_ENTRY_JUMP)->cold = true;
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
		push_frame(stack, here, TRBE_ENTRY_CALL)->link = stack->onward.link;
	else if (!stack->depth || kind == TRBE_BRANCH_NONE)
		settle(stack, here);
	else if (kind == TRBE_BRANCH_RETURN)
		follow_return(stack, here);
	else if (kind == TRBE_BRANCH_EXCEPTION_RETURN)
		follow_exception_return(stack, here);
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
	if (stack->doubtful && stack->depth)
		abandon(stack, false);
	/* A function that returned or jumped into that code is over. */
	else if (stack->depth && stack->onward.kind != TRBE_BRANCH_NONE &&
		 !is_call(stack->onward.kind) &&
		 (may_be_start(here) || top(stack)->public.detached))
		unwind_to(stack, running(stack));

	if (!land(stack, here, stack->depth))
		push_frame(stack, here, TRBE_ENTRY_UNSEEN);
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
			unwind_to(stack, i);
			return true;
		}
	}
	return false;
}

/* The kernel has emulated an instruction, as it does a read of an ID register, and gone past it. */
static bool was_emulated(const struct stack *stack, const struct place *here)
{
	return stack->suspension.trapped && !is_start(here) &&
	       here->location.address == stack->suspension.resume + A64_SIZE;
}

static void come_from_exception(struct stack *stack, const struct place *here)
{
	u64 address = here->location.address;

	if (resumes(&stack->suspension, address) || resume_interrupted(stack, address) ||
	    was_emulated(stack, here)) {
		stack->onward = stack->suspension.onward;
		if (stack->onward.target == stack->suspension.resume)
			stack->onward.target = address;
		go_on(stack, here);
	} else if (stack->depth && top(stack)->public.detached && !stack->doubtful &&
		   is_sigreturn(top(stack)->public.symbol) && !is_kernel_address(address)) {
		climb_to(stack, here, true);
	} else if (!stack->doubtful && (!stack->away || may_be_start(here))) {
		push_frame(stack, here, TRBE_ENTRY_HANDLER)->interrupted = stack->suspension;
	} else {
		/* If no unread code led here, tracing was off, as between the windows of a duty cycle. */
		stack->doubtful |= !stack->unread;
		stack->onward = ONWARD_NOWHERE;
		reappear(stack, here);
	}
}

void stack_arrive(struct stack *stack, const struct place *here)
{
	if ((here->location.address != stack->onward.target ||
	     stack->onward.kind == TRBE_BRANCH_EXCEPTION_RETURN) &&
	    is_entry_point(here)) {
		unwind_to(stack, 0);
		parked_forget(stack->parked);
		push_frame(stack, here, TRBE_ENTRY_START);
	} else if (stack->suspension.active) {
		come_from_exception(stack, here);
	} else {
		go_on(stack, here);
	}
	stack->suspension.active = stack->away = stack->unread = stack->doubtful = false;
}

/* Once its frames are gone, the kernel's work looks as it does when it is not traced. */
static void return_from_exception(struct stack *stack)
{
	stack->away = true;
	for (guint i = stack->depth; i--;) {
		if (frame_at(stack, i)->interrupted.active) {
			stack->onward = ONWARD_NOWHERE;
			stack->suspension = frame_at(stack, i)->interrupted;
			unwind_to(stack, i);
			return;
		}
	}
	/* A detached frame stays, to learn what it interrupted. */
	unwind_to(stack, stack->depth && frame_at(stack, 0)->public.detached);
	if (!stack->depth)
		stack->onward = ONWARD_NOWHERE;
}

void stack_leave(struct stack *stack)
{
	u64 target = stack->onward.target;

	if (stack->onward.kind == TRBE_BRANCH_EXCEPTION_RETURN)
		return_from_exception(stack);
	else if (target != TRBE_NO_ADDRESS && stack->depth && !top(stack)->switches &&
		 unwind_by_return(stack, target))
		stack->onward.kind = TRBE_BRANCH_NONE;
}

/* If nothing ran since the last exception, that one still says what was interrupted. */
void stack_exception(struct stack *stack, const struct trbe_exception *exception)
{
	/* The kernel's frame that stayed to learn what it interrupted has not learnt it. */
	if (stack->onward.kind == TRBE_BRANCH_EXCEPTION_RETURN) {
		set_aside(stack);
		stack->onward = ONWARD_NOWHERE;
	}
	if (!stack->suspension.active)
		stack->suspension = (struct suspension){
			.active = true,
			.trapped = exception->type == EXCEPTION_TRAP,
			.resume = exception->return_address,
			.onward = stack->onward,
		};
	stack->away = false;
}

/*
 * A thread's trace stops deep inside the scheduler, and starts again in other functions. Those
 * above __schedule() have returned by then.
 */
void stack_pause(struct stack *stack)
{
	stack->away = true;
	for (guint i = stack->depth; i-- && !stack->suspension.active;) {
		const struct frame *frame = frame_at(stack, i);

		if (!is_kernel_address(frame->public.location.address) || frame->interrupted.active)
			return;
		if (i + 1 < stack->depth && frame->public.symbol &&
		    g_str_equal(frame->public.symbol->name, "__schedule")) {
			stack->onward = ONWARD_NOWHERE;
			stack->abandoned = true;
			unwind_to(stack, i + 1);
			return;
		}
	}
}

void stack_doubt(struct stack *stack)
{
	stack->away = stack->doubtful = true;
}

static void lose(struct stack *stack, bool briefly)
{
	abandon(stack, briefly);
	stack->onward = ONWARD_NOWHERE;
	stack->suspension.active = false;
}

void stack_forget(struct stack *stack)
{
	lose(stack, false);
}

void stack_gap(struct stack *stack, enum trbe_cause cause)
{
	if (!lacks_only_code(cause))
		lose(stack, cause == TRBE_CAUSE_WRAP || cause == TRBE_CAUSE_OVERFLOW);
	else if (cause == TRBE_CAUSE_AMBIGUOUS_IMAGE || cause == TRBE_CAUSE_CHANGED_CODE)
		stack_doubt(stack);
	else
		stack->away = stack->unread = true;
}
