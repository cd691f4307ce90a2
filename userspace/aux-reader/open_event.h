/* SPDX-License-Identifier: GPL-2.0 */
/* perf_event_open(), for which the C library has no function. */
#ifndef TRBE_AUX_READER_OPEN_EVENT_H
#define TRBE_AUX_READER_OPEN_EVENT_H

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int open_event(const struct perf_event_attr *attr, int tid, int cpu)
{
	return syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static inline int open_cgroup_event(const struct perf_event_attr *attr, int cgroup, int cpu)
{
	return syscall(SYS_perf_event_open, attr, cgroup, cpu, -1,
		       PERF_FLAG_FD_CLOEXEC | PERF_FLAG_PID_CGROUP);
}

/* An event that writes nothing. Its ring wakes a reader after @watermark bytes. */
static inline struct perf_event_attr dummy_event_attr(unsigned int watermark)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.watermark = 1,
		.wakeup_watermark = watermark,
	};
}

#endif
