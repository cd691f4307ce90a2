// SPDX-License-Identifier: GPL-2.0
/*
 * A program whose code or CPU changes under the trace. It prints "calls NAME COUNT" for each
 * function that it counts.
 *
 *	changes dlopen [TURNS]	two libraries take turns at one address, 6 in all by default
 *	changes signal		a handler interrupts a loop, and is raised from it
 *	changes migrate		the thread changes CPU 100 times
 *	changes exec COMMAND...	some calls, and then another program
 */
#include <dlfcn.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define TURNS	   6
#define MIGRATIONS 100
#define SIGNALS	   50

static volatile unsigned long work_calls, handler_calls;

static __attribute__((noipa)) void work(void)
{
	work_calls++;
}

static void some_work(int calls)
{
	while (calls--)
		work();
}

static long parse_turns(const char *text)
{
	char *end;
	long turns = strtol(text, &end, 10);

	if (*end || turns < 1)
		errx(2, "'%s' is not a number of turns", text);
	return turns;
}

static void swap_libraries(long turns)
{
	static const char *const names[] = { "libswap-a.so", "libswap-b.so" };
	unsigned long calls[2] = { 0 };
	void *base = NULL;

	for (long turn = 0; turn < turns; turn++) {
		void *library = dlopen(names[turn % 2], RTLD_NOW);
		unsigned long (*run)(unsigned long x, unsigned long *calls);
		Dl_info info;

		run = library ? dlsym(library, "swap_run") : NULL;
		if (!run || !dladdr(run, &info))
			errx(1, "%s", dlerror());
		if (base && info.dli_fbase != base)
			errx(1, "the libraries do not share an address");
		base = info.dli_fbase;
		run(turn, &calls[turn % 2]);
		dlclose(library);
	}
	printf("calls swap_run %ld\n", turns);
	printf("calls a_leaf %lu\ncalls b_leaf %lu\n", calls[0], calls[1]);
}

static void handler(int number)
{
	(void)number;
	handler_calls++;
}

/* The timer is set once for each signal, so that no two handlers overlap. */
static void take_signals(void)
{
	const struct itimerval soon = { .it_value.tv_usec = 200 };

	signal(SIGALRM, handler);
	for (int i = 0; i < SIGNALS; i++) {
		unsigned long before = handler_calls;

		setitimer(ITIMER_REAL, &soon, NULL);
		while (handler_calls == before)
			work();
		raise(SIGALRM);
	}
	printf("calls handler %lu\n", handler_calls);
}

static void migrate(void)
{
	for (int i = 0; i <= MIGRATIONS; i++) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET(i % 2, &cpus);
		if (sched_setaffinity(0, sizeof(cpus), &cpus) || sched_getcpu() != i % 2)
			err(1, "cannot move to CPU %d", i % 2);
		some_work(i);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	some_work(123);
	if (!strcmp(mode, "dlopen"))
		swap_libraries(argc > 2 ? parse_turns(argv[2]) : TURNS);
	else if (!strcmp(mode, "signal"))
		take_signals();
	else if (!strcmp(mode, "migrate"))
		migrate();
	else if (strcmp(mode, "exec") != 0 || argc < 3)
		errx(2, "give dlopen, signal, migrate, or exec and a command");

	printf("calls work %lu\n", work_calls);
	if (strcmp(mode, "exec") != 0)
		return 0;
	fflush(stdout);
	execvp(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
