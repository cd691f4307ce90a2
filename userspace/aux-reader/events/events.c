// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/events/events.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/doctor/doctor.h"
#include "userspace/aux-reader/events/branches.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/thread.h"

/*
 * A lossless recording needs only a small ring, since its drainer moves the trace to a larger one.
 */
#define LOSSLESS_RING_SIZE MIB

/* PROC_PID_INIT_INO, which has been the same since namespaces had inodes. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

bool context_ids_allowed(void)
{
	struct stat st;

	return stat("/proc/self/ns/pid", &st) || st.st_ino == INITIAL_PID_NAMESPACE;
}

static struct perf_event_attr *add_kind(struct events *events, const char *name,
					const struct trbe_record_opts *opts, int thread)
{
	struct event_kind *kind = &events->kinds[events->nr_kinds++];

	kind->name = name;
	kind->attr = (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER7,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | SAMPLE_ID_TYPE,
		.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST,
		.disabled = 1,
		.inherit = !opts->cpus && !thread,
		.enable_on_exec = opts->program && !opts->cpus,
		.exclude_kernel = !opts->kernel,
		.exclude_hv = !opts->kernel,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = data_ring_size(events->ring_size) / 4,
	};
	return &kind->attr;
}

static int describe_trace(struct events *events, const struct trbe_record_opts *opts, int thread,
			  struct trbe_error *err)
{
	struct perf_event_attr *attr =
		add_kind(events, opts->kernel ? "cs_etm//" : "cs_etm//u", opts, thread);
	const struct {
		const char *name;
		bool wanted;
	} terms[] = {
		{ "timestamp", true },
		{ "contextid", context_ids_allowed() },
		{ "cycacc", opts->cycles },
		{ "retstack", opts->return_stack },
		{ "branch_broadcast", opts->branch_broadcast },
	};

	attr->type = host_number(0, PMU_DIR "/type");
	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
		if (terms[i].wanted && !pmu_set_term(attr, terms[i].name))
			return set_error(err, -EOPNOTSUPP, "the trace driver has no %s term",
					 terms[i].name);
	if (!opts->lossless)
		return 0;
	if (!pmu_set_term(attr, "watermark"))
		return set_error(
			err, -EOPNOTSUPP,
			"cannot record without loss: the in-tree CoreSight driver has no watermark; load arm_trbe and arm_ete in its place");
	/* The rest of the ring is the margin for the interrupt's delay. */
	attr->aux_watermark = events->ring_size / 4;
	return 0;
}

static void describe_sideband(struct events *events, const struct trbe_record_opts *opts,
			      int thread)
{
	struct perf_event_attr *attr = add_kind(events, "dummy:u", opts, thread);

	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->exclude_kernel = 1;
	attr->exclude_hv = 1;
	attr->mmap = 1;
	attr->mmap2 = 1;
	attr->build_id = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->task = 1;
	/*
	 * A recording of AUX snapshots may run for days, so it takes switches only if the trace has
	 * no IDs.
	 */
	attr->context_switch = !events->aux_snapshots || !context_ids_allowed();
}

static void describe_branches(struct events *events, const struct trbe_record_opts *opts,
			      int thread)
{
	branches_ask_samples(add_kind(events, opts->kernel ? "cycles" : "cycles:u", opts, thread),
			     opts);
	events->brbe_snapshot_obstacle = branches_snapshot_obstacle();
	if (!events->brbe_snapshot_obstacle)
		branches_ask_snapshots(add_kind(events, "brbe:brbe_wrap", opts, thread));
}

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
	g_autofree char *online = host_text(CPU_DIR "/online");
	bool listed = opts->cpus && strcmp(opts->cpus, "all") != 0;
	g_autoptr(GArray) cpus = cpu_list_parse(listed ? opts->cpus : online);
	int *cpu;

	events->online = cpu_list_parse(online);
	if (!cpus || !events->online)
		return set_error(err, -ENODEV, CPU_DIR "/online cannot be read");
	events->sources = g_array_new(FALSE, FALSE, sizeof(int));
	for_each_item(cpu, cpus) {
		if (cpu_list_has(events->online, *cpu) && host_has(PMU_DIR "/cpu%d", *cpu))
			g_array_append_val(events->sources, *cpu);
		else if (listed)
			return set_error(err, -ENODEV,
					 "CPU %d is offline or cannot trace; see trbe doctor",
					 *cpu);
	}

	events->channels = g_new0(struct channel, events->online->len);
	if (thread) {
		add_channel(events, -1, true);
		return 0;
	}
	for_each_item(cpu, events->sources)
		add_channel(events, *cpu, true);
	/*
	 * A program may map code on one CPU and run it on another. A task is traced even on a CPU
	 * that cannot trace, where the driver flags the loss.
	 */
	for_each_item(cpu, events->online)
		if (!cpu_list_has(events->sources, *cpu))
			add_channel(events, *cpu, !opts->cpus);
	return 0;
}

static int choose_ring_size(struct events *events, const struct trbe_record_opts *opts, int thread,
			    struct trbe_error *err)
{
	struct privileges may = host_privileges();
	size_t size = opts->ring_size;

	if (opts->lossless && !events->aux_snapshots && !thread) {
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
			"cannot trace: each thread needs two files for each CPU; raise ulimit -n");
	case -EOPNOTSUPP:
		if (opts->lossless)
			return set_error(
				err, code,
				"cannot record without loss: errata of CPU %d rule out the watermark; use a large ring instead",
				cpu);
	}
	return set_error(err, -ENODEV, "cannot open the event %s on CPU %d: %s; see trbe doctor",
			 kind->name, cpu, g_strerror(-code));
}

/* The first event of a channel brings the ring, and the others write to that. */
static int attach_ring(struct events *events, struct channel *channel, int fd,
		       struct trbe_error *err)
{
	size_t size = events->ring_size;
	int ret;

	if (channel->ring.control) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
			  g_array_index(channel->events, struct event, 0).fd))
			return set_error(err, -errno, "cannot share the ring of CPU %d: %s",
					 channel->cpu, g_strerror(errno));
		return 0;
	}
	ret = ring_map(&channel->ring, fd, data_ring_size(size), channel->traced ? size : 0,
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

/*
 * Returns -ESRCH, with no message, for a thread that has gone. One that is @newborn may have
 * inherited our events, and then refuses a second trace event.
 */
static int open_events(struct events *events, const struct trbe_record_opts *opts,
		       struct channel *channel, int tid, bool newborn, struct trbe_error *err)
{
	for (unsigned int i = 0; i < events->nr_kinds; i++) {
		struct event event = { .tid = tid, .kind = i };
		struct event_kind *kind = &events->kinds[i];
		int ret;

		if (!channel->traced && i != KIND_SIDEBAND)
			continue;
		event.fd = syscall(SYS_perf_event_open, &kind->attr, tid, channel->cpu, -1,
				   PERF_FLAG_FD_CLOEXEC);
		if (event.fd < 0 && errno == ESRCH)
			return -ESRCH;
		if (event.fd < 0 && errno == EBUSY && newborn)
			return 0;
		if (event.fd < 0)
			return explain_open(opts, kind, channel->cpu, -errno, err);
		ioctl(event.fd, PERF_EVENT_IOC_ID, &event.id);
		g_array_append_val(channel->events, event);
		ret = attach_ring(events, channel, event.fd, err);
		if (ret)
			return ret;
	}
	return 0;
}

static int open_thread(struct events *events, const struct trbe_record_opts *opts, int tid,
		       bool newborn, struct trbe_error *err)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < events->nr_channels; i++)
		ret = open_events(events, opts, &events->channels[i], tid, newborn, err);
	return ret;
}

/* Repeats until no thread is new, since a thread that has no events yet may start another. */
static int open_process(struct events *events, const struct trbe_record_opts *opts,
			struct trbe_error *err)
{
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	unsigned int opened;
	int *tid;

	do {
		g_autoptr(GArray) tids = proc_threads(opts->pid);

		opened = events->channels->events->len;
		for_each_item(tid, tids) {
			int ret = 0;

			if (g_hash_table_add(tried, GINT_TO_POINTER(*tid)))
				ret = open_thread(events, opts, *tid, opened > 0, err);
			if (ret && ret != -ESRCH)
				return ret;
		}
	} while (events->channels->events->len > opened);

	if (events->channels[events->nr_channels - 1].events->len < events->nr_kinds)
		return set_error(err, -ESRCH, "cannot trace process %d: it has ended", opts->pid);
	return 0;
}

static void control(const struct channel *channel, bool sideband, unsigned long request)
{
	struct event *event;

	for_each_item(event, channel->events)
		if ((event->kind == KIND_SIDEBAND) == sideband)
			ioctl(event->fd, request, 0);
}

int events_open(struct events *events, const struct trbe_record_opts *opts, int thread,
		struct trbe_error *err)
{
	int ret;

	events->aux_snapshots = opts->snapshot || opts->snapshot_at;
	events->kernel = opts->kernel;
	events->tid = opts->cpus ? -1 : thread ? thread : opts->pid;
	ret = choose_cpus(events, opts, thread, err);
	if (!ret)
		ret = choose_ring_size(events, opts, thread, err);
	if (!ret)
		ret = describe_trace(events, opts, thread, err);
	if (ret)
		return ret;
	describe_sideband(events, opts, thread);
	if (opts->branches)
		describe_branches(events, opts, thread);

	if (opts->cpus || thread)
		ret = open_thread(events, opts, events->tid, false, err);
	else
		ret = open_process(events, opts, err);
	if (ret || events->kinds[KIND_SIDEBAND].attr.enable_on_exec)
		return ret;
	for (unsigned int i = 0; i < events->nr_channels; i++)
		control(&events->channels[i], true, PERF_EVENT_IOC_ENABLE);
	return 0;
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

	for (unsigned int i = 0; i < events->nr_channels; i++) {
		struct channel *channel = &events->channels[i];

		ring_unmap(&channel->ring);
		for_each_item(event, channel->events)
			close_fd(&event->fd);
		g_array_unref(channel->events);
	}
	events->nr_channels = 0;
	g_clear_pointer(&events->channels, g_free);
	g_clear_pointer(&events->online, g_array_unref);
	g_clear_pointer(&events->sources, g_array_unref);
}

void channel_enable(struct events *events, struct channel *channel)
{
	g_mutex_lock(&events->lock);
	if (!events->frozen)
		control(channel, false, PERF_EVENT_IOC_ENABLE);
	g_mutex_unlock(&events->lock);
}

void events_enable(struct events *events)
{
	for (unsigned int i = 0; i < events->nr_channels; i++)
		channel_enable(events, &events->channels[i]);
}

void events_disable(struct events *events)
{
	for (unsigned int i = 0; i < events->nr_channels; i++)
		control(&events->channels[i], false, PERF_EVENT_IOC_DISABLE);
}

void events_freeze(struct events *events)
{
	g_mutex_lock(&events->lock);
	events->frozen = true;
	g_mutex_unlock(&events->lock);
	events_disable(events);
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

uint64_t channel_lost_records(const struct channel *channel)
{
	struct event *event;
	uint64_t total = 0;

	for_each_item(event, channel->events) {
		struct {
			uint64_t value, id, lost;
		} counts;

		if (read(event->fd, &counts, sizeof(counts)) == sizeof(counts))
			total += counts.lost;
	}
	return total;
}
