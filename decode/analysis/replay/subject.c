// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/replay/subject.h"

#include "decode/analysis/history/crash_signs.h"

/* Tails are the whole divided by powers of this, so all together cost little more than the last. */
#define TAIL_GROWTH   16
#define SHORTEST_TAIL (16 * 1024)

void lengthen_tail(struct trbe_capture *capture, u64 *bytes, struct merge_scope *scope)
{
	u64 whole = aux_buffers_size(capture->recording->aux_buffers), size = whole;

	while (size / TAIL_GROWTH > MAX(*bytes, SHORTEST_TAIL))
		size /= TAIL_GROWTH;
	*scope = (struct merge_scope){ 0 };
	*bytes = size < whole && merge_scope_tail(capture, UINT64_MAX, size, scope) ? size :
										      UINT64_MAX;
}

static int last_thread_in(struct trbe_capture *capture, const struct merge_scope *scope)
{
	struct merge *merge = merge_new(capture, DETAIL_CALLS, scope);
	const struct merged *merged;
	int tid = 0;

	while ((merged = merge_next(merge)))
		if (merged->slice.type == TRBE_EVENT_RANGE && merged->slice.tid > 0 &&
		    first_user_address(merged) != TRBE_NO_ADDRESS)
			tid = merged->slice.tid;
	merge_free(merge);
	return tid;
}

/* The last thread that ran user code, or 0. */
static int last_thread(struct trbe_capture *capture)
{
	struct merge_scope scope;
	u64 bytes = 0;
	int tid = 0;

	while (!tid && bytes != UINT64_MAX) {
		lengthen_tail(capture, &bytes, &scope);
		tid = last_thread_in(capture, &scope);
	}
	return tid;
}

/* The first thread of a process may be unknown, if only another was traced. */
static const struct task *task_in(const struct machine *machine, int pid)
{
	for (guint i = machine->all_tasks->len; i--;) {
		const struct task *task = machine->all_tasks->pdata[i];

		if (task->pid == pid)
			return task;
	}
	return NULL;
}

const struct task *choose_process(struct trbe_capture *capture, int pid, int tid,
				  struct trbe_error *err)
{
	const struct trbe_stop *stop = trbe_final_stop(capture);
	const char *name = capture->recording->name;
	const struct task *task;

	if (tid)
		task = machine_task(capture->machine, tid, UINT64_MAX);
	else if (pid || (stop && (stop->signal || stop->tid != TRBE_NO_ID)))
		task = task_in(capture->machine, pid ?: stop->pid);
	else
		task = machine_task(capture->machine, last_thread(capture) ?: TRBE_NO_ID,
				    UINT64_MAX);

	if (task && (!pid || task->pid == pid))
		return task;
	if (task)
		set_error(err, -EINVAL, "%s: thread %d is of process %d, not %d; give only one",
			  name, tid, task->pid, pid);
	else if (pid || tid)
		set_error(err, -ENODATA, "%s: it has no %s %d; a report lists the threads", name,
			  tid ? "thread" : "process", tid ?: pid);
	else
		set_error(
			err, -ENODATA,
			"%s: no user code of a known process was decoded, and a replay has no other; a report says what the capture holds, and which files it lacks",
			name);
	return NULL;
}

const struct stop *find_ending(struct trbe_capture *capture, int pid)
{
	const struct trbe_stop *stop = trbe_final_stop(capture), *found = NULL;

	if (stop && stop->pid == pid)
		return stop_of(stop);
	for (size_t i = 0; (stop = trbe_stop_at(capture, i)); i++)
		if (stop->pid == pid && stop->kind != TRBE_STOP_ATTACH)
			found = stop;
	return stop_of(found);
}

static bool looks_crashed(const struct thread_life *life, const struct stack *stack)
{
	for (guint i = 1; i <= MIN(stack->depth, RAISE_DEPTH); i++)
		if (raises_signal(frame_at(stack, stack->depth - i)->public.symbol))
			return true;
	return life->faulted;
}

/* Without ptrace the recorder knows only the signal, and perf knows not even that. */
int choose_thread(const struct survey *survey, const struct stop *ending)
{
	bool may_crash = !ending || ending->public.kind == TRBE_STOP_CRASH;
	const GPtrArray *threads = survey->final->threads;
	u64 best_rank = survey->begin;
	int best = 0;

	if (ending && ending->public.tid != TRBE_NO_ID)
		return ending->public.tid;
	for (guint i = 0; i < threads->len; i++) {
		const struct followed *thread = threads->pdata[i];
		const struct thread_life *life = survey_thread(survey, thread->tid);
		u64 rank = life ? life->end_tick : 0;

		if (rank > survey->begin && may_crash && looks_crashed(life, &thread->stack))
			rank |= BIT(63);
		if (rank > best_rank) {
			best = thread->tid;
			best_rank = rank;
		}
	}
	return best;
}
