// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/block_cache.h"

#include "decode/packet/packet.h"

/* All that a lookup's answer depends on. */
struct view {
	const struct address_space *space;
	guint first_generation, last_generation; /* over the AUX buffer */
	guint segment_generation;		 /* plus one, where the graph is narrow */
	bool kernel, waits;
};

static guint hash_view(const void *item)
{
	const struct view *view = item;

	return g_direct_hash(view->space) + 31 * view->last_generation +
	       1021 * view->segment_generation;
}

static gboolean same_view(const void *left, const void *right)
{
	const struct view *a = left, *b = right;

	return a->space == b->space && a->first_generation == b->first_generation &&
	       a->last_generation == b->last_generation &&
	       a->segment_generation == b->segment_generation && a->kernel == b->kernel &&
	       a->waits == b->waits;
}

static guint hash_block(const void *item)
{
	const struct block *block = item;

	return hash_pair(block->view, block->start);
}

static gboolean same_block(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->start == b->start && a->view == b->view;
}

void graph_init(struct graph *graph, const struct machine *machine, struct counts *counts)
{
	*graph = (struct graph){
		.counts = counts,
		.views = g_hash_table_new_full(hash_view, same_view, g_free, NULL),
		.blocks = g_hash_table_new_full(hash_block, same_block, g_free, NULL),
	};
	locator_init(&graph->locator, machine);
}

void graph_clear(struct graph *graph)
{
	locator_clear(&graph->locator);
	g_hash_table_unref(graph->views);
	g_hash_table_unref(graph->blocks);
}

void graph_forget(struct graph *graph)
{
	g_hash_table_remove_all(graph->views);
	g_hash_table_remove_all(graph->blocks);
}

static bool describe_view(struct graph *graph, struct view *view)
{
	const struct aux_buffer *aux = graph->locator.segment->aux;
	struct when when;

	view->first_generation = address_space_generation(view->space, aux->begin);
	view->last_generation = address_space_generation(view->space, aux->end);
	if (!graph->narrow || view->first_generation == view->last_generation)
		return true;

	when = locator_segment_time(&graph->locator);
	view->segment_generation = address_space_generation(view->space, when.earliest) + 1;
	return view->segment_generation == address_space_generation(view->space, when.latest) + 1;
}

bool graph_select(struct graph *graph, u64 address)
{
	const struct aux_buffer *aux = graph->locator.segment->aux;
	const struct unit_config *config = &aux->unit->config;
	struct view view = {
		.space = machine_space(graph->locator.machine, aux->cpu, graph->locator.task,
				       address),
		.kernel = is_kernel_address(address),
		.waits = FIELD(config->idr2, 31, 31) && is_at_least_etm(config, 3),
	};

	if (!view.space || !describe_view(graph, &view))
		return false;

	graph->kernel = view.kernel;
	graph->waits = view.waits;
	graph->view = GPOINTER_TO_UINT(g_hash_table_lookup(graph->views, &view));
	if (!graph->view) {
		graph->view = g_hash_table_size(graph->views) + 1;
		g_hash_table_insert(graph->views, g_memdup2(&view, sizeof(view)),
				    GUINT_TO_POINTER(graph->view));
	}
	return true;
}

static void scan_block(const struct graph *graph, const struct code *code, struct block *block)
{
	block->state = BLOCK_UNFINISHED;
	for (u64 at = block->start; code->end - at >= A64_SIZE; at += A64_SIZE) {
		struct a64_instruction last =
			a64_decode(load32(code->bytes + (at - code->start)), at);

		if (last.class == A64_UNSURE)
			return;
		block->instructions++;
		if (last.class != A64_PLAIN && (last.class != A64_WAIT || graph->waits)) {
			block->state = BLOCK_WHOLE;
			block->kind = last.kind;
			block->target = last.target;
			return;
		}
	}
}

struct block *graph_lookup(struct graph *graph, u32 view, u64 address)
{
	struct block key;

	key.start = address;
	key.view = view;
	return g_hash_table_lookup(graph->blocks, &key);
}

struct block *graph_block(struct graph *graph, u64 address)
{
	struct block *block = graph_lookup(graph, graph->view, address);
	const struct code *code;

	if (block || is_kernel_address(address) != graph->kernel)
		return block;

	code = graph->narrow ? locator_find(&graph->locator, address, 0) :
			       locator_find_in_aux(&graph->locator, address);
	if (is_ambiguous(code)) {
		graph->ambiguous = true;
		return NULL;
	}

	block = g_new(struct block, 1);
	*block = (struct block){
		.start = address,
		.view = graph->view,
		.state = BLOCK_UNREADABLE,
		.image = code->image,
		.bias = code->bias,
		.failure = code->failure,
	};
	if (code->bytes)
		scan_block(graph, code, block);
	g_hash_table_add(graph->blocks, block);
	return block;
}

struct block *graph_follow(struct graph *graph, struct block *block, bool taken)
{
	if (!block->next[taken])
		block->next[taken] =
			graph_block(graph, taken && block->kind ? block->target : block_end(block));
	return block->next[taken];
}

void graph_count_edge(struct graph *graph, const struct block *from, const struct block *to,
		      u64 count)
{
	struct edge_count edge = {
		.from_image = from->image,
		.from = block_end(from) - A64_SIZE - from->bias,
		.kind = from->kind,
		.count = count,
	};

	if (to && to->state != BLOCK_UNREADABLE) {
		edge.to_image = to->image;
		edge.to = to->start - to->bias;
	}
	counts_add_edge(graph->counts, &edge);
}

static void flush_block(struct graph *graph, struct block *block)
{
	struct range_count range = {
		.image = block->image,
		.start = block->start - block->bias,
		.end = block_end(block) - block->bias,
		.isa = TRBE_ISA_A64,
		.kind = block->kind,
		.instructions = block->instructions,
		.last_size = A64_SIZE,
		.count = block->count[0] + block->count[1],
		.taken = block->kind ? block->count[1] : 0,
	};

	if (range.count)
		counts_add_range(graph->counts, &range);
	if (range.taken && !is_indirect(block->kind))
		graph_count_edge(graph, block, block->next[1], range.taken);
	block->count[0] = block->count[1] = 0;
}

void graph_flush(struct graph *graph)
{
	struct block *block;

	for_each_member(block, graph->blocks)
		flush_block(graph, block);
}
