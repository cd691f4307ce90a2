/* SPDX-License-Identifier: GPL-2.0 */
/* Compares a decode with the branch log. */
#ifndef BRANCHLOG_CHECK_H
#define BRANCHLOG_CHECK_H

#include <stdio.h>

#include "reader.h"

enum check_mode {
	CHECK_EQUAL,
	CHECK_ORDERED,
	CHECK_FLAGGED,
	CHECK_WANTED, /* as flagged, but a gap excuses only the threads that it may hide */
};

enum check_key {
	BY_DEFAULT,
	BY_CPU,
	BY_THREAD,
	BY_ALL,
};

struct check_options {
	enum check_mode mode;
	enum check_key by;
	int64_t only; /* the one CPU or thread to check, or -1 */
	bool exceptions;
};

/* Prints the totals on standard output, and each disagreement on standard error. */
bool check(const GArray *log, FILE *decode, struct check_options options);

#endif
