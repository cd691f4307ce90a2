// SPDX-License-Identifier: GPL-2.0
/*
 * A module for the optimisers, with library.c. Reading its parameter "run" folds some numbers, and
 * prints the counters as subject.c does.
 */
#include <linux/module.h>

#include "subject.h"

struct counter counters[MAX_COUNTERS];
static unsigned int numbers[200];

static unsigned int halve(unsigned int number)
{
	FIRST_LINE;

	COUNT(0);
	if (number % 3 == 0) {
		COUNT(1);
		number /= 2;
	}
	return number;
}

static int run(char *text, const struct kernel_param *parameter)
{
	int length = sprintf(text, "checksum %x\n", fold(numbers, ARRAY_SIZE(numbers), halve));

	for (int i = 0; i < MAX_COUNTERS; i++)
		if (counters[i].count)
			length +=
				sprintf(text + length, "count %d %s %d %lu\n", i,
					counters[i].function, counters[i].line, counters[i].count);
	return length;
}

static const struct kernel_param_ops run_ops = { .get = run };
module_param_cb(run, &run_ops, NULL, 0400);

/* This text lies elsewhere, and its counts must not pass for those at the same offsets of .text. */
static int __init subject_init(void)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(numbers); i++)
		WRITE_ONCE(numbers[i], i * i + i / 7);
	return 0;
}

static void __exit subject_exit(void)
{
}

module_init(subject_init);
module_exit(subject_exit);
MODULE_DESCRIPTION("Code with known counts, for testing profiles");
MODULE_LICENSE("GPL");
