// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/counts/counts.h"

static guint hash_range(const void *item)
{
	const struct range_count *range = item;

	return hash_pair(range->start ^ (uintptr_t)range->image, range->end);
}

static gboolean same_range(const void *left, const void *right)
{
	const struct range_count *a = left, *b = right;

	return a->image == b->image && a->start == b->start && a->end == b->end &&
	       a->isa == b->isa && a->kind == b->kind && a->instructions == b->instructions;
}

static guint hash_edge(const void *item)
{
	const struct edge_count *edge = item;

	return hash_pair(edge->from ^ (uintptr_t)edge->from_image, edge->to);
}

static gboolean same_edge(const void *left, const void *right)
{
	const struct edge_count *a = left, *b = right;

	return a->from_image == b->from_image && a->to_image == b->to_image && a->from == b->from &&
	       a->to == b->to && a->kind == b->kind;
}

static guint hash_thread(const void *item)
{
	return ((const struct trbe_thread *)item)->tid;
}

static gboolean same_thread(const void *left, const void *right)
{
	const struct trbe_thread *a = left, *b = right;

	return a->pid == b->pid && a->tid == b->tid;
}

static guint hash_loss(const void *item)
{
	const struct trbe_loss *loss = item;

	return hash_pair((uintptr_t)loss->image + loss->cause, loss->cpu);
}

static gboolean same_loss(const void *left, const void *right)
{
	const struct trbe_loss *a = left, *b = right;

	return a->cause == b->cause && a->cpu == b->cpu && a->image == b->image;
}

/* Returns the member that equals @item, or adds a copy of it and returns NULL. */
static void *find_or_add(GHashTable *set, const void *item, size_t size)
{
	void *member = g_hash_table_lookup(set, item);

	if (!member)
		g_hash_table_add(set, g_memdup2(item, size));
	return member;
}

static void add_range_count(struct counts *counts, const struct range_count *range)
{
	struct range_count *member = find_or_add(counts->ranges, range, sizeof(*range));

	if (member) {
		member->count += range->count;
		member->taken += range->taken;
		member->pace += range->pace;
	}
}

static void add_edge_count(struct counts *counts, const struct edge_count *edge)
{
	struct edge_count *member = find_or_add(counts->edges, edge, sizeof(*edge));

	if (member)
		member->count += edge->count;
}

void counts_add_thread(struct counts *counts, const struct trbe_thread *thread)
{
	struct trbe_thread *member = find_or_add(counts->threads, thread, sizeof(*thread));

	if (member) {
		member->instructions += thread->instructions;
		member->cycles += thread->cycles;
	}
}

void counts_add_loss(struct counts *counts, const struct trbe_loss *loss)
{
	struct trbe_loss *member = find_or_add(counts->losses, loss, sizeof(*loss));

	if (member) {
		member->gaps += loss->gaps;
		member->bytes += loss->bytes;
	}
}

void counts_add_range(struct counts *counts, const struct trbe_range *range, u64 count, u64 pace)
{
	struct range_count item = {
		.image = range->start.image,
		.start = range->start.image_address,
		.end = range->start.image_address + (range->end - range->start.address),
		.isa = range->isa,
		.kind = range->kind,
		.instructions = range->instructions,
		.last_size = range->last_size,
		.count = count,
		.taken = range->taken ? count : 0,
		.pace = pace,
	};

	add_range_count(counts, &item);
}

void counts_add_branch(struct counts *counts, const struct trbe_branch *branch, u64 count)
{
	struct edge_count item = {
		.from_image = branch->from.image,
		.to_image = branch->to.image,
		.from = branch->from.image_address,
		.to = branch->to.image_address,
		.kind = branch->kind,
		.count = count,
	};

	add_edge_count(counts, &item);
}

void counts_init(struct counts *counts)
{
	*counts = (struct counts){
		.ranges = g_hash_table_new_full(hash_range, same_range, g_free, NULL),
		.edges = g_hash_table_new_full(hash_edge, same_edge, g_free, NULL),
		.threads = g_hash_table_new_full(hash_thread, same_thread, g_free, NULL),
		.losses = g_hash_table_new_full(hash_loss, same_loss, g_free, NULL),
	};
}

void counts_clear(struct counts *counts)
{
	g_hash_table_unref(counts->ranges);
	g_hash_table_unref(counts->edges);
	g_hash_table_unref(counts->threads);
	g_hash_table_unref(counts->losses);
}

void counts_move(struct counts *counts, struct counts *from)
{
	void *item;

	for_each_member(item, from->ranges)
		add_range_count(counts, item);
	for_each_member(item, from->edges)
		add_edge_count(counts, item);
	for_each_member(item, from->threads)
		counts_add_thread(counts, item);
	for_each_member(item, from->losses)
		counts_add_loss(counts, item);
	counts->exceptions += from->exceptions;
	counts->overwritten_bytes += from->overwritten_bytes;
	for (int reason = 0; reason < NR_DECLINES; reason++)
		counts->stats.bytes[reason] += from->stats.bytes[reason];
	counts_clear(from);
	counts_init(from);
}
