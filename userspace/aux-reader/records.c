// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/records.h"

#include <time.h>

#define CLOCK_TRIES 4

static u64 read_counter(void)
{
	u64 counter = 0;

#ifdef __aarch64__
	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(counter) : : "memory");
#endif
	return counter;
}

/*
 * The clocks are read several times. The quickest try is the least likely to have been interrupted.
 */
void append_clock_pair(GByteArray *bytes)
{
	struct clock_pair_body body = { .magic = CLOCK_PAIR_MAGIC };
	u64 quickest = UINT64_MAX;

	for (int i = 0; i < CLOCK_TRIES; i++) {
		u64 before = read_counter(), took;
		struct timespec now;

		clock_gettime(CLOCK_MONOTONIC, &now);
		took = read_counter() - before;
		if (took >= quickest)
			continue;
		quickest = took;
		body.pair.counter = before + took / 2;
		body.pair.monotonic = now.tv_sec * 1000000000ULL + now.tv_nsec;
	}
	if (body.pair.counter)
		append_record(bytes, RECORD_VDSO, 0, &body, sizeof(body), NULL, NULL);
}

void append_lost(GByteArray *bytes, u64 count, const struct record_id *id)
{
	struct lost_body body = { id->id, count };

	append_record(bytes, PERF_RECORD_LOST, 0, &body, sizeof(body), NULL, id);
}
