// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/slow/breakpoints.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/thread.h"

#define MAX_TRIES 16

static void close_event(void *fd)
{
	close_fd(fd);
}

static GArray *fds_new(void)
{
	GArray *fds = g_array_new(FALSE, FALSE, sizeof(int));

	g_array_set_clear_func(fds, close_event);
	return fds;
}

/* One that is off holds its place all the same. */
static struct perf_event_attr attr_for(u64 address)
{
	struct perf_event_attr attr = hit_breakpoint(address ?: (u64)getpagesize());

	attr.disabled = !address;
	return attr;
}

unsigned int breakpoints_available(struct hit_rings *rings)
{
	struct perf_event_attr attr = attr_for(0);
	g_autoptr(GArray) fds = fds_new();
	unsigned int count = 0;

	while (count <= MAX_EXITS && !hit_rings_add(rings, &attr, gettid(), fds))
		count++;
	return count;
}

static int open_all(struct breakpoints *set, struct hit_rings *rings, const GArray *tids)
{
	const int *tid;

	for (unsigned int i = 0; i < set->count; i++)
		g_array_set_size(set->all[i].fds, 0);
	for_each_item(tid, tids) {
		/* The start comes last, so that no call is seen to begin whose end would not be. */
		for (unsigned int i = set->count; i--;) {
			struct perf_event_attr attr = attr_for(set->all[i].address);
			int ret = hit_rings_add(rings, &attr, *tid, set->all[i].fds);

			if (ret && ret != -ESRCH)
				return ret;
		}
	}
	return 0;
}

static bool has_new_thread(const GArray *before, int pid)
{
	g_autoptr(GArray) after = proc_threads(pid);
	guint at = 0;
	const int *tid;

	/* Both are in the order in which the threads were made. */
	for_each_item(tid, after) {
		while (at < before->len && g_array_index(before, int, at) != *tid)
			at++;
		if (at == before->len)
			return true;
	}
	return false;
}

/* A thread that is made meanwhile may have inherited only some, so we start again. */
static int open_for_process(struct breakpoints *set, struct hit_rings *rings)
{
	for (int tries = 0; tries < MAX_TRIES; tries++) {
		g_autoptr(GArray) tids = proc_threads(set->pid);
		int ret = open_all(set, rings, tids);

		if (ret || !has_new_thread(tids, set->pid))
			return ret;
	}
	return -EAGAIN;
}

static int compare_ids(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

static void list_ids(struct breakpoints *set)
{
	const int *fd;
	u64 id;

	for (unsigned int i = 0; i < set->count; i++)
		for_each_item(fd, set->all[i].fds)
			if (!ioctl(*fd, PERF_EVENT_IOC_ID, &id))
				g_array_append_val(set->ids, id);
	g_array_sort(set->ids, compare_ids);
}

int breakpoints_set(struct breakpoints *set, struct hit_rings *rings, int pid, u64 function,
		    const struct exits *exits, unsigned int available)
{
	bool follows_callers = !exits->count || exits->count >= available;
	int ret;

	*set = (struct breakpoints){
		.pid = pid,
		.function = function,
		.follows_callers = follows_callers,
		.count = follows_callers ? available : 1 + exits->count,
		.all[0].address = function,
		.ids = g_array_new(FALSE, FALSE, sizeof(u64)),
	};
	for (unsigned int i = 0; i < set->count; i++) {
		set->all[i].fds = fds_new();
		if (i && !follows_callers)
			set->all[i].address = function + exits->offsets[i - 1];
	}
	ret = open_for_process(set, rings);
	list_ids(set);
	return ret;
}

void breakpoints_clear(struct breakpoints *set)
{
	for (unsigned int i = 0; i < set->count; i++)
		g_array_unref(set->all[i].fds);
	g_array_unref(set->ids);
}

bool breakpoints_own(const struct breakpoints *set, u64 id)
{
	const u64 *ids = (const u64 *)set->ids->data;
	size_t before = count_while(i, set->ids->len, ids[i] < id);

	return before < set->ids->len && ids[before] == id;
}

/* An event hangs up when its thread, and all that inherited it, have ended or begun a program. */
bool breakpoints_in_use(const struct breakpoints *set)
{
	const int *fd;

	for_each_item(fd, set->all[0].fds) {
		struct pollfd event = { .fd = *fd };

		if (poll(&event, 1, 0) < 1 || !(event.revents & POLLHUP))
			return true;
	}
	return false;
}

void breakpoints_expect_return(struct breakpoints *set, const struct hit *start)
{
	struct breakpoint *oldest = &set->all[1];
	struct perf_event_attr attr;
	const int *fd;

	if (!set->follows_callers || start->lr == set->function)
		return;
	for (struct breakpoint *one = oldest; one < set->all + set->count; one++) {
		if (one->address == start->lr) {
			one->wanted = start->time;
			return;
		}
		if (one->wanted < oldest->wanted)
			oldest = one;
	}
	oldest->address = start->lr;
	oldest->wanted = start->time;
	attr = attr_for(start->lr);
	/* This changes the inherited copies too. */
	for_each_item(fd, oldest->fds)
		ioctl(*fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr);
}
