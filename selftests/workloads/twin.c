// SPDX-License-Identifier: GPL-2.0
/*
 * Built as twin and as twin-b, with no build ID. The two have one size and one layout, and leave the
 * same trace, but each calls a function of its own. It prints "calls NAME COUNT" for both.
 */
#include <stdio.h>

#ifndef CALLEE
#define CALLEE twin_a
#endif

static volatile unsigned long a_calls, b_calls;

static __attribute__((noipa, used)) void twin_a(void)
{
	a_calls++;
}

static __attribute__((noipa, used)) void twin_b(void)
{
	b_calls++;
}

int main(void)
{
	for (int i = 0; i < 1000; i++)
		CALLEE();
	printf("calls twin_a %lu\ncalls twin_b %lu\n", a_calls, b_calls);
	return 0;
}
