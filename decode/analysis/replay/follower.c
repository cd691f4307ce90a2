// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/replay/follower.h"

#include "decode/analysis/calls/kept_callers.h"

/* More than a stack of 8 MiB can have, so that one that overflows is followed to its end. */
#define MAX_DEPTH BIT(20)

static void followed_free(void *item)
{
	stack_clear(&((struct followed *)item)->stack);
	g_free(item);
}

static struct follower *without_threads(struct trbe_capture *capture, u64 unbroken_since)
{
	struct follower *follower = g_new(struct follower, 1);

	follower->capture = capture;
	follower->unbroken_since = unbroken_since;
	follower->threads = g_ptr_array_new_with_free_func(followed_free);
	follower->by_tid = g_hash_table_new(NULL, NULL);
	return follower;
}

struct follower *follower_new(const struct course *course)
{
	return without_threads(course->capture, course->scope.from);
}

void follower_free(struct follower *follower)
{
	g_hash_table_unref(follower->by_tid);
	g_ptr_array_unref(follower->threads);
	g_free(follower);
}

/* A coroutine may go on in any thread, so all have the first one's parked stacks. */
static void add(struct follower *follower, struct followed *thread)
{
	if (follower->threads->len) {
		const struct followed *first = follower->threads->pdata[0];

		parked_unref(thread->stack.parked);
		thread->stack.parked = parked_ref(first->stack.parked);
	}
	g_ptr_array_add(follower->threads, thread);
	g_hash_table_insert(follower->by_tid, GINT_TO_POINTER(thread->tid), thread);
}

struct follower *follower_copy(const struct follower *follower)
{
	struct follower *copy = without_threads(follower->capture, follower->unbroken_since);

	for (guint i = 0; i < follower->threads->len; i++) {
		const struct followed *from = follower->threads->pdata[i];
		struct followed *thread = g_memdup2(from, sizeof(*from));

		stack_copy(&thread->stack, &from->stack);
		add(copy, thread);
	}
	return copy;
}

size_t follower_size(const struct follower *follower)
{
	size_t size = 0;

	for (guint i = 0; i < follower->threads->len; i++) {
		const struct followed *thread = follower->threads->pdata[i];
		const struct stack *stack = &thread->stack;

		size += sizeof(*thread) +
			(stack->depth + (stack->before ? stack->before->len : 0)) *
				sizeof(struct frame);
	}
	return size;
}

static struct followed *thread_of(struct follower *follower, int tid)
{
	struct followed *thread = g_hash_table_lookup(follower->by_tid, GINT_TO_POINTER(tid));

	if (!thread) {
		thread = g_new0(struct followed, 1);
		thread->tid = tid;
		stack_init(&thread->stack);
		thread->stack.max_depth = MAX_DEPTH;
		add(follower, thread);
	}
	return thread;
}

/*
 * A gap that names no thread cuts into one that was running on its CPU. Unless it is only for want
 * of code, any thread that was off the CPUs may have run in it too.
 */
static void see_gap(struct follower *follower, const struct merged *merged)
{
	const struct slice *slice = &merged->slice;
	enum trbe_cause cause = slice->gap.cause;
	bool named = slice->tid != TRBE_NO_ID;

	if (!lacks_only_code(cause))
		follower->unbroken_since = MAX(follower->unbroken_since, slice->time);
	for (guint i = 0; i < follower->threads->len; i++) {
		struct followed *thread = follower->threads->pdata[i];
		struct stack *stack = &thread->stack;
		bool waits = stack->away || stack->suspension.active;

		if (named ? thread->tid == slice->tid : thread->cpu == merged->cpu && !waits)
			stack_gap(stack, cause);
		else if (waits && !lacks_only_code(cause) && !hides_only(slice->tid, cause))
			stack_doubt(stack);
	}
}

/* On a second walk, a frame from before the checkpoint has been told of its callers already. */
static bool wants_callers(const struct stack *stack)
{
	const GPtrArray *lineages = stack->lineages;
	const struct lineage *lineage = lineages->len ? lineages->pdata[lineages->len - 1] : NULL;

	return lineage && lineage->callers->len <= frame_at(stack, lineage->index)->level;
}

/*
 * Whether a thread's first trace can be what it ran straight after a stop. Threads do run a little
 * between a crash and their death. But what followed an attach is the first that a ring overwrites.
 */
static bool leads_on(const struct follower *follower, const struct stop *stop,
		     const struct kept_thread *kept)
{
	return kept->time >= follower->unbroken_since &&
	       !(follower->capture->recording->aux_snapshots &&
		 stop->public.kind == TRBE_STOP_ATTACH);
}

/* The thread is about to run at @next, and has stood still in each stop up to @time. */
static void take_kept_callers(struct follower *follower, struct followed *thread, u64 time,
			      u64 next)
{
	const GPtrArray *stops = follower->capture->recording->stops;

	for (; thread->next_stop < stops->len; thread->next_stop++) {
		const struct stop *stop = stops->pdata[thread->next_stop];
		const struct kept_thread *kept;

		if (stop->public.time > time)
			return;
		kept = stop_thread(stop, thread->tid);
		if (kept && kept->time > time)
			return;
		if (kept && (thread->stack.depth ? wants_callers(&thread->stack) :
						   leads_on(follower, stop, kept)))
			supply_kept_callers(follower->capture, kept, &thread->stack, next);
	}
}

u64 first_user_address(const struct merged *merged)
{
	const struct run *runs = merged->ops->runs + merged->slice.first_run;

	for (u32 i = 0; i < merged->slice.run_count; i++)
		if (runs[i].start && !is_kernel_address(runs[i].start->location.address))
			return runs[i].start->location.address;
	return TRBE_NO_ADDRESS;
}

/* A stack that ends is joined with the one from before its gap, if the returns tell where. */
void follower_finish(struct follower *follower)
{
	for (guint i = 0; i < follower->threads->len; i++) {
		struct followed *thread = follower->threads->pdata[i];
		struct stack ending;

		take_kept_callers(follower, thread, UINT64_MAX, TRBE_NO_ADDRESS);
		stack_copy(&ending, &thread->stack);
		stack_forget(&ending);
		stack_clear(&ending);
	}
}

struct followed *follower_see(struct follower *follower, const struct merged *merged)
{
	const struct slice *slice = &merged->slice;
	struct followed *thread;
	u64 next;

	if (slice->type == TRBE_EVENT_GAP) {
		see_gap(follower, merged);
		return NULL;
	}
	thread = thread_of(follower, slice->tid);
	thread->cpu = merged->cpu;
	thread->time = slice->time;
	if (slice->type == TRBE_EVENT_PAUSE)
		stack_pause(&thread->stack);
	else if (slice->type == TRBE_EVENT_EXCEPTION && !thread->in_kernel)
		stack_exception(&thread->stack, &slice->exception);
	else if (slice->type == TRBE_EVENT_RANGE &&
		 (next = first_user_address(merged)) != TRBE_NO_ADDRESS)
		take_kept_callers(follower, thread, slice->time, next);
	return thread;
}

static void adopt(struct lineage *lineage, const struct lineage *original)
{
	if (lineage == original || lineage->index != original->index)
		return;
	g_array_unref(lineage->callers);
	lineage->callers = g_array_copy(original->callers);
	lineage->rooted = original->rooted;
	g_clear_pointer(&lineage->rest, lineage_unref);
	lineage->rest = original->rest ? lineage_ref(original->rest) : NULL;
	lineage->rest_level = original->rest_level;
}

void follower_adopt(struct follower *follower, const struct follower *original)
{
	for (guint i = 0; i < MIN(follower->threads->len, original->threads->len); i++) {
		const struct followed *ours = follower->threads->pdata[i];
		const struct followed *theirs = original->threads->pdata[i];
		const GPtrArray *to = ours->stack.lineages, *from = theirs->stack.lineages;

		for (guint j = 0; j < MIN(to->len, from->len); j++)
			adopt(to->pdata[j], from->pdata[j]);
	}
}
