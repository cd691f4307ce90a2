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

/* A rate is measured only between pairs this far apart, so that their errors hardly change it. */
#define KNOT_SPACING_NS 10000000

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

static const struct clock_pair *knot_at(const struct recording *recording, size_t index)
{
	return &g_array_index(recording->clock_knots, struct clock_pair, index);
}

void add_clock_pair(struct recording *recording, const struct clock_pair *pair)
{
	guint count = recording->clock_pairs->len, knots = recording->clock_knots->len;

	if (count && (pair->counter <= pair_at(recording, count - 1)->counter ||
		      pair->monotonic <= pair_at(recording, count - 1)->monotonic))
		return;
	g_array_append_vals(recording->clock_pairs, pair, 1);
	if (!knots || pair->monotonic - knot_at(recording, knots - 1)->monotonic >= KNOT_SPACING_NS)
		g_array_append_vals(recording->clock_knots, pair, 1);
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

static u64 knot_time(const struct recording *recording, size_t index)
{
	return counter_time(recording, knot_at(recording, index)->counter);
}

int check_clock(const struct recording *recording, enum trbe_clock clock, struct trbe_error *err)
{
	bool monotonic = (recording->timed && recording->clock_id == CLOCK_MONOTONIC) ||
			 (recording->clock_knots->len && knot_time(recording, 0));

	if ((unsigned int)clock > TRBE_CLOCK_WALL)
		return set_error(err, -EINVAL, "there is no clock %d", clock);
	if (clock == TRBE_CLOCK_PERF ||
	    (monotonic && (clock == TRBE_CLOCK_MONOTONIC || recording->wall_lead)))
		return 0;
	return set_error(err, -ENOTSUP,
			 "%s: it has no reading of %s; record with this release of 'trbe record'",
			 recording->name,
			 clock == TRBE_CLOCK_WALL ? "the wall clock" : "CLOCK_MONOTONIC");
}

/* Before the first knot and after the last, the two clocks are taken to run at one rate. */
static u64 monotonic_time(const struct recording *recording, u64 time)
{
	size_t count = recording->clock_knots->len;
	size_t earlier = count_while(i, count, knot_time(recording, i) <= time);
	const struct clock_pair *from;
	u64 start, length;

	if (!count || recording->clock_id == CLOCK_MONOTONIC)
		return time;
	from = knot_at(recording, earlier - !!earlier);
	start = counter_time(recording, from->counter);
	if (!earlier)
		return from->monotonic - MIN(from->monotonic, start - time);
	length = earlier < count ? knot_time(recording, earlier) - start : 0;
	if (!length)
		return from->monotonic + (time - start);
	return from->monotonic + (u64)((unsigned __int128)(from[1].monotonic - from->monotonic) *
				       (time - start) / length);
}

u64 time_on_clock(const struct recording *recording, enum trbe_clock clock, u64 time)
{
	if (clock == TRBE_CLOCK_PERF || !time)
		return time;
	return monotonic_time(recording, time) +
	       (clock == TRBE_CLOCK_WALL ? recording->wall_lead : 0);
}

/* A search, so that the two directions agree to the nanosecond. */
u64 time_from_clock(const struct recording *recording, enum trbe_clock clock, u64 time)
{
	if (clock == TRBE_CLOCK_PERF || !time)
		return time;
	return count_while(own, BIT(62), time_on_clock(recording, clock, own) < time);
}
