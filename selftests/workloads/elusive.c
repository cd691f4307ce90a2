// SPDX-License-Identifier: GPL-2.0
/*
 * Ways in which a program can slip from a recorder. Each prints "calls tick TOTAL 0" at its end.
 *
 *	elusive relay FILE	each thread makes the next and exits; once FILE is there, 20 of them tick
 *	elusive spawn ROUNDS	four threads at a time are made, tick, and are joined
 *	elusive online		it brings CPU 1 online, ticks there and on CPU 0, and takes it offline
 *	elusive paced ROUNDS	it ticks every 10 ms, with all signals blocked
 *	elusive crash		one thread faults in stumble(), while three spin
 *	elusive crowd		one thread calls landmark() instead, and then the program ends
 *	elusive exec		a second thread executes "elusive paced 1"
 *	elusive reload		it loads a plug-in, unloads it, loads it elsewhere, and only then calls it
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "targets.h"

#define RELAY_RUNNERS 20

COUNTED(tick)
COUNTED(spin)
COUNTED(last_words)
COUNTED(landmark)

static const char *argument;

static void repeat(void (*function)(void), unsigned int times)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	void (*volatile call)(void) = function;

	pthread_mutex_lock(&lock);
	while (times--)
		call();
	pthread_mutex_unlock(&lock);
}

static __attribute__((noreturn)) void finish(void)
{
	printf("calls tick %lu 0\n", tick_calls);
	exit(0);
}

static pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		errx(1, "cannot make a thread");
	return thread;
}

static void *relay(void *unused)
{
	if (!access(argument, F_OK))
		repeat(tick, 100);
	if (tick_calls == 100UL * RELAY_RUNNERS)
		finish();
	pthread_detach(start(relay));
	return unused;
}

static void *tick_a_while(void *unused)
{
	repeat(tick, 100);
	return unused;
}

static void spawn(long rounds)
{
	pthread_t threads[4];

	while (rounds--) {
		for (int i = 0; i < 4; i++)
			threads[i] = start(tick_a_while);
		for (int i = 0; i < 4; i++)
			pthread_join(threads[i], NULL);
	}
}

static void tick_on(int cpu, unsigned int times)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
	repeat(tick, times);
}

static void switch_cpu1(bool on)
{
	int fd = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);

	if (fd < 0 || write(fd, on ? "1" : "0", 1) != 1)
		err(1, "CPU 1");
	close(fd);
}

static void come_online(void)
{
	tick_on(0, 1000);
	switch_cpu1(true);
	tick_on(1, 5000);
	tick_on(0, 1000);
	switch_cpu1(false);
}

static void pace(long rounds)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	while (rounds--) {
		repeat(tick, 100);
		usleep(10000);
	}
}

static __attribute__((noreturn)) void *spin_forever(void *unused __attribute__((unused)))
{
	void (*volatile call)(void) = spin;

	for (;;)
		call();
}

static __attribute__((noipa)) int stumble(const volatile int *nowhere)
{
	*(volatile unsigned long *)&tick_calls = 0;
	return *nowhere;
}

static void *leave_crowd(void *unused)
{
	usleep(20000);
	repeat(last_words, 7);
	if (!strcmp(argument, "crash"))
		stumble(unused);
	landmark();
	finish();
}

static void *exec_again(void *unused)
{
	execl("/proc/self/exe", "elusive", "paced", "1", NULL);
	return unused;
}

static void *load_work(void **plugin)
{
	*plugin = dlopen("libtargets-plugin.so", RTLD_NOW);
	if (!*plugin)
		errx(1, "%s", dlerror());
	return dlsym(*plugin, "plugin_work");
}

static void reload(void)
{
	void *plugin;
	char *work = load_work(&plugin);

	dlclose(plugin);
	if (mmap(work - (size_t)work % getpagesize(), 1, PROT_NONE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		err(1, "the plug-in's place");
	repeat(last_words, 7);
	repeat(load_work(&plugin), 1);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	argument = argv[argc - 1];
	if (!strcmp(mode, "relay")) {
		start(relay);
		pause();
	} else if (!strcmp(mode, "spawn")) {
		spawn(strtol(argument, NULL, 10));
	} else if (!strcmp(mode, "online")) {
		come_online();
	} else if (!strcmp(mode, "paced")) {
		pace(strtol(argument, NULL, 10));
	} else if (!strcmp(mode, "crash") || !strcmp(mode, "crowd")) {
		for (int i = 0; i < 3; i++)
			start(spin_forever);
		pthread_join(start(leave_crowd), NULL);
	} else if (!strcmp(mode, "exec")) {
		pthread_join(start(exec_again), NULL);
	} else if (!strcmp(mode, "reload")) {
		reload();
	} else {
		errx(2, "unknown mode '%s'", mode);
	}
	finish();
}
