// SPDX-License-Identifier: GPL-2.0
/*
 * A program that counts its calls by calling context: contexts ROUNDS. It prints each context as LLVM
 * names it, and the count. Every function is passed the lines of the calls that led to it, a byte
 * each, so that the file must stay under 256 lines.
 */
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE     __attribute__((noinline))
#define MAX_CONTEXTS 64
#define MAX_LINES    256

/* Goes on the line below the brace that opens a function. */
#define ENTERED(path) count(path, __func__, __LINE__ - 2)
#define FROM(path)    ((path) << 8 | __LINE__)

static struct {
	unsigned long path, calls;
	const char *function;
} contexts[MAX_CONTEXTS];

static const char *function_at[MAX_LINES];
static volatile unsigned long sink;

static NOINLINE void count(unsigned long path, const char *function, int line)
{
	int i = 0;

	while (contexts[i].calls && (contexts[i].path != path || contexts[i].function != function))
		i++;
	contexts[i].path = path;
	contexts[i].function = function_at[line] = function;
	contexts[i].calls++;
}

static NOINLINE void leaf(unsigned long path)
{
	ENTERED(path);
	sink++;
}

static inline __attribute__((always_inline)) void inlined(unsigned long path)
{
	ENTERED(path);
	leaf(FROM(path));
	sink++;
}

static NOINLINE void tail_caller(unsigned long path)
{
	ENTERED(path);
	leaf(FROM(path));
}

static NOINLINE void middle(unsigned long path)
{
	ENTERED(path);
	if (sink % 3)
		inlined(FROM(path));
	else
		tail_caller(FROM(path));
	sink++;
}

/* The bound on recursion: a call that is in the context already leads back there. */
static NOINLINE void recurse(unsigned long path, unsigned long outer, int depth)
{
	ENTERED(path);
	leaf(FROM(path));
	if (depth)
		recurse(FROM(outer), outer, depth - 1);
	sink++;
}

static NOINLINE void run_round(unsigned long path, int round)
{
	ENTERED(path);
	static void (*volatile choices[])(unsigned long) = { leaf, middle, tail_caller };

	middle(FROM(path));
	choices[round % 3](FROM(path));
	recurse(FROM(path), FROM(path), round);
	sink % 5 ? leaf(FROM(path)) : middle(FROM(path));
	sink++;
}

static void print_calls(unsigned long path)
{
	int line = path & 0xff, first = line;

	if (!path)
		return;
	print_calls(path >> 8);
	while (!function_at[first])
		first--;
	printf("%s:%d @ ", function_at[first], line - first);
}

int main(int argc, char **argv)
{
	ENTERED(0);
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;

	for (int round = 0; round < rounds; round++)
		run_round(FROM(0UL), round);
	for (int i = 0; contexts[i].calls; i++) {
		print_calls(contexts[i].path);
		printf("%s %lu\n", contexts[i].function, contexts[i].calls);
	}
	return 0;
}
