// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/path_cache.h"

#include "decode/flow/hop_loops.h"

/* The store and the tables together. */
#define MAX_SIZE (96 << 20)

void path_cache_init(struct path_cache *cache, struct locator *locator, struct path_store *store)
{
	block_cache_init(&cache->blocks, locator, store);
	hop_table_init(&cache->plain, sizeof(struct hop));
	hop_table_init(&cache->returns, sizeof(struct return_hop));
}

void path_cache_clear(struct path_cache *cache)
{
	hop_table_clear(&cache->plain);
	hop_table_clear(&cache->returns);
	block_cache_clear(&cache->blocks);
}

bool path_cache_is_full(const struct path_cache *cache)
{
	size_t tables = hop_table_size(&cache->plain) + hop_table_size(&cache->returns);

	return cache->blocks.store->size + tables > MAX_SIZE ||
	       cache->blocks.guards->len == MAX_GUARDS;
}

unsigned int path_cache_run(struct path_cache *cache, struct flow *flow,
			    struct packet_reader *reader)
{
	const struct segment *segment = flow->segment;
	struct hop_window *window = &flow->locator.window;
	struct ops *ops = flow->ops;
	struct hop_cursor cursor;
	u64 origin;
	u32 *first;

	hop_window_reach(window, reader->next, reader->end);
	origin = segment->position + (window->start - segment->data);
	block_cache_advance(&cache->blocks, flow->offset);
	flow_open_slice(flow);
	first = ops_reserve(ops, MAX_OPS);
	cursor = (struct hop_cursor){
		.window = window,
		.blocks = &cache->blocks,
		.limit = window->end - window->start,
		.has_sources = is_ete(&segment->config),
		.skips_cycles = flow_only_counts(flow) && reader->cycle_threshold &&
				!cycles_commit(&segment->config),
		.skips_stamps = !flow->locator.stamps.used,
		.next = reader->next - window->start,
		.last = flow->position - origin,
		.history = reader->history,
		.pc = flow->pc,
		.op = first,
		.full = first + MAX_OPS,
	};
	if (flow->returns.enabled)
		run_return_hops(&cache->returns, &cursor, &flow->returns);
	else
		run_plain_hops(&cache->plain, &cursor);
	if (cursor.op == first)
		return 0;

	reader->next = window->start + cursor.next;
	ops->count += cursor.op - first;
	flow->slice->op_count += cursor.op - first;
	flow->slice->instructions += cursor.instructions;
	flow->position = origin + cursor.last;
	flow->running = true;
	flow->pc = cursor.pc;
	if (cursor.pc == TRBE_NO_ADDRESS || cursor.branch_waits) {
		const struct path *path = path_at(ops->store, op_path(cursor.op[-1]));
		struct path_step step = path->steps[path->length - 1];

		flow_await_target(flow, step.element, flow->position + step.offset);
		if (cursor.pc != TRBE_NO_ADDRESS)
			flow_address(flow, cursor.pc);
	}
	return cursor.skip;
}

bool path_cache_run_up_to(struct path_cache *cache, struct flow *flow, u64 end)
{
	const struct hop *hop;

	if (end <= flow->pc || end - flow->pc > UINT16_MAX || flow->gap_waits)
		return false;
	block_cache_advance(&cache->blocks, flow->offset);
	hop = find_hop(&cache->plain, &cache->blocks, KEY_EXCEPTION | KEY_OPEN | (end - flow->pc),
		       flow->pc, 0);
	if (hop)
		flow_path(flow, op_path(hop->op), hop->instructions, end);
	return hop;
}
