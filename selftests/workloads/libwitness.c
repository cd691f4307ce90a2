// SPDX-License-Identifier: GPL-2.0
/*
 * Preloaded into a C++ program with one thread, this notes what the unwinder makes of the live
 * stack: at each tick of a timer, in each handler of an exception, and at some allocations.
 *
 * Each call of witness() writes a line to the file $WITNESS: what prompted it, and the return
 * addresses, innermost first. The trampoline that a signal handler returns to is left out.
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define MAX_FRAMES  512
#define TICK_US	    300
#define ALLOCATIONS 97 /* from one that is noted to the next */

static void *(*begin_catch)(void *exception);
static volatile sig_atomic_t busy = 1;
static int log_fd;
static void *trampoline;
static sigjmp_buf escape;

/* A signal may come where the unwind tables are wrong, and then the unwinder can crash. */
static void on_crash(int number)
{
	if (busy)
		siglongjmp(escape, 1);
	signal(number, SIG_DFL);
}

static __attribute__((noipa)) void witness(const char *reason)
{
	static char line[32 + 17 * MAX_FRAMES];
	static void *frames[MAX_FRAMES + 1];
	sigset_t all, before;
	int length;

	memset(frames, 0, sizeof(frames));
	if (!sigsetjmp(escape, 1))
		backtrace(frames, MAX_FRAMES);
	length = sprintf(line, "%s", reason);
	for (int i = 1; frames[i]; i++)
		if (frames[i] != trampoline)
			length += sprintf(line + length, " %lx", (unsigned long)frames[i]);
	line[length++] = '\n';

	/* A tick could cut short a write to the shared folder. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	if (write(log_fd, line, length) != length)
		abort();
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static void look(const char *reason)
{
	int saved = errno;

	if (busy)
		return;
	busy = 1;
	witness(reason);
	busy = 0;
	errno = saved;
}

/* One tick is set at a time, so that a slow host cannot leave the program no time between them. */
static void set_timer(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = TICK_US }, NULL);
}

static void on_tick(int number __attribute__((unused)))
{
	trampoline = __builtin_return_address(0);
	look("signal");
	set_timer();
}

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): these are the C and C++ libraries' names.
void *__cxa_begin_catch(void *exception)
{
	if (!begin_catch)
		begin_catch = (void *(*)(void *))dlsym(RTLD_NEXT, __func__);
	look("catch");
	return begin_catch(exception);
}

void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	static unsigned int count;

	if (++count % ALLOCATIONS == 0)
		look("malloc");
	return __libc_malloc(size);
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

static __attribute__((constructor)) void start(void)
{
	struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART };
	void *frame;

	log_fd = open(getenv("WITNESS") ?: "", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (log_fd < 0)
		return;
	unsetenv("WITNESS");
	/* The first call loads the unwinder, which a signal handler could not do. */
	backtrace(&frame, 1);
	sigaction(SIGALRM, &action, NULL);
	signal(SIGSEGV, on_crash);
	signal(SIGBUS, on_crash);
	signal(SIGILL, on_crash);
	busy = 0;
	set_timer();
}
