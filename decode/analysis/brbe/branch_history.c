// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/brbe/branch_history.h"

#include "decode/base/a64.h"
#include "decode/base/exception.h"

#define FIRST_SIZE 64

static void push(struct branch_history *history, struct history_step step)
{
	u64 count = history->count;

	if (!count ||
	    (count >= FIRST_SIZE && count < BRANCH_HISTORY_SIZE && !(count & (count - 1))))
		history->steps =
			g_renew(struct history_step, history->steps, MAX(2 * count, FIRST_SIZE));
	step.branches = history->branches;
	history->steps[history->count++ % BRANCH_HISTORY_SIZE] = step;
}

void branch_history_add_hole(struct branch_history *history)
{
	if (branch_history_before(history, history->count)->type != STEP_HOLE)
		push(history, (struct history_step){ .type = STEP_HOLE });
	history->holes++;
	history->in_exception = history->paused = false;
	history->pc = TRBE_NO_ADDRESS;
}

u64 event_start(const struct trbe_event *event)
{
	if (event->type == TRBE_EVENT_RANGE)
		return event->range.start.address;
	return event->type == TRBE_EVENT_EXCEPTION ? event->exception.return_address :
						     TRBE_NO_ADDRESS;
}

/*
 * A pause hides nothing at the traced level if the thread comes back at the exception's return
 * address. It may also come back one instruction later, if the kernel emulated one, or one earlier,
 * if it restarts a system call.
 */
void branch_history_check_return(struct branch_history *history, const struct trbe_event *event)
{
	if (history->paused && event_start(event) - (history->pc - A64_SIZE) > 2 * A64_SIZE)
		branch_history_add_hole(history);
}

static void resume(struct branch_history *history, const struct trbe_event *event)
{
	branch_history_check_return(history, event);
	history->in_exception = history->paused = false;
}

/* Trace of the kernel alone pauses at each return to user space, and misses nothing of its own. */
static bool has_left_kernel(const struct branch_history *history)
{
	const struct history_step *last = branch_history_before(history, history->count);

	return last->type == STEP_BRANCH && last->kind == TRBE_BRANCH_EXCEPTION_RETURN &&
	       (history->pc == TRBE_NO_ADDRESS ||
		(history->pc == last->to && !(history->pc >> 63)));
}

void branch_history_add(struct branch_history *history, const struct trbe_event *event)
{
	const struct trbe_branch *branch = &event->branch;
	unsigned int type = event->exception.type;

	switch (event->type) {
	case TRBE_EVENT_RANGE:
		resume(history, event);
		history->pc = event->range.end;
		break;
	case TRBE_EVENT_BRANCH:
		history->pc = branch->to.address;
		push(history, (struct history_step){ .type = STEP_BRANCH,
						     .from = branch->from.address,
						     .to = history->pc,
						     .kind = branch->kind });
		history->branches++;
		break;
	case TRBE_EVENT_EXCEPTION:
		resume(history, event);
		history->pc = event->exception.return_address;
		history->in_exception = true;
		if (type == EXCEPTION_IRQ || type == EXCEPTION_FIQ)
			push(history,
			     (struct history_step){ .type = STEP_INTERRUPT, .from = history->pc });
		break;
	case TRBE_EVENT_PAUSE:
		if (history->in_exception)
			history->paused = true;
		else if (!has_left_kernel(history))
			branch_history_add_hole(history);
		break;
	case TRBE_EVENT_GAP:
		branch_history_add_hole(history);
		break;
	}
}

void branch_history_clear(struct branch_history *history)
{
	g_free(history->steps);
}
