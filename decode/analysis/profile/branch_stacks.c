// SPDX-License-Identifier: GPL-2.0
/*
 * A reader of branch stacks counts each record as a branch, and what lies between two records as
 * a range. A record carries no count. So we follow the flow and use its counts up: a branch, a run
 * from its target, a branch from the end of that. Where a stack has to start or end with a run, a
 * half record, whose other end is outside, stands in for the branch.
 */
#include "decode/analysis/profile/branch_stacks.h"

#include "decode/base/a64.h"
#include "decode/input/perf/branch_samples.h"

/*
 * The stacks hold about this many records: enough for a short run's exact counts, and for a large
 * program's hot code to stand out.
 */
#define MIN_RECORDS	   (1 << 18)
#define RECORDS_PER_BRANCH 16

/* A stack ends at the first suitable branch after DEPTH records. perf's own go up to MAX_DEPTH. */
#define DEPTH	  256
#define MAX_DEPTH 1024

/* Scaled counts, as they are used up. */
struct supply {
	GArray *items;
	GHashTable *next; /* by address: the first item from there that may have some left */
};

struct walk {
	struct supply branches, runs;
	stack_fn *visit;
	void *context;
	struct perf_branch_entry records[MAX_DEPTH];
	size_t depth;
};

u64 stacks_scale(const struct binary_profile *profile)
{
	u64 budget = MAX(MIN_RECORDS, (u64)RECORDS_PER_BRANCH * profile->branches->len), total = 0;
	const struct flow_count *branch;

	for_each_item(branch, profile->branches)
		total += branch->count;
	return total ? (total - 1) / budget + 1 : 1;
}

static u64 divide(u64 count, u64 scale)
{
	return count / scale + (count % scale >= (scale + 1) / 2);
}

/* What ran at all keeps a count, since optimisers treat code without one as dead. */
static void supply_init(struct supply *supply, GArray *counts, u64 scale)
{
	struct flow_count *item;

	supply->items = g_array_copy(counts);
	supply->next = g_hash_table_new(g_int64_hash, g_int64_equal);
	for_each_item(item, supply->items) {
		item->count = MAX(1, divide(item->count, scale));
		item->mispredicts = divide(item->mispredicts, scale);
		if (!g_hash_table_contains(supply->next, &item->from))
			g_hash_table_insert(supply->next, &item->from, item);
	}
}

static void supply_clear(struct supply *supply)
{
	g_hash_table_unref(supply->next);
	g_array_unref(supply->items);
}

/* An item from @address that has some count left, or NULL. */
static struct flow_count *supply_find(struct supply *supply, u64 address)
{
	struct flow_count *first = g_hash_table_lookup(supply->next, &address), *item = first, *end;

	if (!first)
		return NULL;
	end = &g_array_index(supply->items, struct flow_count, supply->items->len);
	while (item < end && item->from == address && !item->count)
		item++;
	if (item == end || item->from != address) {
		g_hash_table_remove(supply->next, &address);
		return NULL;
	}
	if (item != first)
		g_hash_table_insert(supply->next, &item->from, item);
	return item;
}

static void add_half_record(struct walk *walk, u64 from, u64 to)
{
	walk->records[walk->depth++] = (struct perf_branch_entry){ .from = from, .to = to };
}

static void add_record(struct walk *walk, struct flow_count *branch)
{
	bool mispredicted = branch->mispredicts;

	walk->records[walk->depth++] = (struct perf_branch_entry){
		.from = branch->from,
		.to = branch->to,
		.mispred = mispredicted,
		.type = perf_branch_type(branch->kind),
	};
	branch->count--;
	branch->mispredicts -= mispredicted;
}

/* A half record at a call or an indirect jump would show as one more target of it. */
static bool is_deep_enough(const struct walk *walk, const struct flow_count *branch)
{
	return walk->depth == MAX_DEPTH - 1 ||
	       (walk->depth >= DEPTH - 1 && !is_call(branch->kind) &&
		branch->kind != TRBE_BRANCH_INDIRECT_JUMP);
}

/* Goes on from the first record for as long as there are counts. */
static void finish_stack(struct walk *walk)
{
	struct flow_count *run, *branch;

	while ((run = supply_find(&walk->runs, walk->records[walk->depth - 1].to))) {
		run->count--;
		branch = supply_find(&walk->branches, run->to);
		if (branch && !is_deep_enough(walk, branch))
			add_record(walk, branch);
		else
			add_half_record(walk, run->to, OUTSIDE);
	}
	walk->visit(walk->context, walk->records, walk->depth);
	walk->depth = 0;
}

static void use_up(struct walk *walk, struct flow_count *branch)
{
	while (branch->count) {
		add_record(walk, branch);
		finish_stack(walk);
	}
}

void for_each_stack(const struct binary_profile *profile, u64 scale, stack_fn *visit, void *context)
{
	g_autofree struct walk *walk = g_new0(struct walk, 1);
	struct flow_count *item;

	walk->visit = visit;
	walk->context = context;
	supply_init(&walk->branches, profile->branches, scale);
	supply_init(&walk->runs, profile->runs, scale);

	/* Stacks that start where execution entered the binary need the fewest half records. */
	for_each_item(item, walk->branches.items)
		if (item->from == OUTSIDE)
			use_up(walk, item);
	for_each_item(item, walk->branches.items)
		if (item->to != OUTSIDE)
			use_up(walk, item);
	for_each_item(item, walk->runs.items) {
		while (item->count) {
			add_half_record(walk, OUTSIDE, item->from);
			finish_stack(walk);
		}
	}
	for_each_item(item, walk->branches.items)
		use_up(walk, item);

	supply_clear(&walk->branches);
	supply_clear(&walk->runs);
}
