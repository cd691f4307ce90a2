// SPDX-License-Identifier: GPL-2.0
/*
 * A tracer is a thread, and the kernel detaches its tracees when it ends. This one never collects a
 * stop, so a signal that a tracee was about to take is still delivered then.
 */
#include "userspace/aux-reader/events/hold.h"

#include <unistd.h>

#include "userspace/aux-reader/seize.h"
#include "userspace/aux-reader/thread.h"

struct hold {
	int pid;
	int error;
	int tracer;
	pthread_t thread;
	sem_t held, released;
};

static void *run(void *argument)
{
	struct hold *hold = argument;
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));

	hold->tracer = gettid();
	hold->error = seize_process(hold->pid, 0, tids);
	sem_post(&hold->held);
	semaphore_wait(&hold->released);
	return NULL;
}

static void destroy(struct hold *hold)
{
	sem_destroy(&hold->held);
	sem_destroy(&hold->released);
	g_free(hold);
}

struct hold *hold_process(int pid)
{
	struct hold *hold = g_new0(struct hold, 1);

	hold->pid = pid;
	sem_init(&hold->held, 0, 0);
	sem_init(&hold->released, 0, 0);
	if (thread_start(&hold->thread, run, hold, 0)) {
		destroy(hold);
		return NULL;
	}
	semaphore_wait(&hold->held);
	if (hold->error)
		g_clear_pointer(&hold, hold_release);
	return hold;
}

void hold_release(struct hold *hold)
{
	if (!hold)
		return;
	sem_post(&hold->released);
	pthread_join(hold->thread, NULL);
	await_detach(hold->tracer);
	destroy(hold);
}
