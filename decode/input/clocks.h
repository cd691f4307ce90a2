/* SPDX-License-Identifier: GPL-2.0 */
/* Converts times from other clocks, such as a JIT's, to the recording's clock. */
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

#endif
