// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/watchers.h"

#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "userspace/aux-reader/open_event.h"
#include "userspace/aux-reader/events/ring.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

struct watcher {
	struct watchers *all;
	int cpu;
	int fd; /* an event that only brings the ring, and so outlives any traced thread */
	struct ring ring;
	GMutex lock; /* for reading the ring */
	pthread_t thread;
	bool running;
};

struct watchers {
	record_fn *handle;
	void *context;
	int quit_fd, ready_fd;
	GArray *fds;
	u64 spare_fds; /* half of those that were left, since the recording itself needs more */
	u64 lost;      /* records, when they were last counted */
	bool whole;    /* every CPU has a watcher */
	unsigned int count;
	struct watcher watcher[];
};

static void drain(struct watcher *watcher)
{
	struct ring *ring = &watcher->ring;

	g_mutex_lock(&watcher->lock);
	for (u64 tail = ring->control->data_tail;
	     tail != load_acquire(&ring->control->data_head);) {
		struct perf_event_header header;
		g_autofree void *body = NULL;

		area_read(&ring->data, tail, &header, sizeof(header));
		body = g_malloc0(header.size);
		area_read(&ring->data, tail + sizeof(header), body, header.size - sizeof(header));
		tail += header.size;
		store_release(&ring->control->data_tail, tail);
		watcher->all->handle(watcher->all->context, &header, body);
	}
	g_mutex_unlock(&watcher->lock);
}

static void *run(void *argument)
{
	struct watcher *watcher = argument;
	struct pollfd fds[] = {
		{ .fd = watcher->fd, .events = POLLIN },
		{ .fd = watcher->all->quit_fd, .events = POLLIN },
	};

	thread_move_to(watcher->cpu);
	thread_shorten_slice();
	eventfd_signal(watcher->all->ready_fd);
	while (!fds[1].revents && !(fds[0].revents & ~POLLIN)) {
		poll(fds, G_N_ELEMENTS(fds), -1);
		drain(watcher);
		if (sched_getcpu() != watcher->cpu)
			thread_move_to(watcher->cpu);
	}
	return NULL;
}

static bool start(struct watcher *watcher, size_t ring_size, u32 watermark)
{
	struct perf_event_attr attr = dummy_event_attr(watermark);
	struct pollfd ready = { .fd = watcher->all->ready_fd, .events = POLLIN };

	watcher->fd = open_event(&attr, getpid(), watcher->cpu);
	if (watcher->fd < 0 || ring_map(&watcher->ring, watcher->fd, ring_size, 0, false))
		return false;
	if (thread_start_urgent(&watcher->thread, run, watcher))
		return false;
	while (poll(&ready, 1, -1) < 1)
		;
	eventfd_clear(ready.fd);
	return true;
}

struct watchers *watchers_new(size_t ring_size, u32 watermark, record_fn *handle, void *context)
{
	g_autoptr(GArray) cpus = host_cpus("present");
	unsigned int count = cpus ? cpus->len : 0;
	struct watchers *all = g_malloc0(sizeof(*all) + count * sizeof(struct watcher));
	struct rlimit files;

	all->handle = handle;
	all->context = context;
	all->fds = g_array_new(FALSE, FALSE, sizeof(int));
	all->quit_fd = eventfd_open();
	all->ready_fd = eventfd_open();
	if (all->quit_fd < 0 || all->ready_fd < 0)
		return all;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		all->spare_fds = (files.rlim_cur - all->ready_fd) / 2;
	for (all->whole = count; all->count < count; all->count++) {
		struct watcher *watcher = &all->watcher[all->count];

		watcher->all = all;
		watcher->cpu = g_array_index(cpus, int, all->count);
		g_mutex_init(&watcher->lock);
		watcher->running = start(watcher, MAX(ring_size, (size_t)getpagesize()), watermark);
		all->whole &= watcher->running;
	}
	return all;
}

void watchers_free(struct watchers *watchers)
{
	int *fd;

	if (!watchers)
		return;
	eventfd_signal(watchers->quit_fd);
	for (unsigned int i = 0; i < watchers->count; i++) {
		struct watcher *watcher = &watchers->watcher[i];

		if (watcher->running)
			pthread_join(watcher->thread, NULL);
		ring_unmap(&watcher->ring);
		close_fd(&watcher->fd);
		g_mutex_clear(&watcher->lock);
	}
	for_each_item(fd, watchers->fds)
		close_fd(fd);
	g_array_unref(watchers->fds);
	close_fd(&watchers->quit_fd);
	close_fd(&watchers->ready_fd);
	g_free(watchers);
}

/* ENODEV is for a CPU that is offline, and ESRCH for a thread that has gone. */
static bool add_event(struct watchers *watchers, const struct perf_event_attr *attr,
		      const char *filter, int target,
		      int (*open)(const struct perf_event_attr *attr, int target, int cpu))
{
	struct perf_event_attr counting = *attr;
	bool whole = watchers->whole;

	counting.read_format = PERF_FORMAT_LOST;
	for (unsigned int i = 0; i < watchers->count; i++) {
		struct watcher *watcher = &watchers->watcher[i];
		int fd;

		if (!watcher->running)
			continue;
		if (watchers->fds->len >= watchers->spare_fds)
			return false;
		fd = open(&counting, target, watcher->cpu);
		if (fd < 0) {
			whole &= errno == ENODEV || errno == ESRCH;
			continue;
		}
		g_array_append_val(watchers->fds, fd);
		if (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
			return false;
		whole &= !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, watcher->fd);
	}
	return whole;
}

bool watchers_add_event(struct watchers *watchers, const struct perf_event_attr *attr, int tid)
{
	return add_event(watchers, attr, NULL, tid, open_event);
}

bool watchers_add_tracepoint(struct watchers *watchers, const struct perf_event_attr *attr,
			     const char *filter, int tid)
{
	return add_event(watchers, attr, filter, tid, open_event);
}

bool watchers_add_cgroup_event(struct watchers *watchers, const struct perf_event_attr *attr,
			       int cgroup)
{
	return add_event(watchers, attr, NULL, cgroup, open_cgroup_event);
}

const GArray *watchers_events(const struct watchers *watchers)
{
	return watchers->fds;
}

void watchers_flush(struct watchers *watchers)
{
	for (unsigned int i = 0; watchers && i < watchers->count; i++)
		if (watchers->watcher[i].running)
			drain(&watchers->watcher[i]);
}

bool watchers_have_lost(struct watchers *watchers)
{
	struct {
		u64 value, lost;
	} counts;
	u64 before = watchers->lost;
	const int *fd;

	watchers->lost = 0;
	for_each_item(fd, watchers->fds)
		if (read(*fd, &counts, sizeof(counts)) == sizeof(counts))
			watchers->lost += counts.lost;
	return watchers->lost > before;
}
