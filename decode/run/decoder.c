// SPDX-License-Identifier: GPL-2.0
#include "decode/run/decoder.h"

#include "decode/flow/pace.h"
#include "decode/flow/runs.h"
#include "decode/opencsd/adapter.h"

/* A segment that is longer than this is handed out in parts of about this size. */
#define PART_SIZE (128 * 1024)

struct decoder {
	enum trbe_engine engine;
	struct path_store *store;
	struct path_cache cache;
	struct flow flow;
	struct walker walker;
	struct opencsd *opencsd;

	struct segment batch, segment;
	bool in_segment; /* a long one, which is not done */
	enum decline declined;
};

static void start_store(struct decoder *decoder)
{
	decoder->store = path_store_new();
	path_cache_init(&decoder->cache, &decoder->flow.locator, decoder->store);
}

static void end_store(struct decoder *decoder)
{
	path_cache_clear(&decoder->cache);
	path_store_unref(decoder->store);
}

struct decoder *decoder_new(const struct machine *machine, enum trbe_engine engine,
			    enum detail detail)
{
	struct decoder *decoder = g_new0(struct decoder, 1);

	decoder->engine = engine;
	flow_init(&decoder->flow, machine, detail);
	decoder->opencsd = opencsd_new(&decoder->flow);
	start_store(decoder);
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	end_store(decoder);
	opencsd_free(decoder->opencsd);
	flow_clear(&decoder->flow);
	g_free(decoder);
}

void decoder_begin(struct decoder *decoder, const struct segment *batch)
{
	decoder->batch = *batch;
	decoder->in_segment = false;
}

/* Ops that have been handed out keep the old store alive for as long as they need it. */
static void reset_ops(struct decoder *decoder, struct ops *ops)
{
	if (path_cache_is_full(&decoder->cache)) {
		ops_reset(ops, NULL);
		end_store(decoder);
		start_store(decoder);
	}
	ops_reset(ops, decoder->store);
	decoder->flow.ops = ops;
}

static void begin_segment(struct decoder *decoder, struct ops *ops)
{
	size_t sync = flow_begin(&decoder->flow, &decoder->segment, ops);

	if (decoder->declined)
		opencsd_begin(decoder->opencsd, sync);
	else
		walker_begin(&decoder->walker, &decoder->flow, &decoder->cache, sync);
}

/* Returns whether the segment has more. */
static bool run_part(struct decoder *decoder)
{
	size_t until = decoder->flow.offset + PART_SIZE;

	decoder->flow.ops->has_cycles |= decoder->flow.has_cycles;
	return decoder->declined ? opencsd_run(decoder->opencsd, until) :
				   walker_run(&decoder->walker, until);
}

static bool is_long(const struct segment *segment)
{
	return segment->size > PART_SIZE;
}

/*
 * Ops that have been handed out cannot be taken back. So the walker goes through a long segment
 * once only to see whether it declines. Returns whether the segment has more.
 */
static bool start_segment(struct decoder *decoder, struct ops *ops)
{
	const struct segment *segment = &decoder->segment;
	struct ops before = *ops;
	guint slices = ops->slices->len;

	decoder->declined = decoder->engine == TRBE_ENGINE_AUTO ? DECLINE_NONE : DECLINE_REQUESTED;
	if (!decoder->declined) {
		begin_segment(decoder, ops);
		while (run_part(decoder))
			reset_ops(decoder, ops);
		decoder->declined = decoder->walker.declined;
	}
	ops->stats.bytes[decoder->declined] += segment->size - segment->overlap;
	if (!decoder->declined && !is_long(segment))
		return false;

	ops->count = before.count;
	ops->skipped_bytes = before.skipped_bytes;
	g_array_set_size(ops->slices, slices);
	begin_segment(decoder, ops);
	return run_part(decoder);
}

bool decoder_fill(struct decoder *decoder, struct ops *ops)
{
	struct segment rest = decoder->batch;
	bool first = !decoder->in_segment;

	reset_ops(decoder, ops);
	if (decoder->in_segment)
		decoder->in_segment = run_part(decoder);
	while (!decoder->in_segment && batch_take_segment(&rest, &decoder->segment)) {
		if (is_long(&decoder->segment) && !first)
			break;
		decoder->batch = rest;
		decoder->in_segment = start_segment(decoder, ops);
		first = false;
	}
	if (ops->has_cycles)
		ops_find_paces(ops);
	if (decoder->flow.detail >= DETAIL_CALLS)
		ops_find_runs(ops, decoder->flow.detail == DETAIL_INLINED);
	return decoder->in_segment || decoder->batch.size;
}
