// SPDX-License-Identifier: GPL-2.0
/* No sample wakes the reader, since that would cost the program an interrupt for each call. */
#include "userspace/aux-reader/slow/hit_rings.h"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>

#include "userspace/aux-reader/events/ring.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/open_event.h"
#include "userspace/aux-reader/stops/unwind.h"

/* Room for 4,096 hits, or less if the locked-memory limit demands it. */
#define RING_SIZE (256 * KIB)

struct sample {
	struct perf_event_header header;
	u64 pc;
	int pid, tid;
	u64 time, id;
	u64 abi, lr, sp;
};

struct cpu_ring {
	int cpu;
	int fd; /* an event that only brings the ring */
	struct ring ring;
	u64 latest; /* the time of its last sample */
};

struct hit_rings {
	GArray *cpus;
	GArray *ready, *waiting; /* of struct ring_hit */
};

static void close_rings(struct hit_rings *rings)
{
	struct cpu_ring *one;

	for_each_item(one, rings->cpus) {
		ring_unmap(&one->ring);
		close_fd(&one->fd);
	}
	g_array_set_size(rings->cpus, 0);
}

static int open_rings(struct hit_rings *rings, size_t size)
{
	struct perf_event_attr attr = dummy_event_attr(size);
	g_autoptr(GArray) cpus = host_cpus("present");
	const int *cpu;

	if (!cpus)
		return -ENODEV;
	for_each_item(cpu, cpus) {
		struct cpu_ring one = { .cpu = *cpu, .fd = open_event(&attr, getpid(), *cpu) };
		int ret = one.fd < 0 ? -errno : ring_map(&one.ring, one.fd, size, 0, false);

		g_array_append_val(rings->cpus, one);
		if (ret) {
			close_rings(rings);
			return ret;
		}
	}
	return 0;
}

struct hit_rings *hit_rings_new(struct trbe_error *err)
{
	struct hit_rings *rings = g_new(struct hit_rings, 1);
	int ret = -EPERM;

	rings->cpus = g_array_new(FALSE, FALSE, sizeof(struct cpu_ring));
	rings->ready = g_array_new(FALSE, FALSE, sizeof(struct ring_hit));
	rings->waiting = g_array_new(FALSE, FALSE, sizeof(struct ring_hit));
	for (size_t size = RING_SIZE; ret == -EPERM && size >= (size_t)getpagesize(); size /= 2)
		ret = open_rings(rings, size);
	if (ret) {
		set_error(
			err, ret,
			"cannot map the rings that time the calls: %s; use a smaller ring for the trace, or raise ulimit -l",
			g_strerror(-ret));
		g_clear_pointer(&rings, hit_rings_free);
	}
	return rings;
}

void hit_rings_free(struct hit_rings *rings)
{
	if (!rings)
		return;
	close_rings(rings);
	g_array_unref(rings->cpus);
	g_array_unref(rings->ready);
	g_array_unref(rings->waiting);
	g_free(rings);
}

struct perf_event_attr hit_breakpoint(u64 address)
{
	return (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER7,
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = HW_BREAKPOINT_LEN_4,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_ID | PERF_SAMPLE_REGS_USER,
		.sample_regs_user = BIT(REGISTER_LR) | BIT(REGISTER_SP),
		.inherit = 1,
		.remove_on_exec = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

int hit_rings_add(struct hit_rings *rings, const struct perf_event_attr *attr, int tid, GArray *fds)
{
	const struct cpu_ring *one;

	for_each_item(one, rings->cpus) {
		int fd = open_event(attr, tid, one->cpu);

		if (fd < 0)
			return -errno;
		g_array_append_val(fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, one->fd))
			return -errno;
	}
	return 0;
}

/*
 * The kernel tells of a loss only with the ring's next sample, and another CPU may have more to say
 * before that. So a ring that is found full is taken to have lost some.
 */
static void read_ring(struct cpu_ring *one, GArray *hits)
{
	struct ring *ring = &one->ring;
	u64 head = load_acquire(&ring->control->data_head), tail = ring->control->data_tail;
	bool full = head - tail + 2 * sizeof(struct sample) >= ring->data.size;
	struct sample s;

	for (; tail != head; tail += s.header.size) {
		struct ring_hit hit = { .hit.time = one->latest };

		area_read(&ring->data, tail, &s, sizeof(s));
		if (s.header.type == PERF_RECORD_SAMPLE && s.header.size == sizeof(s)) {
			hit.hit = (struct hit){ s.time, s.pid, s.tid,
						s.pc,	s.sp,  strip_signature(s.lr) };
			hit.id = s.id;
			one->latest = s.time;
		}
		g_array_append_val(hits, hit);
	}
	store_release(&ring->control->data_tail, head);
	if (full)
		g_array_append_vals(hits, &(struct ring_hit){ .hit.time = one->latest }, 1);
}

static int compare_hits(const void *a, const void *b)
{
	return compare(((const struct ring_hit *)a)->hit.time,
		       ((const struct ring_hit *)b)->hit.time);
}

/* If a thread's hit is no later than @now, its earlier ones were in their rings by then. */
const GArray *hit_rings_read(struct hit_rings *rings, u64 now)
{
	GArray *waiting = rings->waiting;
	struct cpu_ring *one;
	size_t count;

	for_each_item(one, rings->cpus)
		read_ring(one, waiting);
	g_array_sort(waiting, compare_hits);
	count = count_while(i, waiting->len,
			    g_array_index(waiting, struct ring_hit, i).hit.time <= now);
	g_array_append_vals(g_array_set_size(rings->ready, 0), waiting->data, count);
	g_array_remove_range(waiting, 0, count);
	return rings->ready;
}
