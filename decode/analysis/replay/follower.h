/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the call stack of each of a process's threads through a walk. Unlike a tracker, it can be
 * copied and go on from the copy, and it sees the kernel as a trace of user space does: not at all.
 */
#ifndef TRBE_ANALYSIS_REPLAY_FOLLOWER_H
#define TRBE_ANALYSIS_REPLAY_FOLLOWER_H

#include "decode/analysis/calls/stack.h"
#include "decode/analysis/replay/walk.h"
#include "decode/image/machine.h"

struct followed {
	int tid;
	int cpu; /* on which it last ran */
	bool in_kernel;
	u64 time;
	guint next_stop; /* the first of the recorder's whose callers it has not been offered */
	struct stack stack;
};

struct follower {
	struct trbe_capture *capture;
	u64 unbroken_since; /* the time from which no trace is known to be missing */
	GPtrArray *threads; /* in the order in which they appeared */
	GHashTable *by_tid;
};

struct follower *follower_new(const struct course *course);
struct follower *follower_copy(const struct follower *follower);
void follower_free(struct follower *follower);

/* About the bytes that it takes. */
size_t follower_size(const struct follower *follower);

/*
 * Takes a slice of the process, and returns its thread; for a gap, NULL. A slice's instructions are
 * for the caller to pass to the next two functions.
 */
struct followed *follower_see(struct follower *follower, const struct merged *merged);

/* Returns whether the instructions are user code. */
static inline bool follow_code(struct followed *thread, const struct place *here, u64 end)
{
	thread->in_kernel = is_kernel_address(here->location.address);
	if (G_UNLIKELY(thread->in_kernel))
		thread->stack.away = true;
	else
		stack_run(&thread->stack, here, end);
	return !thread->in_kernel;
}

static inline void follow_branch(struct followed *thread, enum trbe_branch_kind kind, u64 target)
{
	if (G_LIKELY(!thread->in_kernel))
		stack_branch(&thread->stack, kind, target);
}

static inline void follow_run(struct followed *thread, const struct run *run)
{
	if (G_LIKELY(run->start))
		follow_code(thread, run->start, run->end);
	if (run->kind)
		follow_branch(thread, run->kind, run->target);
}

/* Of a slice that has runs. Returns TRBE_NO_ADDRESS if it has no user code. */
u64 first_user_address(const struct merged *merged);

/* The walk is over. Takes the callers that the recorder kept at the end. */
void follower_finish(struct follower *follower);

/*
 * @follower has come again to the point at which @original was copied. Gives it the callers that
 * the first walk found out after that point.
 */
void follower_adopt(struct follower *follower, const struct follower *original);

#endif
