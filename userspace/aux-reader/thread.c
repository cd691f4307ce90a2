// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/thread.h"

#include <glib.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/util.h"

#define SLICE_NS 500000

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument, int priority)
{
	struct sched_param param = { .sched_priority = priority };
	pthread_attr_t attr;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setsigmask_np(&attr, &all);
	if (priority) {
		pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(&attr, SCHED_FIFO);
		pthread_attr_setschedparam(&attr, &param);
	}
	error = pthread_create(thread, &attr, run, argument);
	pthread_attr_destroy(&attr);
	return -error;
}

/* A lossless recording's drainers have the highest priority, and must come first. */
int thread_start_urgent(pthread_t *thread, void *(*run)(void *), void *argument)
{
	return thread_start(thread, run, argument, 1) ? thread_start(thread, run, argument, 0) : 0;
}

void thread_shorten_slice(void)
{
	struct {
		u32 size, policy;
		u64 flags;
		int nice;
		u32 priority;
		u64 runtime, deadline, period;
	} attr;

	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) || attr.policy != SCHED_OTHER)
		return;
	attr.runtime = SLICE_NS;
	syscall(SYS_sched_setattr, 0, &attr, 0);
}

bool thread_bind(pthread_t thread, int cpu)
{
	size_t size = CPU_ALLOC_SIZE(cpu + 1);
	g_autofree cpu_set_t *set = g_malloc0(size);

	CPU_SET_S(cpu, size, set);
	return !pthread_setaffinity_np(thread, size, set);
}

bool thread_move_to(int cpu)
{
	return thread_bind(pthread_self(), cpu);
}

void semaphore_wait(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

int eventfd_open(void)
{
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void eventfd_signal(int fd)
{
	eventfd_write(fd, 1);
}

void eventfd_clear(int fd)
{
	eventfd_t count;

	eventfd_read(fd, &count);
}

void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
