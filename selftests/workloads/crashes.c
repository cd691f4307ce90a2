// SPDX-License-Identifier: GPL-2.0
/*
 * crashes HOW [ROUNDS]: a threaded program that crashes in a known place, under known callers.
 *
 * The thread "victim" runs victim_main > serve > dispatch > handle. There it works for ROUNDS, by
 * default long enough to overwrite a ring of 64 KiB, and calls the function named in @ways.
 * Meanwhile "spinner" computes, "sleeper" waits in read(), and the main thread in pthread_join().
 * A comment "CRASH how" marks each line that is at fault.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noipa))

/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL() asm volatile("")

#define WILD_ADDRESS 0x414141414140UL

static long rounds = 40000;
static void (*way)(void);
static volatile unsigned long sink;
static int *volatile nowhere;
static void (*volatile callback)(void) = (void (*)(void))WILD_ADDRESS;
static pthread_barrier_t started;

FUNCTION unsigned long mix(unsigned long value)
{
	return value & 1 ? 3 * value + 1 : value / 2;
}

FUNCTION void work(long count)
{
	for (long i = 0; i < count; i++)
		sink = mix(sink + i);
}

FUNCTION void store_result(int *where)
{
	where[4] = 1; /* CRASH null */
}

FUNCTION void null_pointer(void)
{
	work(200);
	store_result(nowhere);
	NO_TAIL_CALL();
}

FUNCTION void corrupt_pointer(void)
{
	work(200);
	callback(); /* CRASH pointer */
	NO_TAIL_CALL();
}

FUNCTION void overrun(unsigned long *frame_record)
{
	frame_record[0] = frame_record[1] = WILD_ADDRESS;
}

FUNCTION void smashed_return(void)
{
	work(200);
	overrun(__builtin_frame_address(0));
	NO_TAIL_CALL();
} /* CRASH smash */

FUNCTION void descend(long depth)
{ /* CRASH overflow */
	if (depth >= 0)
		descend(depth + 1);
	NO_TAIL_CALL();
}

FUNCTION void stack_overflow(void)
{
	descend(0);
	NO_TAIL_CALL();
}

FUNCTION void failed_check(void)
{
	work(200);
	abort(); /* CRASH abort */
}

/* As a crash reporter does, this lets the signal kill the program after all. */
FUNCTION void on_fault(int number)
{
	work(rounds);
	signal(number, SIG_DFL);
	raise(number); /* CRASH handler */
	NO_TAIL_CALL();
}

FUNCTION void handled_fault(void)
{
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };

	sigaction(SIGSEGV, &action, NULL);
	store_result(nowhere);
	NO_TAIL_CALL();
}

FUNCTION void no_crash(void)
{
	work(200);
	NO_TAIL_CALL();
}

FUNCTION void handle(void)
{
	work(rounds);
	way();
	NO_TAIL_CALL();
}

FUNCTION void dispatch(void)
{
	handle();
	NO_TAIL_CALL();
}

FUNCTION void serve(void)
{
	dispatch();
	NO_TAIL_CALL();
}

static void check_in(const char *name)
{
	pthread_setname_np(pthread_self(), name);
	printf("%s %d\n", name, gettid());
	fflush(stdout);
	pthread_barrier_wait(&started);
}

FUNCTION void *victim_main(void *unused)
{
	check_in("victim");
	serve();
	return unused;
}

/* It runs seldom, so as not to push the victim's last steps out of a ring that they share. */
FUNCTION void spin(void)
{
	for (;;) {
		work(100);
		usleep(2000);
	}
}

FUNCTION void *spinner_main(void *unused)
{
	check_in("spinner");
	spin();
	return unused;
}

FUNCTION void wait_for_input(void)
{
	int ends[2];
	char byte;

	if (pipe(ends) || read(ends[0], &byte, 1))
		exit(1);
}

FUNCTION void *sleeper_main(void *unused)
{
	check_in("sleeper");
	wait_for_input();
	return unused;
}

/* As with a stack protector, the damage is noticed before the function returns. */
FUNCTION void smashed_frame(void)
{
	overrun(__builtin_frame_address(0));
	abort(); /* CRASH canary */
}

static const struct {
	const char *name;
	void (*run)(void);
} ways[] = {
	{ "null", null_pointer },    { "pointer", corrupt_pointer },
	{ "smash", smashed_return }, { "overflow", stack_overflow },
	{ "abort", failed_check },   { "handler", handled_fault },
	{ "canary", smashed_frame }, { "none", no_crash },
};

int main(int argc, char **argv)
{
	pthread_t victim, other;
	pthread_attr_t attr;

	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++)
		if (!strcmp(argv[1], ways[i].name))
			way = ways[i].run;
	if (!way) {
		fputs("usage: crashes null|pointer|smash|overflow|abort|handler|canary|none [ROUNDS]\n",
		      stderr);
		return 2;
	}
	if (argc > 2)
		rounds = strtol(argv[2], NULL, 0);

	pthread_barrier_init(&started, NULL, 3);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 1 << 20);
	pthread_create(&other, &attr, sleeper_main, NULL);
	pthread_create(&other, &attr, spinner_main, NULL);
	pthread_create(&victim, &attr, victim_main, NULL);
	pthread_join(victim, NULL);
	return 0;
}
