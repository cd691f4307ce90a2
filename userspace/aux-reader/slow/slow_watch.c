// SPDX-License-Identifier: GPL-2.0
/*
 * A breakpoint here raises no signal: the kernel writes a sample, steps over the instruction and
 * goes on. One thread reads the samples each millisecond, while the trace is still in the rings.
 */
#include "userspace/aux-reader/slow/slow_watch.h"

#include <poll.h>

#include "decode/input/perf/format.h"
#include "userspace/aux-reader/code/watchers.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/open_event.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/slow/breakpoints.h"
#include "userspace/aux-reader/stops/inspect.h"
#include "userspace/aux-reader/thread.h"

#define ROUND_MS	  1
#define MAPPING_RING_SIZE (16 * KIB)
#define MAX_FUNCTION_SIZE (16 * MIB)

/* In place of the process of a set of breakpoints. */
#define DISOWNED (-1)
#define UNUSED	 (-2)

struct slow_watch {
	struct slow_plan plan;
	struct exits exits;
	unsigned int available;
	struct hit_rings *rings;
	struct watchers *mappings;

	GMutex lock;  /* for these two */
	GArray *sets; /* of struct breakpoints */
	int error;    /* the first reason why a process has none */

	pthread_t thread;
	bool running;
	int quit_fd;
	struct stopwatch stopwatch;
	u64 paused, resumed; /* the times between which the last snapshot was taken */
	u64 timed, slow, longest;
};

static struct breakpoints *set_of_process(const struct slow_watch *watch, int pid)
{
	struct breakpoints *set;

	for_each_item(set, watch->sets)
		if (set->pid == pid)
			return set;
	return NULL;
}

/* A set is dropped a round after its last thread has gone, when its last hits have been read. */
static void sweep(struct slow_watch *watch)
{
	g_mutex_lock(&watch->lock);
	for (guint i = watch->sets->len; i--;) {
		struct breakpoints *set = &g_array_index(watch->sets, struct breakpoints, i);

		if (set->pid == UNUSED)
			g_array_remove_index_fast(watch->sets, i);
		else if (set->pid == DISOWNED && !breakpoints_in_use(set))
			set->pid = UNUSED;
	}
	g_mutex_unlock(&watch->lock);
}

/* A child that was forked has its parent's breakpoints, so only a new mapping gets any. */
static void follow_function(struct slow_watch *watch, int pid, int tid, u64 start, u64 size)
{
	u64 address = site_address(watch->plan.site, tid);
	struct breakpoints *old, set;
	int ret;

	/* A thread that has ended shows no mappings, but other threads or children may still run. */
	if (!address && !proc_is_alive(tid)) {
		tid = proc_living_thread(pid);
		address = site_address(watch->plan.site, tid);
		if (!address && !proc_is_alive(tid))
			return;
	}
	g_mutex_lock(&watch->lock);
	old = set_of_process(watch, pid);
	if (!old || old->function != address) {
		if (old)
			g_array_remove_index_fast(watch->sets,
						  old - (struct breakpoints *)watch->sets->data);
		if (address && address - start < size) {
			ret = breakpoints_set(&set, watch->rings, pid, address, &watch->exits,
					      watch->available);
			g_array_append_val(watch->sets, set);
			watch->error = watch->error ?: ret;
		}
	}
	g_mutex_unlock(&watch->lock);
}

/* The process no longer has its breakpoints, but its children may. */
static void disown(struct slow_watch *watch, int pid)
{
	struct breakpoints *set;

	g_mutex_lock(&watch->lock);
	set = set_of_process(watch, pid);
	if (set)
		set->pid = DISOWNED;
	g_mutex_unlock(&watch->lock);
}

static void on_record(void *watch, const struct perf_event_header *header, const void *body)
{
	const struct mmap_body *map = body;
	const struct fork_body *task = body;

	if (header->type == PERF_RECORD_MMAP)
		follow_function(watch, map->pid, map->tid, map->start, map->size);
	else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)
		disown(watch, ((const struct comm_body *)body)->pid);
	else if (header->type == PERF_RECORD_EXIT && task->pid == task->tid)
		disown(watch, task->pid);
}

static void watch_mappings(struct slow_watch *watch)
{
	const struct trbe_record_opts *opts = watch->plan.opts;
	struct perf_event_attr attr = dummy_event_attr(0);
	g_autoptr(GArray) tids = proc_threads(opts->pid);
	bool whole = true;
	const int *tid;

	attr.mmap = attr.comm = attr.comm_exec = attr.task = attr.inherit = 1;
	attr.disabled = attr.enable_on_exec = !!opts->program;
	watch->mappings = watchers_new(MAPPING_RING_SIZE, 1, on_record, watch);
	for_each_item(tid, tids)
		whole &= watchers_add_event(watch->mappings, &attr, *tid);
	if (!opts->program)
		follow_function(watch, opts->pid, proc_living_thread(opts->pid), 0, UINT64_MAX);
	g_mutex_lock(&watch->lock);
	if (!whole && !watch->error && !watch->sets->len)
		watch->error = -ENOMEM;
	g_mutex_unlock(&watch->lock);
}

static bool is_done(const struct slow_watch *watch)
{
	return watch->slow >= MAX(watch->plan.opts->slow_calls, 1);
}

static void note_slow_call(struct slow_watch *watch, const struct hit *end, u64 begin)
{
	const struct slow_plan *plan = &watch->plan;
	struct trbe_stop stop = journal_stop(plan->journal, TRBE_STOP_SLOW_CALL, end->pid);
	bool saved = end->time < watch->paused;

	watch->slow++;
	if (!saved)
		watch->paused = stop.time;
	stop.tid = end->tid;
	stop.time = end->time;
	stop.call_begin = begin;
	stop.function = plan->opts->slow_function;
	if (!saved && plan->opts->callers) {
		inspect_running(plan->journal, &stop, plan->pause, plan->context);
	} else {
		if (!saved)
			plan->pause(plan->context);
		journal_add(plan->journal, &stop, NULL);
	}
	if (!saved || is_done(watch)) {
		plan->save(plan->context, is_done(watch));
		watch->resumed = journal_now(plan->journal);
	}
}

/* A call that was under way during a snapshot has a hole in its trace, and may have waited for us. */
static void end_call(struct slow_watch *watch, const struct hit *end)
{
	u64 begin;

	if (!stopwatch_stop(&watch->stopwatch, end, &begin) ||
	    (begin < watch->resumed && end->time >= watch->paused))
		return;
	watch->timed++;
	watch->longest = MAX(watch->longest, end->time - begin);
	if (end->time - begin > watch->plan.opts->slow_ns)
		note_slow_call(watch, end, begin);
}

static void take_hit(struct slow_watch *watch, const struct ring_hit *taken)
{
	const struct hit *hit = &taken->hit;
	bool starts = false, ends = false;
	struct breakpoints *set;

	g_mutex_lock(&watch->lock);
	for_each_item(set, watch->sets) {
		if (!breakpoints_own(set, taken->id))
			continue;
		starts = hit->pc == set->function;
		ends = !starts && (!set->follows_callers || hit->pc == hit->lr);
		if (starts)
			breakpoints_expect_return(set, hit);
	}
	g_mutex_unlock(&watch->lock);

	if (!taken->id)
		stopwatch_forget(&watch->stopwatch);
	else if (starts)
		stopwatch_start(&watch->stopwatch, hit);
	else if (ends)
		end_call(watch, hit);
}

static void *run(void *argument)
{
	struct slow_watch *watch = argument;
	struct pollfd quit = { .fd = watch->quit_fd, .events = POLLIN };

	thread_shorten_slice();
	while (!quit.revents && !is_done(watch)) {
		const struct ring_hit *hit;
		const GArray *hits;

		poll(&quit, 1, ROUND_MS);
		hits = hit_rings_read(watch->rings, journal_now(watch->plan.journal) ?: UINT64_MAX);
		for_each_item(hit, hits)
			if (!is_done(watch))
				take_hit(watch, hit);
		sweep(watch);
	}
	return NULL;
}

static struct exits find_exits(const struct site *site)
{
	size_t size = site->size > MAX_FUNCTION_SIZE ? 0 : site->size;
	g_autofree u8 *code = g_malloc(size);

	return exits_find(code,
			  pread(site->fd, code, size, site->offset) == (ssize_t)size ? size : 0);
}

static int explain(const struct slow_watch *watch, int code, struct trbe_error *err)
{
	return set_error(
		err, code, "cannot time all calls of %s: %s", watch->plan.opts->slow_function,
		code == -EAGAIN ?
			"the process makes threads faster than they can be given breakpoints; start it under trbe record" :
		code == -ENOSPC ?
			"too few hardware breakpoints are free; detach any debugger" :
			"a thread got no hardware breakpoint; raise ulimit -n and -l, and run as the process's owner");
}

static int start(struct slow_watch *watch, struct trbe_error *err)
{
	int ret;

	watch->rings = hit_rings_new(err);
	if (!watch->rings)
		return err->code;
	watch->available = breakpoints_available(watch->rings);
	if (watch->available < 2)
		return explain(watch, -ENOSPC, err);
	watch->quit_fd = eventfd_open();
	watch_mappings(watch);
	g_mutex_lock(&watch->lock);
	ret = watch->quit_fd < 0 ? -EMFILE : watch->error;
	g_mutex_unlock(&watch->lock);
	ret = ret ?: thread_start_urgent(&watch->thread, run, watch);
	watch->running = !ret;
	return ret ? explain(watch, ret, err) : 0;
}

static void clear_set(void *set)
{
	breakpoints_clear(set);
}

struct slow_watch *slow_watch_new(const struct slow_plan *plan, struct trbe_error *err)
{
	struct slow_watch *watch = g_new0(struct slow_watch, 1);

	watch->plan = *plan;
	watch->exits = find_exits(plan->site);
	watch->quit_fd = -1;
	watch->sets = g_array_new(FALSE, FALSE, sizeof(struct breakpoints));
	g_array_set_clear_func(watch->sets, clear_set);
	g_mutex_init(&watch->lock);
	/* Where an end can be missed, a second start must be taken for another call. */
	stopwatch_init(&watch->stopwatch, watch->exits.loops_to_start && watch->exits.count);
	if (!start(watch, err))
		return watch;
	slow_watch_free(watch, NULL, NULL);
	return NULL;
}

int slow_watch_free(struct slow_watch *watch, struct trbe_record_summary *summary,
		    struct trbe_error *err)
{
	int ret;

	if (!watch)
		return 0;
	if (watch->running) {
		eventfd_signal(watch->quit_fd);
		pthread_join(watch->thread, NULL);
	}
	watchers_free(watch->mappings);
	if (summary) {
		summary->timed_calls = watch->timed;
		summary->slow_calls = watch->slow;
		summary->longest_ns = watch->longest;
		summary->untimed_calls = watch->stopwatch.started - watch->timed;
	}
	ret = watch->error && !is_done(watch) ? explain(watch, watch->error, err) : 0;
	stopwatch_clear(&watch->stopwatch);
	g_array_unref(watch->sets);
	hit_rings_free(watch->rings);
	close_fd(&watch->quit_fd);
	g_mutex_clear(&watch->lock);
	g_free(watch);
	return ret;
}
