// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/profile.h"

/* Counts are appended, and summed whenever their number has doubled and grown by this. */
#define SETTLE_STEP	    4096
#define CONTEXT_SETTLE_STEP 16

static int compare_ids(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct build_id *a = left, *b = right;

	return memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

static void binary_free(void *item)
{
	struct binary_counts *binary = item;

	g_array_unref(binary->ranges);
	g_array_unref(binary->branches);
	g_hash_table_unref(binary->contexts);
	g_free(binary->name);
	g_free(binary);
}

void profile_init(struct profile *profile)
{
	*profile = (struct profile){
		.binaries = g_tree_new_full(compare_ids, NULL, NULL, binary_free),
	};
}

void profile_clear(struct profile *profile)
{
	g_clear_pointer(&profile->binaries, g_tree_unref);
}

struct binary_counts *profile_binary(struct profile *profile, const struct build_id *id,
				     const char *name)
{
	struct binary_counts *binary = g_tree_lookup(profile->binaries, id);

	if (!binary) {
		binary = g_new0(struct binary_counts, 1);
		binary->id = *id;
		binary->ranges = g_array_new(FALSE, FALSE, sizeof(struct flow_count));
		binary->branches = g_array_new(FALSE, FALSE, sizeof(struct flow_count));
		binary->contexts = contexts_new();
		g_tree_insert(profile->binaries, &binary->id, binary);
	}
	/* Some recorders pad a short ID. */
	binary->id.size = MIN(binary->id.size, id->size);
	if (!binary->name || strcmp(name, binary->name) < 0) {
		g_free(binary->name);
		binary->name = g_strdup(name);
	}
	return binary;
}

static int compare_keys(const void *left, const void *right)
{
	const struct flow_count *a = left, *b = right;

	return compare(a->from, b->from) ?: compare(a->to, b->to) ?: compare(a->kind, b->kind);
}

void settle_counts(GArray *counts)
{
	struct flow_count *item, *last = NULL;
	guint kept = 0;

	g_array_sort(counts, compare_keys);
	for_each_item(item, counts) {
		if (last && !compare_keys(last, item)) {
			last->count += item->count;
			last->mispredicts += item->mispredicts;
		} else {
			last = &g_array_index(counts, struct flow_count, kept++);
			*last = *item;
		}
	}
	g_array_set_size(counts, kept);
}

static void settle_binary(struct binary_counts *binary)
{
	settle_counts(binary->ranges);
	settle_counts(binary->branches);
	binary->settled = binary->ranges->len + binary->branches->len;
}

static void settle_context(struct call_context *context)
{
	settle_counts(context->ranges);
	context->settled = context->ranges->len;
}

void profile_settle(struct profile *profile)
{
	struct binary_counts *binary;
	struct call_context *context;

	for_each_binary(binary, profile) {
		settle_binary(binary);
		for_each_member(context, binary->contexts)
			settle_context(context);
	}
}

static bool add_to_total(struct profile *profile, u64 *total, u64 count)
{
	if (count > MAX_TOTAL - *total) {
		profile->overflowed = true;
		return false;
	}
	*total += count;
	return true;
}

static void add_count(struct profile *profile, struct binary_counts *binary, GArray *counts,
		      const struct flow_count *count)
{
	if (!count->count || !add_to_total(profile, &binary->total, count->count))
		return;
	g_array_append_vals(counts, count, 1);
	if (binary->ranges->len + binary->branches->len > 2 * (u64)binary->settled + SETTLE_STEP)
		settle_binary(binary);
}

void profile_add_range(struct profile *profile, struct binary_counts *binary,
		       const struct flow_count *range)
{
	add_count(profile, binary, binary->ranges, range);
}

void profile_add_branch(struct profile *profile, struct binary_counts *binary,
			const struct flow_count *branch)
{
	add_count(profile, binary, binary->branches, branch);
}

void profile_add_context_range(struct profile *profile, struct binary_counts *binary,
			       struct call_context *context, const struct flow_count *range)
{
	if (!range->count || !add_to_total(profile, &binary->total, range->count))
		return;
	g_array_append_vals(context->ranges, range, 1);
	if (context->ranges->len > 2 * (u64)context->settled + CONTEXT_SETTLE_STEP)
		settle_context(context);
}

void profile_add_entries(struct profile *profile, struct binary_counts *binary,
			 struct call_context *context, u64 entries)
{
	if (add_to_total(profile, &binary->total, entries))
		context->entries += entries;
}

void profile_add_gaps(struct profile *profile, u64 gaps)
{
	add_to_total(profile, &profile->gaps, gaps);
}

static void merge_contexts(struct profile *profile, struct binary_counts *binary,
			   const struct binary_counts *other)
{
	g_autoptr(GPtrArray) theirs = contexts_in_order(other->contexts);
	g_autofree struct call_context **ours = g_new0(struct call_context *, theirs->len + 1);
	const struct flow_count *range;

	for (guint i = 0; i < theirs->len; i++) {
		const struct call_context *from = theirs->pdata[i];
		struct call_context *to = context_called(
			binary->contexts, ours[from->caller ? from->caller->number : 0], from->site,
			from->function);

		ours[from->number] = to;
		profile_add_entries(profile, binary, to, from->entries);
		for_each_item(range, from->ranges)
			profile_add_context_range(profile, binary, to, range);
	}
}

void profile_merge(struct profile *profile, const struct profile *from, const struct build_id *only)
{
	const struct binary_counts *other;
	const struct flow_count *count;

	profile->source = from->source;
	profile->overflowed |= from->overflowed;
	profile_add_gaps(profile, from->gaps);
	for_each_binary(other, from) {
		struct binary_counts *binary;

		if (!has_run(other) || (only && !same_build_id(only, &other->id)))
			continue;
		binary = profile_binary(profile, &other->id, other->name);
		for_each_item(count, other->ranges)
			profile_add_range(profile, binary, count);
		for_each_item(count, other->branches)
			profile_add_branch(profile, binary, count);
		if (profile->has_contexts)
			merge_contexts(profile, binary, other);
	}
}
