/* SPDX-License-Identifier: GPL-2.0 */
/* Converts times between the recording's clock and others, such as a JIT's or a log's. */
#ifndef TRBE_INPUT_CLOCKS_H
#define TRBE_INPUT_CLOCKS_H

#include "decode/input/recording.h"

/* Something happened between these times; from 0 to UINT64_MAX if the clocks cannot be compared. */
struct moment {
	u64 earliest, latest;
};

struct moment counter_moment(const struct recording *recording, u64 counter);
struct moment monotonic_moment(const struct recording *recording, u64 nanoseconds);

/* Ignores a pair unless both of its clocks are later than those of the last one. */
void add_clock_pair(struct recording *recording, const struct clock_pair *pair);

/* As trbe_check_clock(), trbe_time_on() and trbe_time_from(). */
int check_clock(const struct recording *recording, enum trbe_clock clock, struct trbe_error *err);
u64 time_on_clock(const struct recording *recording, enum trbe_clock clock, u64 time);
u64 time_from_clock(const struct recording *recording, enum trbe_clock clock, u64 time);

#endif
