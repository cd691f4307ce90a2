// SPDX-License-Identifier: GPL-2.0
#include "decode/run/threads.h"

#include <sched.h>
#include <signal.h>

#define MAX_JOBS 256

/* Another thread pays only from about this much trace each. */
#define BYTES_PER_JOB (64 * 1024)

static unsigned int usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? g_get_num_processors() :
							   (unsigned int)CPU_COUNT(&cpus);
}

struct decode_settings decode_settings(enum trbe_engine engine, unsigned int jobs)
{
	unsigned int count = !jobs || jobs == TRBE_ALL_CPUS ? usable_cpus() : jobs;

	return (struct decode_settings){ engine, MIN(count, MAX_JOBS), .in_background = jobs > 0 };
}

unsigned int jobs_for(const struct decode_settings *settings, u64 bytes)
{
	return MIN(settings->jobs, 1 + bytes / BYTES_PER_JOB);
}

GThread *start_worker(GThreadFunc work, void *context)
{
	sigset_t all, old;
	GThread *thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	thread = g_thread_try_new("trbe-decode", work, context, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return thread;
}
