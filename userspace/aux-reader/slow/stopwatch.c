// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/slow/stopwatch.h"

/* Calls that were left by an exception or by longjmp() never end, and must not pile up. */
#define MAX_OPEN_CALLS 65536

static guint hash_call(const void *key)
{
	const struct hit *start = key;

	return hash_pair(start->sp, start->pid);
}

static gboolean is_same_call(const void *a, const void *b)
{
	const struct hit *one = a, *other = b;

	return one->sp == other->sp && one->pid == other->pid;
}

void stopwatch_init(struct stopwatch *watch, bool loops_to_start)
{
	*watch = (struct stopwatch){
		.calls = g_hash_table_new_full(hash_call, is_same_call, g_free, NULL),
		.loops_to_start = loops_to_start,
	};
}

void stopwatch_clear(struct stopwatch *watch)
{
	g_hash_table_unref(watch->calls);
}

void stopwatch_forget(struct stopwatch *watch)
{
	g_hash_table_remove_all(watch->calls);
}

void stopwatch_start(struct stopwatch *watch, const struct hit *hit)
{
	const struct hit *open = g_hash_table_lookup(watch->calls, hit);

	if (watch->loops_to_start && open && open->lr == hit->lr && open->tid == hit->tid)
		return;
	if (g_hash_table_size(watch->calls) == MAX_OPEN_CALLS)
		stopwatch_forget(watch);
	g_hash_table_add(watch->calls, g_memdup2(hit, sizeof(*hit)));
	watch->started++;
}

/* x30 holds the return address at the return, and still does just after it. */
bool stopwatch_stop(struct stopwatch *watch, const struct hit *hit, u64 *begin)
{
	const struct hit *open = g_hash_table_lookup(watch->calls, hit);

	if (!open || open->lr != hit->lr)
		return false;
	*begin = MIN(open->time, hit->time);
	g_hash_table_remove(watch->calls, hit);
	return true;
}
