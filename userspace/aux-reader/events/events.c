// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/events/events.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/cgroup.h"
#include "userspace/aux-reader/doctor/doctor.h"
#include "userspace/aux-reader/open_event.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/thread.h"

/*
 * A lossless recording needs only a small ring, since its drainer moves the trace to a larger one.
 */
#define LOSSLESS_RING_SIZE MIB

static void add_channel(struct events *events, int cpu, bool traced)
{
	events->channels[events->nr_channels++] = (struct channel){
		.cpu = cpu,
		.traced = traced,
		.events = g_array_new(FALSE, FALSE, sizeof(struct event)),
	};
}

static int choose_cpus(struct events *events, const struct trbe_record_opts *opts, int thread,
		       struct trbe_error *err)
{
	g_autoptr(GArray) present = host_cpus("present");
	bool listed = opts->cpus && strcmp(opts->cpus, "all") != 0;
	g_autoptr(GArray) cpus = listed ? cpu_list_parse(opts->cpus) : host_cpus("online");
	int *cpu;

	events->online = host_cpus("online");
	if (!cpus || !events->online || !present)
		return set_error(err, -ENODEV, "the lists in " CPU_DIR " cannot be read");
	events->offline = g_array_new(FALSE, FALSE, sizeof(int));
	events->sources = g_array_new(FALSE, FALSE, sizeof(int));
	for_each_item(cpu, cpus) {
		if (cpu_list_has(events->online, *cpu) && host_has(PMU_DIR "/cpu%d", *cpu))
			g_array_append_val(events->sources, *cpu);
		else if (listed)
			return set_error(err, -ENODEV,
					 "CPU %d is offline or cannot trace; see trbe doctor",
					 *cpu);
	}

	if (!events->sources->len)
		return set_error(err, -ENODEV, "no CPU that is online can trace; see trbe doctor");
	for_each_item(cpu, present)
		if (!cpu_list_has(events->online, *cpu))
			g_array_append_val(events->offline, *cpu);

	events->channels = g_new0(struct channel, events->online->len + events->offline->len);
	if (thread) {
		add_channel(events, -1, true);
		return 0;
	}
	for_each_item(cpu, events->sources)
		add_channel(events, *cpu, true);
	/*
	 * A program may map code on one CPU and run it on another. Our driver takes a task's event even
	 * on a CPU that cannot trace, and flags the loss. With the in-tree one the audit finds that.
	 */
	for_each_item(cpu, events->online)
		if (!cpu_list_has(events->sources, *cpu))
			add_channel(events, *cpu, !opts->cpus && driver_is_ours());
	for_each_item(cpu, events->offline)
		add_channel(events, *cpu, opts->cpus ? !listed : driver_is_ours());
	return 0;
}

static int choose_ring_size(struct events *events, const struct trbe_record_opts *opts,
			    struct trbe_error *err)
{
	struct privileges may = host_privileges();
	size_t size = opts->ring_size;

	if (opts->lossless && !events->aux_snapshots) {
		events->priority = may.realtime_priority;
		if (!events->priority)
			return set_error(
				err, -EPERM,
				"cannot record without loss: that needs real-time threads, which this user may not start; " REALTIME_REMEDY);
	}
	if (!size)
		size = host_ring_allowance("", &may, events->nr_channels,
					   events->priority ? LOSSLESS_RING_SIZE :
							      DEFAULT_RING_SIZE);
	events->ring_size = MAX(size, smallest_ring_size());
	events->data_size = data_ring_size(&may, events->ring_size);
	return 0;
}

static int explain_denial(const struct trbe_record_opts *opts, int code, struct trbe_error *err)
{
	int paranoid = host_number(2, "/proc/sys/kernel/perf_event_paranoid");
	int needed = opts->cpus ? 0 : opts->kernel ? 1 : 2;

	if (paranoid > needed && needed < 2)
		return set_error(
			err, code,
			"cannot trace %s: perf_event_paranoid is %d; run as root or with CAP_PERFMON, or sysctl kernel.perf_event_paranoid=%d",
			opts->cpus ? "whole CPUs" : "the kernel", paranoid, needed);
	return set_error(
		err, code,
		"cannot trace process %d: %s; run as its owner, as root or with CAP_PERFMON",
		opts->pid, g_strerror(-code));
}

static int explain_open(const struct trbe_record_opts *opts, const struct event_kind *kind, int cpu,
			int code, struct trbe_error *err)
{
	if (kind->attr.branch_sample_type && (code == -EOPNOTSUPP || code == -ENOENT))
		return set_error(
			err, -EOPNOTSUPP,
			"cannot sample branches: CPU %d has no BRBE, or this kernel does not drive it; see trbe doctor, or record without --branches",
			cpu);
	if (opts->cgroup && code == -ENOENT)
		return set_error(
			err, code,
			"cannot trace the cgroup %s, which lacks the perf_event controller; enable any controller in the top cgroup.subtree_control, as systemd does",
			opts->cgroup);
	switch (code) {
	case -EACCES:
	case -EPERM:
		return explain_denial(opts, code, err);
	case -EBUSY:
		return set_error(
			err, code,
			"cannot trace: another recording has the trace unit; end that one first");
	case -EMFILE:
		return set_error(
			err, code,
			"cannot trace: each thread needs three files for each CPU; raise ulimit -n");
	default:
		break;
	}
	return set_error(err, -ENODEV, "cannot open the event %s on CPU %d: %s; see trbe doctor",
			 kind->name, cpu, g_strerror(-code));
}

/* An event of a whole CPU cannot be opened while that is offline. */
static bool must_wait(const struct events *events, const struct channel *channel)
{
	return events->tid < 0 && cpu_list_has(events->offline, channel->cpu);
}

int channel_share_ring(const struct channel *channel, int fd)
{
	int first = g_array_index(channel->events, struct event, 0).fd;

	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first) ? -errno : 0;
}

/* The first event of a channel brings the ring, and the others write to that. */
static int attach_ring(struct events *events, struct channel *channel, int fd,
		       struct trbe_error *err)
{
	size_t size = events->ring_size;
	int ret;

	if (channel->ring.control) {
		ret = channel_share_ring(channel, fd);
		return ret ? set_error(err, ret, "cannot share the ring of CPU %d: %s",
				       channel->cpu, g_strerror(-ret)) :
			     0;
	}
	ret = ring_map(&channel->ring, fd, events->data_size,
		       channel->traced && !must_wait(events, channel) ? size : 0,
		       events->aux_snapshots);
	if (ret == -EPERM)
		return set_error(
			err, ret,
			"cannot map rings of %zu KiB: the locked-memory limit is too low; use a smaller ring, or " LOCKED_MEMORY_REMEDY,
			size / KIB);
	if (ret)
		return set_error(err, ret, "cannot map rings of %zu KiB: %s; use a smaller ring",
				 size / KIB, g_strerror(-ret));
	return 0;
}

/* It writes nothing, but brings a ring and holds an ID until the real event can be opened. */
static int open_stand_in(const struct perf_event_attr *real, int cpu)
{
	struct perf_event_attr attr = dummy_event_attr(real->wakeup_watermark);

	attr.read_format = real->read_format;
	return open_event(&attr, getpid(), cpu);
}

/* The side band is of the whole CPU, since a process may join the cgroup with its code mapped. */
int events_open_kind(const struct events *events, unsigned int kind, int tid, int cpu)
{
	const struct perf_event_attr *attr = &events->kinds[kind].attr;

	if (events->cgroup >= 0 && kind != KIND_SIDEBAND)
		return open_cgroup_event(attr, events->cgroup, cpu);
	return open_event(attr, tid, cpu);
}

/*
 * The in-tree driver answers ENOMEM for a CPU with no path to a sink. Whatever the cause, the others
 * can do without this one.
 */
static bool give_up_tracing(struct events *events, struct channel *channel)
{
	if (driver_is_ours() || events->sources->len < 2 || channel->cpu < 0)
		return false;
	ring_unmap(&channel->ring);
	close_fd(&g_array_index(channel->events, struct event, 0).fd);
	g_array_set_size(channel->events, 0);
	channel->traced = false;
	for (unsigned int i = events->sources->len; i--;)
		if (g_array_index(events->sources, int, i) == channel->cpu)
			g_array_remove_index(events->sources, i);
	return true;
}

/* Returns -ESRCH, with no message, for a thread that has gone. */
static int open_events(struct events *events, const struct trbe_record_opts *opts,
		       struct channel *channel, int tid, struct trbe_error *err)
{
	for (unsigned int i = 0; i < events->nr_kinds; i++) {
		struct event event = { .tid = tid, .kind = i };
		struct event_kind *kind = &events->kinds[i];
		int ret;

		if (!channel->traced && i != KIND_SIDEBAND)
			continue;
		event.fd = must_wait(events, channel) ?
				   open_stand_in(&kind->attr, channel->cpu) :
				   events_open_kind(events, i, tid, channel->cpu);
		if (event.fd < 0 && errno == ESRCH)
			return -ESRCH;
		if (event.fd < 0)
			return explain_open(opts, kind, channel->cpu, -errno, err);
		ioctl(event.fd, PERF_EVENT_IOC_ID, &event.id);
		g_array_append_val(channel->events, event);
		ret = attach_ring(events, channel, event.fd, err);
		if (ret && !(ret == -ENOMEM && i == KIND_TRACE && give_up_tracing(events, channel)))
			return ret;
	}
	return 0;
}

static int open_thread(struct events *events, const struct trbe_record_opts *opts, int tid,
		       struct trbe_error *err)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < events->nr_channels; i++)
		ret = open_events(events, opts, &events->channels[i], tid, err);
	return ret;
}

/* The events are of a list of threads that is taken first, so that none has inherited any. */
static int open_process(struct events *events, const struct trbe_record_opts *opts,
			struct trbe_error *err)
{
	g_autoptr(GArray) tids = proc_threads(opts->pid);
	bool opened = false;
	int *tid;

	for_each_item(tid, tids) {
		int ret = open_thread(events, opts, *tid, err);

		if (ret && ret != -ESRCH)
			return ret;
		opened |= !ret;
	}
	if (!opened)
		return set_error(err, -ESRCH, "cannot trace process %d: it has ended", opts->pid);
	return 0;
}

static int open_cgroup(struct events *events, const char *name, struct trbe_error *err)
{
	g_autofree char *path = name ? cgroup_folder(name) : NULL;

	if (!name)
		return 0;
	events->cgroup = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (events->cgroup >= 0 && !faccessat(events->cgroup, "cgroup.procs", F_OK, 0))
		return 0;
	return set_error(
		err, -ENOENT,
		"%s is not a cgroup; /proc/PID/cgroup and systemctl status show their names", path);
}

static void put_traced_channel_first(struct events *events)
{
	for (struct channel *channel = events->channels; !events->channels->traced; channel++) {
		struct channel first = *events->channels;

		*events->channels = *channel;
		*channel = first;
	}
}

int events_open(struct events *events, const struct trbe_record_opts *opts, int thread,
		struct trbe_error *err)
{
	int ret;

	*events = (struct events){
		.aux_snapshots = opts->snapshot || opts->snapshot_at || opts->slow_function,
		.kernel = opts->kernel,
		.tid = opts->cpus ? -1 :
		       thread	  ?:
				    opts->pid,
		.cgroup = -1,
		.first_ids = g_hash_table_new(NULL, NULL),
		.marks = g_byte_array_new(),
	};
	g_mutex_init(&events->lock);
	g_mutex_init(&events->marks_lock);
	ret = open_cgroup(events, opts->cgroup, err) ?: choose_cpus(events, opts, thread, err);
	if (!ret)
		ret = choose_ring_size(events, opts, err);
	if (!ret)
		ret = kinds_describe(events, opts, thread, err);
	if (ret)
		return ret;
	ret = opts->cpus || thread ? open_thread(events, opts, events->tid, err) :
				     open_process(events, opts, err);
	put_traced_channel_first(events);
	events->shared_sink = cpu_shares_sink(g_array_index(events->sources, int, 0));
	return ret;
}

int events_set_filter(struct events *events, const char *filter, struct trbe_error *err)
{
	struct event *event;

	for (unsigned int i = 0; *filter && i < events->nr_channels; i++)
		for_each_item(event, events->channels[i].events)
			if (event->kind == KIND_TRACE &&
			    ioctl(event->fd, PERF_EVENT_IOC_SET_FILTER, filter))
				return set_error(
					err, -EOPNOTSUPP,
					"the trace driver refuses these functions (%s); name fewer, since the trace unit has only a few address comparators",
					strerrorname_np(errno));
	return 0;
}

void events_close(struct events *events)
{
	struct event *event;

	if (!events->marks)
		return;
	for (unsigned int i = 0; i < events->nr_channels; i++) {
		struct channel *channel = &events->channels[i];

		ring_unmap(&channel->ring);
		ring_unmap(&channel->unused_ring);
		for_each_item(event, channel->events)
			close_fd(&event->fd);
		g_array_unref(channel->events);
	}
	events->nr_channels = 0;
	close_fd(&events->cgroup);
	g_clear_pointer(&events->channels, g_free);
	g_clear_pointer(&events->online, g_array_unref);
	g_clear_pointer(&events->offline, g_array_unref);
	g_clear_pointer(&events->sources, g_array_unref);
	g_clear_pointer(&events->first_ids, g_hash_table_unref);
	g_clear_pointer(&events->marks, g_byte_array_unref);
	g_mutex_clear(&events->lock);
	g_mutex_clear(&events->marks_lock);
}

/* A ring wakes all of its events, but one whose threads have all ended only ever says POLLHUP. */
void channel_poll(struct channel *channel, struct pollfd *pollfd)
{
	if (pollfd->revents & (POLLHUP | POLLERR))
		channel->polled++;
	*pollfd = (struct pollfd){ .fd = -1, .events = POLLIN };
	if (channel->polled < channel->events->len)
		pollfd->fd = g_array_index(channel->events, struct event, channel->polled).fd;
}
