/* SPDX-License-Identifier: GPL-2.0 */
/* Makes up a program, runs it along a random path, and traces that. */
#ifndef SELFTESTS_RANDOM_RUN_H
#define SELFTESTS_RANDOM_RUN_H

#include "selftests/lib/story.h"

struct random_run {
	/* What to make. */
	u32 seed;
	size_t trace_size;
	bool return_stack, broadcast, cycles, sources;
	bool one_sync;
	bool missing_library; /* part of the run is in code that the decoder is not given */

	/* What ran, by the run's own count. */
	u64 instructions, taken_branches, exceptions;
};

/* Adds the program and its mappings to @story, and returns the trace of two of its threads. */
GByteArray *random_run(struct story *story, struct random_run *run);

#endif
