// SPDX-License-Identifier: GPL-2.0
/*
 * delays HOW [CALLS]: calls of functions that are awkward to time, and signs of being watched.
 *
 * plain, tail, recursive, threads, switches
 *	Make CALLS fast calls of the function of that name (plain() for the last two), one that
 *	sleeps for SLOW_US, and ten more. Print what a fast call took.
 * faults
 *	Handle CALLS faults, touch CALLS fresh pages, make CALLS threads. Print what each took.
 * bystander
 *	Fail if an ignored signal interrupts a wait, or if a child cannot use ptrace.
 * sigwaiter
 *	Send the process SIGQUIT, and fail if the thread that waits for it is then under ptrace.
 * waiter
 *	Fail if anything but SIGUSR1 interrupts a wait.
 */
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))
#define SLOW_US	 300000

static long calls = 100;
static volatile long sink;

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

FUNCTION static void doze(void)
{
	usleep(SLOW_US);
	sink++;
}

FUNCTION static void plain(int slow)
{
	if (slow)
		doze();
	sink++;
}

FUNCTION static void tail(int slow)
{
	sink++;
	plain(slow);
}

/* Only the outermost level sleeps, before it calls the others. */
FUNCTION static void recursive(int slow)
{
	if (slow > 0)
		doze();
	if (slow > -3)
		recursive(slow > 0 ? -1 : slow - 1);
	sink++;
}

static void *call(void *argument)
{
	void (*function)(int slow) = argument;
	long begin = now();

	for (long i = 0; i < calls; i++)
		function(0);
	printf("call %ld ns\n", (now() - begin) / calls);
	begin = now();
	function(1);
	printf("slow %d %ld ns\n", gettid(), now() - begin);
	for (int i = 0; i < 10; i++)
		function(0);
	return NULL;
}

static void *yield(void *unused)
{
	for (long i = 0; i < calls; i++)
		sched_yield();
	return unused;
}

static void in_threads(void *(*run)(void *), void *argument, int count)
{
	pthread_t threads[count];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, run, argument);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static sigjmp_buf recovery;

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static void *idle(void *unused)
{
	return unused;
}

static void time_faults(void)
{
	size_t page = getpagesize();
	volatile char *pages = mmap(NULL, calls * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
	long begin = now();

	signal(SIGSEGV, recover);
	for (sink = 0; sink < calls; sink++)
		if (!sigsetjmp(recovery, 1))
			*pages = 1;
	printf("signal %ld ns\n", (now() - begin) / calls);
	mprotect((void *)pages, calls * page, PROT_READ | PROT_WRITE);
	begin = now();
	for (long i = 0; i < calls; i++)
		pages[i * page] = 1;
	printf("page %ld ns\n", (now() - begin) / calls);
	begin = now();
	for (long i = 0; i < calls; i++)
		in_threads(idle, NULL, 1);
	printf("thread %ld ns\n", (now() - begin) / calls);
}

static int wait_for(int milliseconds)
{
	struct epoll_event event;

	return epoll_wait(epoll_create1(0), &event, 1, milliseconds);
}

static int stand_by(void)
{
	int status;

	if (!fork()) {
		usleep(SLOW_US / 3);
		_exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) ? 1 : 0);
	}
	if (wait_for(SLOW_US / 1000))
		puts("a wait was interrupted");
	else if (wait(&status) < 0 || status)
		puts("ptrace failed");
	else
		return 0;
	return 1;
}

static void *await_quit(void *set)
{
	char status[4096] = "";
	FILE *file;
	int number;

	sigwait(set, &number);
	usleep(SLOW_US);
	file = fopen("/proc/thread-self/status", "r");
	if (!file || !fread(status, 1, sizeof(status) - 1, file))
		abort();
	fclose(file);
	return strstr(status, "TracerPid:\t0\n") ? set : NULL;
}

static int quit_by_sigwait(void)
{
	pthread_t thread;
	sigset_t set;
	void *untraced;

	sigemptyset(&set);
	sigaddset(&set, SIGQUIT);
	sigprocmask(SIG_BLOCK, &set, NULL);
	pthread_create(&thread, NULL, await_quit, &set);
	kill(getpid(), SIGQUIT);
	pthread_join(thread, &untraced);
	return !untraced;
}

static void note(int number)
{
	sink = number;
}

static int wait_for_signal(void)
{
	signal(SIGUSR1, note);
	puts("ready");
	fflush(stdout);
	wait_for(-1);
	return sink != SIGUSR1;
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";

	if (argc > 2)
		calls = strtol(argv[2], NULL, 0);
	if (!strcmp(how, "bystander"))
		return stand_by();
	if (!strcmp(how, "sigwaiter"))
		return quit_by_sigwait();
	if (!strcmp(how, "waiter"))
		return wait_for_signal();
	if (!strcmp(how, "switches"))
		in_threads(yield, NULL, 2);

	if (!strcmp(how, "faults"))
		time_faults();
	else if (!strcmp(how, "threads"))
		in_threads(call, plain, 1);
	else if (!strcmp(how, "plain") || !strcmp(how, "switches"))
		call(plain);
	else if (!strcmp(how, "tail"))
		call(tail);
	else if (!strcmp(how, "recursive"))
		call(recursive);
	else
		return 2;
	return 0;
}
