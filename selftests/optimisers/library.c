// SPDX-License-Identifier: GPL-2.0
#include "subject.h"

static __attribute__((__noinline__)) unsigned int mix(unsigned int sum, unsigned int number)
{
	FIRST_LINE;

	COUNT(12);
	if (number % 5) {
		COUNT(13);
		return sum * 31 + number;
	}
	return sum;
}

unsigned int fold(const unsigned int *numbers, int count, unsigned int (*visit)(unsigned int))
{
	unsigned int sum = 0;

	for (int i = 0; i < count; i++)
		sum = mix(sum, visit(numbers[i]));
	return sum;
}
