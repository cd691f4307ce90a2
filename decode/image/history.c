// SPDX-License-Identifier: GPL-2.0
#include "decode/image/history.h"

/*
 * A segment tree whose leaves are the cells. Each mapping is listed at the few nodes whose leaves
 * make up its range, so those that cover a cell are listed on the way from its leaf to the root.
 */
struct history_index {
	GArray *bounds; /* cell N is from the Nth to the next, and is node @cells + N */
	size_t cells;
	size_t *lists; /* where each node's list starts in @items, and so where the last one ends */
	guint *items;  /* numbers of mappings, ascending in each list */
};

static void free_index(struct history_index *index)
{
	g_array_unref(index->bounds);
	g_free(index->lists);
	g_free(index->items);
	g_free(index);
}

void history_init(struct history *history)
{
	*history = (struct history){ g_array_new(FALSE, FALSE, sizeof(struct mapping)), NULL };
}

void history_clear(struct history *history)
{
	g_clear_pointer(&history->index, free_index);
	g_array_unref(history->mappings);
}

void history_add(struct history *history, const struct mapping *mapping)
{
	g_clear_pointer(&history->index, free_index);
	g_array_append_vals(history->mappings, mapping, 1);
}

void history_insert(struct history *history, const struct mapping *mapping)
{
	g_clear_pointer(&history->index, free_index);
	g_array_insert_vals(history->mappings, history_count(history, mapping->time, false),
			    mapping, 1);
}

guint history_count(const struct history *history, u64 time, bool surely)
{
	return count_while(i, history->mappings->len,
			   history_item(history, i)->time <= time &&
				   (!surely || history_item(history, i)->latest <= time));
}

static u64 bound(const struct history_index *index, size_t number)
{
	return g_array_index(index->bounds, u64, number);
}

static size_t bounds_up_to(const struct history_index *index, u64 address)
{
	return count_while(i, index->bounds->len, bound(index, i) <= address);
}

static int compare_bounds(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

static GArray *sorted_bounds(const struct history *history)
{
	GArray *bounds = g_array_new(FALSE, FALSE, sizeof(u64));
	const struct mapping *mapping;
	const u64 *address;
	guint kept = 0;

	for_each_item(mapping, history->mappings) {
		g_array_append_val(bounds, mapping->start);
		g_array_append_val(bounds, mapping->end);
	}
	g_array_sort(bounds, compare_bounds);
	for_each_item(address, bounds)
		if (!kept || *address != g_array_index(bounds, u64, kept - 1))
			g_array_index(bounds, u64, kept++) = *address;
	return g_array_set_size(bounds, kept);
}

/* Before there are @items this only counts. After, it fills each list from its end. */
static void list_at(struct history_index *index, size_t node, guint number)
{
	if (index->items)
		index->items[--index->lists[node]] = number;
	else
		index->lists[node]++;
}

static void list_all(struct history_index *index, const struct history *history)
{
	for (guint number = history->mappings->len; number--;) {
		const struct mapping *mapping = history_item(history, number);
		size_t low = index->cells + bounds_up_to(index, mapping->start) - 1;
		size_t high = index->cells + bounds_up_to(index, mapping->end) - 1;

		for (; low < high; low /= 2, high /= 2) {
			if (low % 2)
				list_at(index, low++, number);
			if (high % 2)
				list_at(index, --high, number);
		}
	}
}

static struct history_index *make_index(const struct history *history)
{
	struct history_index *index = g_new0(struct history_index, 1);

	index->bounds = sorted_bounds(history);
	index->cells = MAX(index->bounds->len, 1) - 1;
	index->lists = g_new0(size_t, 2 * index->cells + 1);
	list_all(index, history);
	for (size_t node = 1; node <= 2 * index->cells; node++)
		index->lists[node] += index->lists[node - 1];
	index->items = g_new(guint, index->lists[2 * index->cells] + 1);
	list_all(index, history);
	return index;
}

struct cell history_cell(const struct history *history, u64 address)
{
	struct history_index **index = (struct history_index **)&history->index;
	struct cell cell = { .end = UINT64_MAX, .history = history };
	size_t below;

	if (g_once_init_enter(index))
		g_once_init_leave(index, make_index(history));

	below = bounds_up_to(*index, address);
	if (below)
		cell.start = bound(*index, below - 1);
	if (below < (*index)->bounds->len) {
		cell.end = bound(*index, below);
		cell.node = below ? (*index)->cells + below - 1 : 0;
	}
	return cell;
}

const struct mapping *cell_previous(const struct cell *cell, guint *count)
{
	const struct history_index *index = cell->history->index;
	guint found = 0; /* its number, plus one */

	for (size_t node = cell->node; node; node /= 2) {
		const guint *list = index->items + index->lists[node];
		size_t size = index->lists[node + 1] - index->lists[node];
		size_t earlier = count_while(i, size, list[i] < *count);

		if (earlier)
			found = MAX(found, list[earlier - 1] + 1);
	}
	if (!found)
		return NULL;
	*count = found - 1;
	return history_item(cell->history, *count);
}

const struct mapping *cell_next(const struct cell *cell, guint *count)
{
	const struct history_index *index = cell->history->index;
	guint found = G_MAXUINT;

	for (size_t node = cell->node; node; node /= 2) {
		const guint *list = index->items + index->lists[node];
		size_t size = index->lists[node + 1] - index->lists[node];
		size_t earlier = count_while(i, size, list[i] < *count);

		if (earlier < size)
			found = MIN(found, list[earlier]);
	}
	if (found == G_MAXUINT)
		return NULL;
	*count = found + 1;
	return history_item(cell->history, found);
}
