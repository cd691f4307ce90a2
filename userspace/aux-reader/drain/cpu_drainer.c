// SPDX-License-Identifier: GPL-2.0
/*
 * A drainer must never sleep except in poll(), since the program would get the CPU back. So it takes
 * no lock, allocates nothing, and touches only memory that is already present.
 */
#include "userspace/aux-reader/drain/cpu_drainer.h"

#include <sched.h>
#include <signal.h>

#include "userspace/aux-reader/events/hotplug.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

#define MIN_COPY_SIZE (4 * MIB)
#define MAX_HELD      256

struct cpu_drainer {
	struct cpu_drainers *all;
	struct channel *channel;
	struct ring copy;
	pthread_t thread;
	bool running;
	int wake_fd;
	u64 served; /* the last request that it has answered */

	/* A circular queue of the processes that it has stopped. */
	int held[MAX_HELD];
	u64 held_head, held_tail;
};

struct cpu_drainers {
	u64 requested;
	bool quit;
	bool may_hold; /* false when tracing whole CPUs, whose programs are not ours to stop */
	int drain_fd;
	int served_fd;
	unsigned int count;
	struct cpu_drainer drainer[];
};

/* Whether more than 1/@part of either area of the copy would be unread, with these heads. */
static bool fuller_than(const struct ring *copy, u64 data_head, u64 aux_head, unsigned int part)
{
	return data_head - load_acquire(&copy->control->data_tail) > copy->data.size / part ||
	       aux_head - load_acquire(&copy->control->aux_tail) > copy->aux.size / part;
}

static void hold(struct cpu_drainer *drainer, int pid)
{
	u64 tail = load_acquire(&drainer->held_tail);

	if (pid <= 0 || drainer->held_head - tail == MAX_HELD)
		return;
	for (; tail < drainer->held_head; tail++)
		if (drainer->held[tail % MAX_HELD] == pid)
			return;
	kill(pid, SIGSTOP);
	drainer->held[drainer->held_head % MAX_HELD] = pid;
	store_release(&drainer->held_head, drainer->held_head + 1);
}

/* Stops the processes that the AUX records between two positions come from. */
static void hold_writers(struct cpu_drainer *drainer, u64 from, u64 to)
{
	const struct area *data = &drainer->channel->ring.data;
	struct perf_event_header header;
	struct record_id id;

	for (; from < to; from += header.size) {
		area_read(data, from, &header, sizeof(header));
		if (header.type != PERF_RECORD_AUX)
			continue;
		area_read(data, from + header.size - sizeof(id), &id, sizeof(id));
		hold(drainer, id.pid);
	}
}

/*
 * Moves all that is in the kernel's ring to the copy, or nothing if it does not fit. The trace is
 * published before the records that announce it. Returns true if the copy should be drained.
 */
static bool forward(struct cpu_drainer *drainer)
{
	struct ring *ring = &drainer->channel->ring, *copy = &drainer->copy;
	u64 data_head = load_acquire(&ring->control->data_head);
	u64 aux_head = load_acquire(&ring->control->aux_head);
	u64 data_tail = copy->control->data_head, aux_tail = copy->control->aux_head;

	if (drainer->all->may_hold && fuller_than(copy, data_head, aux_head, 2))
		hold_writers(drainer, data_tail, data_head);
	if (fuller_than(copy, data_head, aux_head, 1))
		return true;

	area_copy(&ring->aux, aux_tail, &copy->aux, aux_head - aux_tail);
	area_copy(&ring->data, data_tail, &copy->data, data_head - data_tail);
	store_release(&ring->control->aux_tail, aux_head);
	store_release(&ring->control->data_tail, data_head);
	store_release(&copy->control->aux_head, aux_head);
	store_release(&copy->control->data_head, data_head);
	return fuller_than(copy, data_head, aux_head, 8);
}

/*
 * It cannot while its CPU is offline, and then listens on @hotplug for that to change. Nor can it
 * go outside our cpuset, where no command of ours can run either.
 */
static void go_home(struct cpu_drainer *drainer, int *hotplug)
{
	int other;

	if (*hotplug < 0)
		*hotplug = hotplug_open();
	while (*hotplug >= 0 && hotplug_next(*hotplug, &other))
		;
	if (thread_move_to(drainer->channel->cpu))
		close_fd(hotplug);
}

static void *run(void *argument)
{
	struct cpu_drainer *drainer = argument;
	struct cpu_drainers *all = drainer->all;
	struct pollfd fds[] = {
		{ 0 },
		{ .fd = drainer->wake_fd, .events = POLLIN },
		{ .fd = -1, .events = POLLIN },
	};
	int *hotplug = &fds[2].fd;

	go_home(drainer, hotplug);
	while (!load_acquire(&all->quit)) {
		u64 requested = load_acquire(&all->requested);
		bool worth_draining = forward(drainer);

		if (requested != drainer->served) {
			store_release(&drainer->served, requested);
			eventfd_signal(all->served_fd);
		} else if (worth_draining) {
			eventfd_signal(all->drain_fd);
		}
		channel_poll(drainer->channel, &fds[0]);
		if (poll(fds, G_N_ELEMENTS(fds), -1) > 0 && fds[1].revents)
			eventfd_clear(drainer->wake_fd);
		if (*hotplug >= 0 || sched_getcpu() != drainer->channel->cpu)
			go_home(drainer, hotplug);
	}
	close_fd(hotplug);
	return NULL;
}

static int start(struct cpu_drainer *drainer, const struct events *events)
{
	size_t aux_size = drainer->channel->traced ? MAX(4 * events->ring_size, MIN_COPY_SIZE) : 0;
	struct ring *ring = &drainer->channel->ring;
	int ret;

	drainer->wake_fd = eventfd_open();
	if (drainer->wake_fd < 0)
		return -errno;
	ret = ring_alloc(&drainer->copy, 4 * ring->data.size, aux_size);
	if (ret)
		return ret;
	ring_touch(ring);
	ret = thread_start(&drainer->thread, run, drainer, events->priority);
	drainer->running = !ret;
	return ret;
}

struct cpu_drainers *cpu_drainers_start(struct events *events, int drain_fd)
{
	struct cpu_drainers *drainers =
		g_malloc0(sizeof(*drainers) + events->nr_channels * sizeof(struct cpu_drainer));
	int ret;

	drainers->may_hold = events->tid > 0;
	drainers->drain_fd = drain_fd;
	drainers->served_fd = eventfd_open();
	ret = drainers->served_fd < 0 ? -errno : 0;
	while (!ret && drainers->count < events->nr_channels) {
		struct cpu_drainer *drainer = &drainers->drainer[drainers->count];

		drainer->all = drainers;
		drainer->channel = &events->channels[drainers->count++];
		ret = start(drainer, events);
	}
	if (ret) {
		cpu_drainers_free(drainers);
		errno = -ret;
		return NULL;
	}
	/* Each is now on its CPU, and has run its loop once, so that its code is present too. */
	cpu_drainers_sync(drainers);
	return drainers;
}

struct ring *cpu_drainers_ring(struct cpu_drainers *drainers, unsigned int channel)
{
	return &drainers->drainer[channel].copy;
}

void cpu_drainers_sync(struct cpu_drainers *drainers)
{
	struct pollfd served = { .fd = drainers->served_fd, .events = POLLIN };

	store_release(&drainers->requested, drainers->requested + 1);
	for (unsigned int i = 0; i < drainers->count; i++)
		eventfd_signal(drainers->drainer[i].wake_fd);
	for (unsigned int i = 0; i < drainers->count; i++) {
		while (load_acquire(&drainers->drainer[i].served) != drainers->requested) {
			poll(&served, 1, -1);
			eventfd_clear(drainers->served_fd);
		}
	}
}

void cpu_drainers_release(struct cpu_drainers *drainers)
{
	for (unsigned int i = 0; i < drainers->count; i++) {
		struct cpu_drainer *drainer = &drainers->drainer[i];
		u64 head = load_acquire(&drainer->held_head);

		while (drainer->held_tail < head) {
			kill(drainer->held[drainer->held_tail % MAX_HELD], SIGCONT);
			store_release(&drainer->held_tail, drainer->held_tail + 1);
		}
	}
}

void cpu_drainers_free(struct cpu_drainers *drainers)
{
	if (!drainers)
		return;
	store_release(&drainers->quit, true);
	for (unsigned int i = 0; i < drainers->count; i++) {
		struct cpu_drainer *drainer = &drainers->drainer[i];

		if (drainer->running) {
			eventfd_signal(drainer->wake_fd);
			pthread_join(drainer->thread, NULL);
		}
		close_fd(&drainer->wake_fd);
		ring_unmap(&drainer->copy);
	}
	cpu_drainers_release(drainers);
	close_fd(&drainers->served_fd);
	g_free(drainers);
}
