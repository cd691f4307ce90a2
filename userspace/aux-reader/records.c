// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/records.h"

#include <time.h>

#include "userspace/aux-reader/thread.h"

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
		struct timespec now, wall;

		clock_gettime(CLOCK_MONOTONIC, &now);
		took = read_counter() - before;
		clock_gettime(CLOCK_REALTIME, &wall);
		if (took >= quickest)
			continue;
		quickest = took;
		body.pair.counter = before + took / 2;
		body.pair.monotonic = now.tv_sec * 1000000000ULL + now.tv_nsec;
		body.wall = wall.tv_sec * 1000000000ULL + wall.tv_nsec;
	}
	if (body.pair.counter)
		append_record(bytes, RECORD_OWN, 0, &body, sizeof(body), NULL, NULL);
}

/* The kernel changes these fields under a sequence count. */
struct time_conv_body read_perf_clock(const struct perf_event_mmap_page *page)
{
	struct time_conv_body clock;
	u32 sequence;

	do {
		sequence = load_acquire(&page->lock);
		clock = (struct time_conv_body){
			.shift = page->time_shift,
			.mult = page->time_mult,
			.zero = page->time_zero,
			.cycles = page->time_cycles,
			.mask = page->time_mask,
			.has_zero = page->cap_user_time_zero,
			.is_short = page->cap_user_time_short,
		};
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (sequence % 2 || load_acquire(&page->lock) != sequence);
	return clock;
}

u64 perf_time(const struct perf_event_mmap_page *page)
{
	struct time_conv_body clock = read_perf_clock(page);
	u64 counter = read_counter();

	return clock.has_zero && counter ? convert_counter(&clock, counter) : 0;
}

void append_mark(GByteArray *bytes, struct mark_body mark)
{
	memcpy(mark.magic, MARK_MAGIC, sizeof(mark.magic));
	append_record(bytes, RECORD_OWN, 0, &mark, sizeof(mark), NULL, NULL);
}

void append_lost(GByteArray *bytes, u64 count, const struct record_id *id)
{
	struct lost_body body = { id->id, count };

	append_record(bytes, PERF_RECORD_LOST, 0, &body, sizeof(body), NULL, id);
}
