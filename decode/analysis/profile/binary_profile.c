// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/binary_profile.h"

#include "decode/base/a64.h"

/* An instruction at which a range or a branch starts or ends. */
struct site {
	u64 address;
	u64 starts, ends;   /* ranges */
	u64 jumps, returns; /* branches that arrive, by whether they may be returns */
	u64 taken, calls;   /* branches that leave, and the calls among them */
	u64 joins;	    /* how many of @starts continue the range that ends just before */
};

static u64 excess(u64 a, u64 b)
{
	return a - MIN(a, b);
}

static void add_count(GArray *counts, u64 from, u64 to, u64 count)
{
	struct flow_count item = { .from = from, .to = to, .count = count };

	if (count)
		g_array_append_val(counts, item);
}

static int compare_addresses(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

static struct site *site_at(GTree *sites, u64 address)
{
	struct site *site = g_tree_lookup(sites, &address);

	if (!site) {
		site = g_new0(struct site, 1);
		site->address = address;
		g_tree_insert(sites, &site->address, site);
	}
	return site;
}

static GTree *find_sites(const struct binary_profile *profile)
{
	GTree *sites = g_tree_new_full(compare_addresses, NULL, NULL, g_free);
	const struct flow_count *item;

	for_each_item(item, profile->ranges) {
		site_at(sites, item->from)->starts += item->count;
		site_at(sites, item->to)->ends += item->count;
	}
	for_each_item(item, profile->branches) {
		if (item->from != OUTSIDE) {
			site_at(sites, item->from)->taken += item->count;
			site_at(sites, item->from)->calls += is_call(item->kind) ? item->count : 0;
		}
		if (item->to == OUTSIDE)
			continue;
		if (item->kind == TRBE_BRANCH_RETURN || item->kind == TRBE_BRANCH_NONE)
			site_at(sites, item->to)->returns += item->count;
		else
			site_at(sites, item->to)->jumps += item->count;
	}
	return sites;
}

/*
 * Counts how often execution fell through from @before to @site, the next instruction. That needs a
 * range that ends at one and a range that starts at the other, so no step leads into or out of a
 * gap. A return from code that was not decoded leaves no branch, and shows only as a range.
 */
static void find_step(struct binary_profile *profile, const struct site *before, struct site *site)
{
	u64 unexplained = excess(site->starts, site->jumps), count;

	if (before->calls) {
		count = MAX(site->returns, MIN(before->calls, unexplained));
	} else {
		count = MIN(excess(before->ends, before->taken),
			    excess(unexplained, site->returns));
		site->joins = count;
	}
	add_count(profile->steps, before->address, site->address, count);
}

/*
 * The trace holds no branch to a signal handler, or to a function that was called from code that
 * was filtered out or not decoded. The optimisers count a function's entries by such branches.
 */
static void find_steps_and_entries(struct binary_profile *profile, GTree *sites,
				   enum profile_source source)
{
	const struct site *before = NULL;

	for (GTreeNode *node = g_tree_node_first(sites); node; node = g_tree_node_next(node)) {
		struct site *site = g_tree_node_value(node);

		if (target_is_entry(profile->target, site->address)) {
			if (source == PROFILE_TRACE)
				add_count(profile->branches, OUTSIDE, site->address,
					  excess(site->starts, site->jumps + site->returns));
		} else if (profile->target->a64 && before &&
			   before->address + A64_SIZE == site->address) {
			find_step(profile, before, site);
		}
		before = site;
	}
	settle_counts(profile->branches);
}

/* Ends @count of the open runs, the latest first, and adds them to @runs unless that is NULL. */
static void close_runs(GArray *open, u64 count, u64 last, GArray *runs)
{
	while (count && open->len) {
		struct flow_count *top = &g_array_index(open, struct flow_count, open->len - 1);
		u64 closed = MIN(count, top->count);

		if (runs)
			add_count(runs, top->from, last, closed);
		count -= closed;
		top->count -= closed;
		if (!top->count)
			g_array_set_size(open, open->len - 1);
	}
}

/*
 * Counts do not say which arrival in a stretch of code left it by which branch. Any pairing gives
 * each instruction its count. A run that no taken branch ends is dropped, as hardware drops it.
 */
static void find_runs(struct binary_profile *profile, GTree *sites)
{
	g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(struct flow_count));
	GTreeNode *next;

	for (GTreeNode *node = g_tree_node_first(sites); node; node = next) {
		const struct site *site = g_tree_node_value(node);
		u64 taken = MIN(site->ends, site->taken), joins = 0;

		next = g_tree_node_next(node);
		if (next)
			joins = ((const struct site *)g_tree_node_value(next))->joins;
		add_count(open, site->address, 0, site->starts - site->joins);
		close_runs(open, site->ends - taken - joins, site->address, NULL);
		close_runs(open, taken, site->address, profile->runs);
	}
	settle_counts(profile->runs);
}

static bool place(const struct target *target, u64 *address)
{
	if (*address == OUTSIDE)
		return true;
	*address += target->base;
	return *address != OUTSIDE && target_holds(target, *address, *address);
}

/* The file does not say where the kernel put its veneers, or the sections after them. */
static void drop_unplaced(const struct target *target, GArray *counts)
{
	const struct flow_count *item;
	guint kept = 0;

	for_each_item(item, counts)
		if (item->from == OUTSIDE || target_holds(target, item->from, item->from))
			g_array_index(counts, struct flow_count, kept++) = *item;
	g_array_set_size(counts, kept);
}

/* A branch may lead anywhere, if only to fault there; but what ran must be code. */
static bool place_counts(struct binary_profile *profile)
{
	const struct target *target = profile->target;
	struct flow_count *item;

	if (target->module) {
		drop_unplaced(target, profile->ranges);
		drop_unplaced(target, profile->branches);
	}
	for_each_item(item, profile->ranges)
		if (!place(target, &item->from) || !place(target, &item->to) ||
		    item->from > item->to || !target_holds(target, item->from, item->to))
			return false;
	for_each_item(item, profile->branches) {
		if (!place(target, &item->from))
			return false;
		if (!place(target, &item->to))
			item->to = OUTSIDE;
	}
	return true;
}

int binary_profile_init(struct binary_profile *profile, const struct target *target,
			const struct binary_counts *binary, enum profile_source source,
			struct trbe_error *err)
{
	g_autoptr(GTree) sites = NULL;

	*profile = (struct binary_profile){
		.target = target,
		.contexts = binary->contexts,
		.ranges = g_array_copy(binary->ranges),
		.branches = g_array_copy(binary->branches),
		.steps = g_array_new(FALSE, FALSE, sizeof(struct flow_count)),
		.runs = g_array_new(FALSE, FALSE, sizeof(struct flow_count)),
	};
	if (!place_counts(profile)) {
		binary_profile_clear(profile);
		return set_error(
			err, -ESTALE,
			"%s is the wrong binary: it has the build ID of %s, but no code where that ran; give the file that ran",
			target->path, binary->name);
	}
	sites = find_sites(profile);
	find_steps_and_entries(profile, sites, source);
	find_runs(profile, sites);
	return 0;
}

void binary_profile_clear(struct binary_profile *profile)
{
	g_array_unref(profile->ranges);
	g_array_unref(profile->branches);
	g_array_unref(profile->steps);
	g_array_unref(profile->runs);
}
