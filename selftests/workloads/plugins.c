// SPDX-License-Identifier: GPL-2.0
/*
 * Calls libtargets.so from wherever an address filter might lose sight of it, and prints
 * "calls library_work TOTAL IN_SECTION" as targets does. The argument chooses how:
 *
 *	pool	threads that are older than the dlopen(); one spins until it is done, the others sleep
 *	wait	the same, after it has said "ready" and got SIGUSR1
 *	moves	the library is unloaded, loaded elsewhere, loaded twice, and loaded by children
 *	turns	threads that share a CPU go in and out of the section, and call elsewhere() outside it
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "targets.h"

#define LIBRARY "/opt/lib/libtargets.so"
#define THREADS 3

COUNTED(elsewhere)

struct library {
	void *handle;
	void (*enter)(void), (*work)(void), (*leave)(void);
};

static struct library library;
static atomic_bool spinning, loaded;
static pthread_barrier_t sleepers;
static atomic_ulong total, in_section;

static struct library load(Lmid_t namespace)
{
	void *handle = dlmopen(namespace, LIBRARY, RTLD_NOW);

	if (!handle)
		errx(1, "%s", dlerror());
	return (struct library){ handle, dlsym(handle, "library_enter"),
				 dlsym(handle, "library_work"), dlsym(handle, "library_leave") };
}

static void work(const struct library *from, unsigned int times, bool inside)
{
	total += times;
	in_section += inside ? times : 0;
	while (times--)
		from->work();
}

static void visit(const struct library *from)
{
	work(from, 100, false);
	from->enter();
	work(from, 200, true);
	from->leave();
	work(from, 100, false);
}

static void print_calls(void)
{
	printf("calls library_work %lu %lu\n", total, in_section);
	fflush(stdout);
}

/* Confines the thread to the first CPU that it may use, or to the last. */
static void settle(bool first)
{
	cpu_set_t set;
	int chosen = -1;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "sched_getaffinity");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &set) && (chosen < 0 || !first))
			chosen = cpu;
	CPU_ZERO(&set);
	CPU_SET(chosen, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");
}

static void start(pthread_t *thread, void *(*function)(void *))
{
	if (pthread_create(thread, NULL, function, NULL))
		errx(1, "cannot start a thread");
}

/* This thread is not scheduled in again, so it must be given the addresses as it runs. */
static void *spin_and_visit(void *unused)
{
	settle(false);
	spinning = true;
	while (!loaded)
		;
	visit(&library);
	return unused;
}

static void *sleep_and_visit(void *unused)
{
	pthread_barrier_wait(&sleepers);
	visit(&library);
	return unused;
}

static void pool(bool wait)
{
	pthread_t threads[THREADS];
	sigset_t go;
	int signal;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &go, NULL);
	pthread_barrier_init(&sleepers, NULL, THREADS);
	for (int i = 1; i < THREADS; i++)
		start(&threads[i], sleep_and_visit);
	if (wait) {
		puts("ready");
		fflush(stdout);
		sigwait(&go, &signal);
	}
	start(&threads[0], spin_and_visit);
	while (!spinning)
		usleep(100);
	settle(true);

	library = load(LM_ID_BASE);
	loaded = true;
	sleep_and_visit(NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Loads the library anew, with its old place taken. */
static void reload(void)
{
	char *page = (char *)library.work - (unsigned long)library.work % getpagesize();

	dlclose(library.handle);
	if (mmap(page, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) !=
	    page)
		err(1, "the library was not unloaded");
	library = load(LM_ID_BASE);
}

static void moves(void)
{
	struct library copy;
	int status, gate[2];
	char byte;

	library = load(LM_ID_BASE);
	visit(&library);
	reload();
	visit(&library);

	/* Parent and child part ways: neither may be given the other's addresses. */
	if (pipe(gate))
		err(1, "pipe");
	if (!fork()) {
		close(gate[1]);
		if (read(gate[0], &byte, 1))
			errx(1, "the gate did not close");
		total = in_section = 0;
		visit(&library);
		reload();
		visit(&library);
		return;
	}
	reload();
	close(gate[1]);
	if (wait(&status) < 0 || status)
		errx(1, "the child failed");
	visit(&library);

	copy = load(LM_ID_NEWLM);
	visit(&copy);
	visit(&library);
}

static void *take_turns(void *unused)
{
	for (int turn = 0; turn < 150; turn++) {
		elsewhere();
		sched_yield();
		elsewhere();
		library.enter();
		work(&library, 1, true);
		if (turn % 7)
			sched_yield();
		else
			usleep(100);
		work(&library, 1, true);
		library.leave();
	}
	return unused;
}

static void turns(void)
{
	pthread_t threads[THREADS];

	settle(true);
	library = load(LM_ID_BASE);
	for (int i = 0; i < THREADS; i++)
		start(&threads[i], take_turns);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";

	if (!strcmp(mode, "pool") || !strcmp(mode, "wait"))
		pool(!strcmp(mode, "wait"));
	else if (!strcmp(mode, "moves"))
		moves();
	else if (!strcmp(mode, "turns"))
		turns();
	else
		errx(2, "usage: plugins pool|wait|moves|turns");
	print_calls();
	return 0;
}
