// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/counts/address_counts.h"

#include "decode/image/image.h"

GArray *levels_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct level));
}

/* Until they are finished, levels hold the change at their address. */
void levels_add(GArray *levels, u64 start, u64 end, u64 count)
{
	struct level changes[] = { { start, count }, { end, -count } };

	g_array_append_vals(levels, changes, G_N_ELEMENTS(changes));
}

void levels_finish(GArray *levels)
{
	struct level *all = (void *)levels->data;
	guint kept = 0;
	u64 count = 0;

	g_array_sort(levels, compare_u64);
	for (guint i = 0; i < levels->len; i++) {
		count += all[i].count;
		if (i + 1 == levels->len || all[i + 1].address != all[i].address)
			all[kept++] = (struct level){ all[i].address, count };
	}
	g_array_set_size(levels, kept);
}

u64 levels_peak(const GArray *levels, u64 start, u64 end)
{
	const struct level *all = (void *)levels->data;
	size_t next = count_while(i, levels->len, all[i].address <= start);
	u64 peak = next ? all[next - 1].count : 0;

	for (; next < levels->len && all[next].address < end; next++)
		peak = MAX(peak, all[next].count);
	return peak;
}

static void free_image_counts(void *item)
{
	struct image_counts *counts = item;

	g_array_unref(counts->levels);
	g_array_unref(counts->paces);
	g_array_unref(counts->ranges);
	g_array_unref(counts->edges);
	g_free(counts);
}

static struct image_counts *part_for(GHashTable *images, struct trbe_image *image)
{
	struct image_counts *counts = g_hash_table_lookup(images, image);

	if (!counts) {
		counts = g_new(struct image_counts, 1);
		*counts = (struct image_counts){
			image, levels_new(), levels_new(),
			g_array_new(FALSE, FALSE, sizeof(struct range_count)),
			g_array_new(FALSE, FALSE, sizeof(struct edge_count))
		};
		g_hash_table_insert(images, image, counts);
	}
	return counts;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range_count *a = left, *b = right;

	return compare(a->start, b->start) ?: compare(a->end, b->end);
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge_count *a = left, *b = right;

	return compare(a->from, b->from)	   ?:
		       compare(b->count, a->count) ?:
		       compare(a->to, b->to)	   ?:
						     g_strcmp0(a->to_image ? a->to_image->name : NULL,
				       b->to_image ? b->to_image->name : NULL);
}

GHashTable *counts_by_image(const struct counts *counts)
{
	GHashTable *images = g_hash_table_new_full(NULL, NULL, NULL, free_image_counts);
	g_autoptr(GList) parts = NULL;
	const struct range_count *range;
	const struct edge_count *edge;

	for_each_member(range, counts->ranges) {
		struct image_counts *part = part_for(images, range->image);

		g_array_append_vals(part->ranges, range, 1);
		levels_add(part->levels, range->start, range->end, range->count);
		if (range->pace)
			levels_add(part->paces, range->start, range->end, range->pace);
	}
	for_each_member(edge, counts->edges)
		g_array_append_vals(part_for(images, edge->from_image)->edges, edge, 1);

	parts = g_hash_table_get_values(images);
	for (const GList *link = parts; link; link = link->next) {
		struct image_counts *part = link->data;

		levels_finish(part->levels);
		levels_finish(part->paces);
		g_array_sort(part->ranges, compare_ranges);
		g_array_sort(part->edges, compare_edges);
	}
	return images;
}

/* The rounding is carried along, so that a function's instructions add up to its cycles. */
u64 next_cycles(const struct image_counts *counts, u64 address, u64 *sum)
{
	u64 before = cycles_of_pace(*sum);

	*sum += levels_at(counts->paces, address);
	return cycles_of_pace(*sum) - before;
}

const struct edge_count *edges_from(const struct image_counts *counts, u64 address, size_t *count)
{
	const struct edge_count *all = (void *)counts->edges->data;
	size_t first = count_while(i, counts->edges->len, all[i].from < address);

	*count = count_while(i, counts->edges->len, all[i].from <= address) - first;
	return *count ? all + first : NULL;
}
