// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/latency/distribution.h"

struct repeated {
	u64 value;
	u64 count; /* once the distribution is finished, of those before it too */
};

static struct repeated *value_at(const struct distribution *distribution, size_t index)
{
	return &g_array_index(distribution->values, struct repeated, index);
}

void distribution_init(struct distribution *distribution)
{
	*distribution = (struct distribution){
		.small = g_new0(u64, SMALL_VALUES),
		.values = g_array_new(FALSE, FALSE, sizeof(struct repeated)),
		.buckets = g_array_new(FALSE, FALSE, sizeof(struct trbe_bucket)),
	};
}

void distribution_clear(struct distribution *distribution)
{
	g_free(distribution->small);
	g_array_unref(distribution->values);
	g_array_unref(distribution->buckets);
}

/* The calls between two timestamps have the same bounds, so equal values often come in a row. */
void distribution_add_large(struct distribution *distribution, u64 value)
{
	guint count = distribution->values->len;

	if (count && value_at(distribution, count - 1)->value == value)
		value_at(distribution, count - 1)->count++;
	else
		g_array_append_vals(distribution->values, &(struct repeated){ value, 1 }, 1);
}

static int compare_values(const void *left, const void *right)
{
	const struct repeated *a = left, *b = right;

	return compare(a->value, b->value);
}

/* The first of 1, 2, 5, 10, 20 and so on that is above @value. */
static u64 step_above(u64 value)
{
	for (u64 decade = 1; decade <= UINT64_MAX / 50; decade *= 10)
		for (const u8 *step = (const u8[]){ 1, 2, 5, 0 }; *step; step++)
			if (*step * decade > value)
				return *step * decade;
	return UINT64_MAX;
}

static void fill_buckets(struct distribution *distribution)
{
	struct trbe_bucket bucket = { .until = 1 };
	const struct repeated *item;

	for_each_item(item, distribution->values) {
		while (item->value >= bucket.until && bucket.until != UINT64_MAX) {
			if (bucket.calls || distribution->buckets->len)
				g_array_append_val(distribution->buckets, bucket);
			bucket = (struct trbe_bucket){ bucket.until, step_above(bucket.until), 0 };
		}
		bucket.calls += item->count;
	}
	if (bucket.calls)
		g_array_append_val(distribution->buckets, bucket);
}

void distribution_finish(struct distribution *distribution)
{
	struct repeated *item;

	for (u64 value = 0; value < SMALL_VALUES; value++)
		if (distribution->small[value])
			g_array_append_vals(distribution->values,
					    &(struct repeated){ value, distribution->small[value] },
					    1);
	g_clear_pointer(&distribution->small, g_free);
	g_array_sort(distribution->values, compare_values);
	fill_buckets(distribution);
	for_each_item(item, distribution->values)
		item->count = distribution->count += item->count;
}

u64 distribution_percentile(const struct distribution *distribution, double percent)
{
	double rank = (double)distribution->count * percent / 100;
	size_t count = distribution->values->len;
	size_t index = count_while(i, count, (double)value_at(distribution, i)->count < rank);

	return count ? value_at(distribution, MIN(index, count - 1))->value : 0;
}
