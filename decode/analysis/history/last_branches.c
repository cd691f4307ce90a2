// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/history/last_branches.h"

#include "decode/base/thread_key.h"
#include "decode/run/event_reader.h"

#define KEPT_BRANCHES BIT(17)
#define MAX_LOOP_SIZE 32

struct kept_branch {
	struct trbe_branch branch;
	struct trbe_gap *gap; /* that came just before it, or NULL */
};

/* The branches or the calls, and as many of them folded as have been asked for. */
struct sequence {
	GArray *all; /* of struct kept_branch, newest first */
	guint done;
	GPtrArray *folded;
};

struct last_branches {
	struct sequence branches, calls;
	GPtrArray *gaps;
};

static const struct kept_branch *branch_at(const struct sequence *sequence, guint index)
{
	return &g_array_index(sequence->all, struct kept_branch, index);
}

/* A gap that names no thread may hide any that was on its CPU. */
static bool hides(const struct trbe_event *gap, u64 key, int last_cpu)
{
	return thread_key(gap->cpu, gap->pid, gap->tid) == key ||
	       (gap->tid == TRBE_NO_ID && gap->cpu == last_cpu);
}

/* Fills @ring round and round, and returns how many branches it has put there. */
static u64 read_branches(struct last_branches *last, struct event_reader *reader, u64 until,
			 bool user_only, const struct ending *thread, struct kept_branch *ring)
{
	u64 key = thread_key(thread->cpu, thread->pid, thread->tid), count = 0;
	const struct trbe_event *event;
	struct trbe_gap *gap = NULL;
	int cpu = TRBE_NO_ID;

	while ((event = event_reader_next_slice(reader)) && event->time < until) {
		if (reader->before_tail)
			continue;
		if (event->type == TRBE_EVENT_GAP && !gap && count && hides(event, key, cpu))
			g_ptr_array_add(last->gaps, gap = g_memdup2(&event->gap, sizeof(*gap)));
		if (thread_key(event->cpu, event->pid, event->tid) != key)
			continue;
		cpu = event->cpu;
		for (;; event = event_reader_step(reader)) {
			if (event->type == TRBE_EVENT_BRANCH &&
			    !(user_only && is_kernel_address(event->branch.from.address)))
				ring[count++ % KEPT_BRANCHES] =
					(struct kept_branch){ event->branch,
							      g_steal_pointer(&gap) };
			if (!event_reader_in_slice(reader))
				break;
		}
	}
	return count;
}

static void sequence_init(struct sequence *sequence)
{
	sequence->all = g_array_new(FALSE, FALSE, sizeof(struct kept_branch));
	sequence->folded = g_ptr_array_new_with_free_func(g_free);
}

struct last_branches *last_branches_new(struct trbe_capture *capture,
					const struct merge_scope *scope, u64 until, bool user_only,
					const struct ending *thread)
{
	g_autofree struct kept_branch *ring = g_new(struct kept_branch, KEPT_BRANCHES);
	struct last_branches *last = g_new0(struct last_branches, 1);
	struct event_reader reader;
	GArray *calls;
	u64 count;

	sequence_init(&last->branches);
	sequence_init(&last->calls);
	last->gaps = g_ptr_array_new_with_free_func(g_free);
	event_reader_init(&reader, capture, scope);
	count = read_branches(last, &reader, until, user_only, thread, ring);
	event_reader_clear(&reader);

	calls = last->calls.all;
	for (u64 i = count; i && count - i < KEPT_BRANCHES; i--) {
		const struct kept_branch *kept = &ring[(i - 1) % KEPT_BRANCHES];

		g_array_append_val(last->branches.all, *kept);
		if (is_call(kept->branch.kind))
			g_array_append_val(calls, *kept);
		else if (kept->gap && calls->len)
			g_array_index(calls, struct kept_branch, calls->len - 1).gap = kept->gap;
	}
	return last;
}

static void sequence_clear(struct sequence *sequence)
{
	g_array_unref(sequence->all);
	g_ptr_array_unref(sequence->folded);
}

void last_branches_free(struct last_branches *last)
{
	sequence_clear(&last->branches);
	sequence_clear(&last->calls);
	g_ptr_array_unref(last->gaps);
	g_free(last);
}

/* How many branches from @first on repeat every @size. A gap ends them. */
static guint repeating(const struct sequence *sequence, guint first, guint size)
{
	guint end = first + 1;

	for (; end < sequence->all->len && !branch_at(sequence, end - 1)->gap; end++) {
		const struct trbe_branch *branch = &branch_at(sequence, end)->branch, *newer;

		if (end - first < size)
			continue;
		newer = &branch_at(sequence, end - size)->branch;
		if (branch->from.address != newer->from.address ||
		    branch->to.address != newer->to.address)
			break;
	}
	return end - first;
}

/* Folds the loop that takes in the most branches, or else takes one branch as it is. */
static void fold_next(struct sequence *sequence)
{
	guint first = sequence->done, size = 1, repeats = 1, reach = 0;

	for (guint tried = 1; tried <= MAX_LOOP_SIZE; tried++) {
		guint count = repeating(sequence, first, tried);

		if (count / tried > 1 && count / tried * tried > size * repeats && count > reach) {
			size = tried;
			repeats = count / tried;
			reach = count;
		}
	}
	sequence->done += size * repeats;

	for (guint i = 0; i < size; i++) {
		struct trbe_history_branch entry = {
			.branch = branch_at(sequence, first + i)->branch,
			.repeats = repeats,
			.loop_size = repeats > 1 && !i ? size : 0,
			.at_least = first + reach == sequence->all->len,
			.gap = i == size - 1 ? branch_at(sequence, sequence->done - 1)->gap : NULL,
		};

		g_ptr_array_add(sequence->folded, g_memdup2(&entry, sizeof(entry)));
	}
}

const struct trbe_history_branch *last_branch(struct last_branches *last, bool only_calls,
					      size_t index)
{
	struct sequence *sequence = only_calls ? &last->calls : &last->branches;

	while (index >= sequence->folded->len && sequence->done < sequence->all->len)
		fold_next(sequence);
	return index < sequence->folded->len ? sequence->folded->pdata[index] : NULL;
}
