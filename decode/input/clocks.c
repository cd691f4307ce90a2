// SPDX-License-Identifier: GPL-2.0
#include "decode/input/clocks.h"

#include <time.h>

/*
 * NTP steers CLOCK_MONOTONIC against the counter. Between two clock pairs only a change in its rate
 * causes an error, but after the last pair the whole difference in rate does. The error is taken to
 * be at most one part in DRIFT_BETWEEN or DRIFT_BEYOND of the time to the nearest pair.
 */
#define DRIFT_BETWEEN 20000
#define DRIFT_BEYOND  1000
#define PAIR_ERROR_NS 1000

static const struct moment unknown = { 0, UINT64_MAX };

struct moment counter_moment(const struct recording *recording, u64 counter)
{
	u64 time = counter_time(recording, counter);

	return time ? (struct moment){ time, time } : unknown;
}

static const struct clock_pair *pair_at(const struct recording *recording, size_t index)
{
	return &g_array_index(recording->clock_pairs, struct clock_pair, index);
}

void add_clock_pair(struct recording *recording, const struct clock_pair *pair)
{
	guint count = recording->clock_pairs->len;

	if (!count || (pair->counter > pair_at(recording, count - 1)->counter &&
		       pair->monotonic > pair_at(recording, count - 1)->monotonic))
		g_array_append_vals(recording->clock_pairs, pair, 1);
}

static struct moment around(u64 time, u64 doubt)
{
	doubt += PAIR_ERROR_NS;
	return (struct moment){ time - MIN(time, doubt), time + MIN(UINT64_MAX - time, doubt) };
}

struct moment monotonic_moment(const struct recording *recording, u64 nanoseconds)
{
	size_t count = recording->clock_pairs->len;
	size_t earlier = count_while(i, count, pair_at(recording, i)->monotonic <= nanoseconds);
	const struct clock_pair *from, *to;
	u64 time, since, length;

	if (recording->timed && recording->clock_id == CLOCK_MONOTONIC)
		return (struct moment){ nanoseconds, nanoseconds };
	if (!count)
		return unknown;
	from = pair_at(recording, earlier ? earlier - 1 : 0);
	time = counter_time(recording, from->counter);
	if (!time)
		return unknown;
	if (!earlier)
		return (struct moment){ 0, around(time, 0).latest };

	since = nanoseconds - from->monotonic;
	if (earlier == count)
		return around(time + since, since / DRIFT_BEYOND);
	to = from + 1;
	length = to->monotonic - from->monotonic;
	time += (unsigned __int128)(counter_time(recording, to->counter) - time) * since / length;
	return around(time, MIN(since, length - since) / DRIFT_BETWEEN);
}
