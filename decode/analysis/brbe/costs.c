// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/brbe/costs.h"

/* Processes that map an image at different addresses share its branches. */
static u64 key_of(const struct trbe_location *location)
{
	return location->image ? location->image_address : location->address;
}

static guint hash_cost(const void *item)
{
	const struct trbe_branch *branch = &((const struct trbe_branch_cost *)item)->branch;

	return hash_pair(key_of(&branch->from), key_of(&branch->to));
}

static bool same_place(const struct trbe_location *a, const struct trbe_location *b)
{
	return a->image == b->image && key_of(a) == key_of(b);
}

static gboolean same_cost(const void *left, const void *right)
{
	const struct trbe_branch_cost *a = left, *b = right;

	return same_place(&a->branch.from, &b->branch.from) &&
	       same_place(&a->branch.to, &b->branch.to);
}

void costs_init(struct costs *costs)
{
	costs->branches = g_hash_table_new_full(hash_cost, same_cost, g_free, NULL);
	costs->sources = g_hash_table_new_full(hash_cost, same_cost, g_free, NULL);
	costs->ranked = g_ptr_array_new();
}

void costs_clear(struct costs *costs)
{
	g_ptr_array_unref(costs->ranked);
	g_hash_table_unref(costs->sources);
	g_hash_table_unref(costs->branches);
}

static struct trbe_branch_cost *find(GHashTable *set, const struct trbe_branch *branch)
{
	struct trbe_branch_cost key = { .branch = *branch }, *cost = g_hash_table_lookup(set, &key);

	if (!cost) {
		cost = g_memdup2(&key, sizeof(key));
		g_hash_table_add(set, cost);
	}
	return cost;
}

void costs_add_record(struct costs *costs, const struct trbe_branch *branch,
		      const struct perf_branch_entry *entry)
{
	struct trbe_branch_cost *cost = find(costs->branches, branch);

	cost->sampled++;
	cost->mispredicted += entry->mispred;
	cost->timed += !!entry->cycles;
	cost->cycles += entry->cycles;
}

void costs_add_taken(struct costs *costs, const struct trbe_branch *branch)
{
	find(costs->branches, branch)->taken++;
}

struct trbe_branch_cost *costs_of_edge(const struct costs *costs, const struct edge_count *edge)
{
	struct trbe_branch_cost key = {
		.branch.from = { .image = edge->from_image, .image_address = edge->from },
		.branch.to = { .image = edge->to_image, .image_address = edge->to },
	};

	return g_hash_table_lookup(costs->branches, &key);
}

uint64_t trbe_estimated_mispredicts(const struct trbe_branch_cost *cost)
{
	if (!cost->sampled)
		return 0;
	return ((unsigned __int128)cost->taken * cost->mispredicted + cost->sampled / 2) /
	       cost->sampled;
}

static int worst_first(const void *left, const void *right)
{
	const struct trbe_branch_cost *a = *(void *const *)left, *b = *(void *const *)right;
	const u64 keys[][2] = {
		{ trbe_estimated_mispredicts(b), trbe_estimated_mispredicts(a) },
		{ b->mispredicted, a->mispredicted },
		{ b->cycles, a->cycles },
		{ b->taken, a->taken },
		{ a->branch.from.address, b->branch.from.address },
		{ a->branch.to.address, b->branch.to.address },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (keys[i][0] != keys[i][1])
			return compare(keys[i][0], keys[i][1]);
	return 0;
}

static struct trbe_branch without_target(const struct trbe_location *from,
					 enum trbe_branch_kind kind)
{
	return (struct trbe_branch){ .from = *from, .to.address = TRBE_NO_ADDRESS, .kind = kind };
}

static void rank_one(void *item, void *unused G_GNUC_UNUSED, void *context)
{
	struct trbe_branch_cost *cost = item, *sum;
	struct trbe_branch source = without_target(&cost->branch.from, cost->branch.kind);
	struct costs *costs = context;

	g_ptr_array_add(costs->ranked, cost);
	sum = find(costs->sources, &source);
	sum->taken += cost->taken;
	sum->sampled += cost->sampled;
	sum->mispredicted += cost->mispredicted;
	sum->timed += cost->timed;
	sum->cycles += cost->cycles;
}

void costs_rank(struct costs *costs)
{
	g_hash_table_foreach(costs->branches, rank_one, costs);
	g_ptr_array_sort(costs->ranked, worst_first);
}

const struct trbe_branch_cost *costs_at(const struct costs *costs, const struct trbe_location *from)
{
	struct trbe_branch_cost key = { .branch = without_target(from, TRBE_BRANCH_NONE) };
	const struct trbe_branch_cost *cost = g_hash_table_lookup(costs->sources, &key);

	return cost && cost->sampled ? cost : NULL;
}
