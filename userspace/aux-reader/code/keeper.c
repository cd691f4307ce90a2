// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/keeper.h"

#include <sys/mman.h>
#include <unistd.h>

#include "decode/input/perf/format.h"
#include "userspace/aux-reader/cgroup.h"
#include "userspace/aux-reader/code/kernel_watch.h"
#include "userspace/aux-reader/code/processes.h"
#include "userspace/aux-reader/code/watchers.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/open_event.h"

#define RING_SIZE (16 * KIB)

/*
 * A change that no record tells of is dated by the reviews before and after it. The pause between
 * two is at least this long, and this many times as long as one takes.
 */
#define REVIEW_PAUSE_US	    100000
#define REVIEW_PAUSE_FACTOR 4

struct keeper {
	struct outbox outbox;
	struct files *files;
	struct processes *processes; /* NULL without a clock */
	struct watchers *watchers;
	struct kernel_watch *kernel;
	bool streams; /* each batch is decoded soon, and the changes during it must be known by then */
	s64 next_review;
	bool deaf; /* some mappings or exits go unheard */
	struct reporter *reporter;
};

static void on_mmap(struct keeper *keeper, const struct mmap2_body *body, u64 time)
{
	struct proc_mapping mapping = {
		.start = body->map.start,
		.end = body->map.start + body->map.size,
		.inode = body->inode,
		.major = body->major,
		.minor = body->minor,
		.prot = body->prot,
		.flags = body->flags,
		.name = (char *)(body + 1),
	};

	process_mapped(keeper->processes, (int)body->map.pid, (int)body->map.tid, &mapping, time);
}

/* Each record ends with its time. */
static void on_record(void *context, const struct perf_event_header *header, const void *body)
{
	u64 time = load64((const u8 *)body + header->size - sizeof(*header) - sizeof(time));
	const struct fork_body *task = body;
	struct keeper *keeper = context;

	if (header->type == PERF_RECORD_MMAP2)
		on_mmap(keeper, body, time);
	else if (header->type == PERF_RECORD_FORK && task->pid == task->tid)
		process_forked(keeper->processes, (int)task->pid);
	else if (header->type == PERF_RECORD_EXIT)
		process_exiting(keeper->processes, (int)task->pid, (int)task->tid);
}

/* The side-band events cannot serve, since their rings wake a reader only when they fill. */
static void watch_processes(struct keeper *keeper, const struct keeper_plan *plan)
{
	const struct trbe_record_opts *opts = plan->opts;
	struct perf_event_attr attr = dummy_event_attr(0);
	g_autoptr(GArray) tids = opts->cpus ? NULL : proc_threads(opts->pid);
	const int *tid;

	attr.sample_type = PERF_SAMPLE_TIME;
	attr.sample_id_all = attr.mmap = attr.mmap2 = attr.task = 1;
	attr.inherit = !opts->cpus;
	attr.disabled = attr.enable_on_exec = opts->program && !opts->cpus;
	keeper->watchers = watchers_new(RING_SIZE, 1, on_record, keeper);
	if (plan->cgroup >= 0) {
		keeper->deaf = !watchers_add_cgroup_event(keeper->watchers, &attr, plan->cgroup);
		return;
	}
	if (!tids) {
		keeper->deaf = !watchers_add_event(keeper->watchers, &attr, -1);
		return;
	}
	for_each_item(tid, tids)
		keeper->deaf |= !watchers_add_event(keeper->watchers, &attr, *tid);
}

/* Of all the programs on a machine, few will run while it is traced, so none is copied before it does. */
static void find_processes(struct keeper *keeper, const struct keeper_plan *plan)
{
	const char *cgroup = plan->opts->cgroup;

	if (plan->opts->cpus) {
		g_autoptr(GArray) pids = cgroup ? cgroup_processes(cgroup) : proc_processes();
		const int *pid;

		for_each_item(pid, pids)
			process_found(keeper->processes, *pid, cgroup);
	} else if (!plan->opts->program) {
		process_found(keeper->processes, plan->thread ? getpid() : plan->opts->pid, true);
	}
}

struct keeper *keeper_new(const struct keeper_plan *plan)
{
	struct keeper *keeper = g_new0(struct keeper, 1);

	outbox_init(&keeper->outbox, plan->clock);
	if (!outbox_now(&keeper->outbox))
		return keeper;
	keeper->files = files_new(&keeper->outbox);
	keeper->processes = processes_new(&keeper->outbox, keeper->files);
	keeper->reporter = plan->reporter;
	keeper->streams = plan->opts->stream;
	if (!plan->thread)
		watch_processes(keeper, plan);
	find_processes(keeper, plan);
	if (plan->kernel)
		keeper->kernel = kernel_watch_new(&keeper->outbox, plan->kernel, plan->reporter);
	return keeper;
}

void keeper_free(struct keeper *keeper)
{
	if (!keeper)
		return;
	watchers_free(keeper->watchers);
	kernel_watch_free(keeper->kernel);
	g_clear_pointer(&keeper->processes, processes_free);
	g_clear_pointer(&keeper->files, files_free);
	outbox_clear(&keeper->outbox);
	g_free(keeper);
}

static void review(struct keeper *keeper, bool last)
{
	s64 begin = g_get_monotonic_time(), end;

	if (last || keeper->streams)
		watchers_flush(keeper->watchers);
	else if (begin < keeper->next_review)
		return;
	processes_review(keeper->processes, last);
	end = g_get_monotonic_time();
	keeper->next_review = end + MAX(REVIEW_PAUSE_US, REVIEW_PAUSE_FACTOR * (end - begin));
}

GByteArray *keeper_take(struct keeper *keeper, bool last)
{
	if (keeper->processes) {
		review(keeper, last);
		files_follow(keeper->files);
	}
	if (last && keeper->watchers && (keeper->deaf || watchers_have_lost(keeper->watchers)))
		report_warning(
			keeper->reporter,
			"some code was mapped without a look at it, so a patch there may be a gap and a file without a build ID has no checksum; raise ulimit -l, -n and -r");
	if (keeper->kernel)
		kernel_watch_update(keeper->kernel, last);
	return outbox_take(&keeper->outbox);
}
