// SPDX-License-Identifier: GPL-2.0
/* Gathers the costs of all calls, and keeps the breakdowns of the slowest and of a sample. */
#include "decode/analysis/latency/latency.h"

#include "decode/analysis/latency/distribution.h"
#include "decode/analysis/latency/explain.h"
#include "decode/analysis/timeline/timeline.h"
#include "decode/run/capture.h"

#define SAMPLE_SIZE 255

/* After those of enum trbe_cost. */
enum {
	TIME_AT_LEAST = TRBE_COST_INSTRUCTIONS + 1,
	TIME_AT_MOST,
	DISTRIBUTIONS,
};

struct trbe_latency {
	struct trbe_capture *capture;
	struct trbe_latency_opts opts;
	char *functions;
	struct trbe_latency_totals totals;
	struct breakdown breakdown;
	struct explainer explainer;
	struct distribution costs[DISTRIBUTIONS];
	GPtrArray *slowest, *sample; /* of struct kept_call */
	u64 random;
};

static enum trbe_cost ranking(const struct trbe_latency *latency)
{
	enum trbe_cost cost = latency->opts.rank_by;

	if (cost == TRBE_COST_TIME && !latency->totals.has_time)
		cost = TRBE_COST_CYCLES;
	return cost == TRBE_COST_CYCLES && !latency->breakdown.counted ? TRBE_COST_INSTRUCTIONS :
									 cost;
}

static u64 cost_of(const struct trbe_call *call, enum trbe_cost cost)
{
	if (cost == TRBE_COST_TIME)
		return call->nanoseconds.value;
	return cost == TRBE_COST_CYCLES ? call->cycles : call->instructions;
}

static bool is_slower(const struct trbe_latency *latency, const struct trbe_call *a,
		      const struct trbe_call *b)
{
	enum trbe_cost cost = ranking(latency);

	return (compare(cost_of(a, cost), cost_of(b, cost)) ?: compare(b->index, a->index)) > 0;
}

static struct kept_call *keep(const struct trbe_call *call, const struct share *shares,
			      size_t count)
{
	struct kept_call *kept = g_malloc(sizeof(*kept) + count * sizeof(*shares));

	*kept = (struct kept_call){ *call, count };
	memcpy(kept->shares, shares, count * sizeof(*shares));
	return kept;
}

static void rank(struct trbe_latency *latency, const struct trbe_call *call,
		 const struct share *shares, size_t count)
{
	GPtrArray *slowest = latency->slowest;
	size_t place;

	if (slowest->len == latency->opts.slowest) {
		if (!slowest->len || !is_slower(latency, call, slowest->pdata[slowest->len - 1]))
			return;
		g_ptr_array_remove_index(slowest, slowest->len - 1);
	}
	place = count_while(i, slowest->len, is_slower(latency, slowest->pdata[i], call));
	g_ptr_array_insert(slowest, (int)place, keep(call, shares, count));
}

/* Each call so far is as likely as any other to be in the sample, which is the same on every run. */
static void sample(struct trbe_latency *latency, const struct trbe_call *call,
		   const struct share *shares, size_t count)
{
	GPtrArray *sample = latency->sample;
	u64 place;

	if (sample->len < SAMPLE_SIZE) {
		g_ptr_array_add(sample, keep(call, shares, count));
		return;
	}
	latency->random = latency->random * 6364136223846793005ULL + 1442695040888963407ULL;
	place = (unsigned __int128)latency->random * latency->totals.calls >> 64;
	if (place < SAMPLE_SIZE) {
		g_free(sample->pdata[place]);
		sample->pdata[place] = keep(call, shares, count);
	}
}

static void take_call(struct breakdown *breakdown, const struct trbe_call *call,
		      const struct share *shares, size_t count)
{
	struct trbe_latency *latency = container_of(breakdown, struct trbe_latency, breakdown);

	latency->totals.calls++;
	distribution_add(&latency->costs[TRBE_COST_INSTRUCTIONS], call->instructions);
	distribution_add(&latency->costs[TRBE_COST_CYCLES], call->cycles);
	distribution_add(&latency->costs[TRBE_COST_TIME], call->nanoseconds.value);
	distribution_add(&latency->costs[TIME_AT_LEAST], call->nanoseconds.at_least);
	distribution_add(&latency->costs[TIME_AT_MOST], call->nanoseconds.at_most);
	rank(latency, call, shares, count);
	sample(latency, call, shares, count);
	if (latency->opts.visit)
		latency->opts.visit(latency->opts.context, call);
}

static char *join_functions(const struct trbe_events_opts *selection)
{
	GString *text = g_string_new(NULL);
	struct trbe_events_opts opts;

	copy_opts(&opts, sizeof(opts), selection, NULL);
	g_string_append(text, opts.function ?: "");
	for (const char *const *name = opts.functions; name && *name; name++)
		g_string_append_printf(text, "%s%s", text->len ? ", " : "", *name);
	return g_string_free(text, FALSE);
}

static void finish(struct trbe_latency *latency)
{
	struct trbe_latency_totals *totals = &latency->totals;

	totals->cut = latency->breakdown.cut;
	totals->gaps = latency->breakdown.gaps;
	totals->has_cycles = latency->breakdown.counted;
	totals->has_waits = totals->has_time && latency->capture->recording->switches;
	totals->ranked_by = ranking(latency);
	for (int i = 0; i < DISTRIBUTIONS; i++)
		distribution_finish(&latency->costs[i]);
	explainer_init(&latency->explainer, &latency->breakdown, latency->sample, totals->has_time);
	for (guint i = 0; i < latency->slowest->len; i++)
		explain_call(&latency->explainer, latency->slowest->pdata[i]);
}

static int check(const struct trbe_capture *capture, const struct trbe_latency_opts *opts,
		 struct trbe_error *err)
{
	if (capture->stream)
		return set_error(err, -EINVAL,
				 "%s: calls cannot be measured in a stream; record to a file",
				 capture->recording->name);
	if ((unsigned int)opts->rank_by > TRBE_COST_INSTRUCTIONS)
		return set_error(err, -EINVAL, "there is no cost %d", opts->rank_by);
	return 0;
}

struct trbe_latency *trbe_latency_new(struct trbe_capture *capture,
				      const struct trbe_latency_opts *opts, struct trbe_error *err)
{
	struct trbe_latency *latency;
	struct trbe_latency_opts own;
	int ret;

	if (copy_opts(&own, sizeof(own), opts, err) || check(capture, &own, err))
		return NULL;
	latency = g_new0(struct trbe_latency, 1);
	latency->capture = capture;
	latency->opts = own;
	latency->totals.has_time = has_timestamps(capture->recording);
	latency->slowest = g_ptr_array_new_with_free_func(g_free);
	latency->sample = g_ptr_array_new_with_free_func(g_free);
	for (int i = 0; i < DISTRIBUTIONS; i++)
		distribution_init(&latency->costs[i]);
	breakdown_init(&latency->breakdown);
	latency->breakdown.take = take_call;

	ret = timeline_follow(capture, &(struct timeline_request){ own.selection, own.clock, true },
			      &latency->breakdown.sink, NULL, err);
	finish(latency);
	if (ret) {
		trbe_latency_free(latency);
		return NULL;
	}
	latency->functions = join_functions(own.selection);
	return latency;
}

void trbe_latency_free(struct trbe_latency *latency)
{
	if (!latency)
		return;
	explainer_clear(&latency->explainer);
	breakdown_clear(&latency->breakdown);
	for (int i = 0; i < DISTRIBUTIONS; i++)
		distribution_clear(&latency->costs[i]);
	g_ptr_array_unref(latency->sample);
	g_ptr_array_unref(latency->slowest);
	g_free(latency->functions);
	g_free(latency);
}

struct trbe_capture *latency_capture(const struct trbe_latency *latency)
{
	return latency->capture;
}

const char *latency_functions(const struct trbe_latency *latency)
{
	return latency->functions;
}

const struct trbe_latency_totals *trbe_latency_totals(struct trbe_latency *latency)
{
	return &latency->totals;
}

/* Each call lies within its bounds, so the nth of them all lies within the nth of the bounds. */
struct trbe_estimate trbe_latency_percentile(struct trbe_latency *latency, enum trbe_cost cost,
					     double percent)
{
	const struct distribution *costs = latency->costs;
	bool time = cost == TRBE_COST_TIME;

	if ((unsigned int)cost > TRBE_COST_INSTRUCTIONS)
		return (struct trbe_estimate){ 0 };
	return (struct trbe_estimate){
		distribution_percentile(&costs[cost], percent),
		distribution_percentile(time ? &costs[TIME_AT_LEAST] : &costs[cost], percent),
		distribution_percentile(time ? &costs[TIME_AT_MOST] : &costs[cost], percent),
	};
}

const struct trbe_bucket *trbe_latency_bucket(struct trbe_latency *latency, enum trbe_cost cost,
					      size_t index)
{
	if ((unsigned int)cost > TRBE_COST_INSTRUCTIONS ||
	    index >= latency->costs[cost].buckets->len)
		return NULL;
	return &g_array_index(latency->costs[cost].buckets, struct trbe_bucket, index);
}

const struct trbe_call *trbe_latency_slowest(struct trbe_latency *latency, size_t index)
{
	return index < latency->slowest->len ? latency->slowest->pdata[index] : NULL;
}
