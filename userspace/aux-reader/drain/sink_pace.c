// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/drain/sink_pace.h"

#define FIRST_PERIOD_US 1000000
#define MIN_PERIOD_US	1000

struct sink_pace sink_pace_start(u64 size, s64 now)
{
	return (struct sink_pace){ .size = size, .emptied = now, .period = FIRST_PERIOD_US };
}

void sink_pace_update(struct sink_pace *pace, s64 now, u64 bytes, bool forced)
{
	u64 size = pace->size, held = bytes - pace->bytes;
	/* A sink that is nearly full says only that it was left for too long. */
	s64 thirds = (s64)(held > size - size / 8 ? 8 : 3 * held / size);

	if (thirds)
		pace->period = MAX((now - pace->emptied) / thirds, MIN_PERIOD_US);
	else if (forced)
		pace->period *= 2;
	pace->emptied = now;
	pace->bytes = bytes;
}
