// SPDX-License-Identifier: GPL-2.0
/*
 * The window around the cursor is tried first. The rest is decoded afresh and scanned, which takes
 * one look-up for each op, since whether a path matches is worked out only once.
 */
#include "decode/analysis/replay/search.h"

/* A path's summary is its number of instructions, above these flags. */
#define SUMMARY_MADE	1
#define SUMMARY_MATCHES 2
#define SUMMARY_SHIFT	2

struct summaries {
	struct path_store *store; /* a reference */
	GArray *by_path;	  /* of u64 */
};

struct scan {
	const struct survey *survey;
	const struct query *query;
	u64 low, high;	  /* the ticks that may match; @high is exclusive */
	GQueue summaries; /* the most recently used first */
};

/* The nearest match among @count instructions, the first of which has @address and @tick. */
static u64 match_range(const struct scan *scan, u64 address, u64 count, u64 tick)
{
	const GArray *addresses = scan->query->addresses;
	u64 first = MAX(tick, scan->low), end = MIN(tick + count, scan->high);
	bool backward = scan->query->backward;
	u64 start, limit, found;
	size_t at;

	if (first >= end || is_kernel_address(address))
		return NO_TICK;
	if (!addresses)
		return backward ? end - 1 : first;

	start = address + (first - tick) * A64_SIZE;
	limit = address + (end - tick) * A64_SIZE;
	at = count_while(i, addresses->len,
			 g_array_index(addresses, u64, i) < (backward ? limit : start));
	if (at == (backward ? 0 : addresses->len))
		return NO_TICK;
	found = g_array_index(addresses, u64, at - backward);
	return found >= start && found < limit ? tick + (found - address) / A64_SIZE : NO_TICK;
}

static bool has_thread(const struct query *query, int tid)
{
	return !query->tid || query->tid == tid;
}

static u64 match_gap(const struct scan *scan, u64 tick, int tid, enum trbe_cause cause)
{
	if (hides_only(tid, cause) && !has_thread(scan->query, tid))
		return NO_TICK;
	return scan->query->gaps && tick >= scan->low && tick < scan->high ? tick : NO_TICK;
}

static u64 match_window(const struct scan *scan, const struct window *window, u64 from)
{
	int direction = scan->query->backward ? -1 : 1;
	u64 found = NO_TICK;

	for (guint i = window_index(window, from); found == NO_TICK && i < window->items->len;
	     i += direction) {
		const struct item *item = window_item(window, i);

		if (item->kind == ITEM_GAP)
			found = match_gap(scan, item->tick, window_gap(window, item)->tid,
					  window_gap(window, item)->gap.cause);
		else if (item->kind == ITEM_RANGE && has_thread(scan->query, item->tid))
			found = match_range(scan, item->address, item->count, item->tick);
	}
	return found;
}

/* Returns the tick after the path in @tick. */
static u64 match_path(const struct scan *scan, const struct path_store *store, u32 number,
		      u64 *tick)
{
	const struct path *path = path_at(store, number);
	u64 nearest = NO_TICK;

	for (u32 i = 0; i < path->length; i++) {
		const struct element *element = element_at(store, path->steps[i].element);
		const struct trbe_range *range = &element->range;
		u64 found;

		if (element->is_branch)
			continue;
		found = match_range(scan, range->start.address, range->instructions, *tick);
		if (found != NO_TICK && (nearest == NO_TICK || scan->query->backward))
			nearest = found;
		*tick += range->instructions;
	}
	return nearest;
}

static void summaries_free(void *item)
{
	struct summaries *summaries = item;

	path_store_unref(summaries->store);
	g_array_unref(summaries->by_path);
	g_free(summaries);
}

/* Each decoding thread has one store at a time, so older ones need not be kept alive. */
static struct summaries *summaries_of(struct scan *scan, struct path_store *store)
{
	struct summaries *summaries;

	for (GList *link = scan->summaries.head; link; link = link->next) {
		summaries = link->data;
		if (summaries->store == store) {
			g_queue_unlink(&scan->summaries, link);
			g_queue_push_head_link(&scan->summaries, link);
			return summaries;
		}
	}
	if (scan->summaries.length > scan->survey->course.capture->settings.jobs)
		summaries_free(g_queue_pop_tail(&scan->summaries));
	summaries = g_new(struct summaries, 1);
	*summaries =
		(struct summaries){ path_store_ref(store), g_array_new(FALSE, TRUE, sizeof(u64)) };
	g_queue_push_head(&scan->summaries, summaries);
	return summaries;
}

static G_GNUC_NO_INLINE u64 summarize(const struct scan *scan, struct summaries *summaries,
				      u32 path)
{
	struct scan anywhere = { .query = scan->query, .high = NO_TICK };
	u64 count = 0;
	bool matches = match_path(&anywhere, summaries->store, path, &count) != NO_TICK;

	if (path >= summaries->by_path->len)
		g_array_set_size(summaries->by_path, path + 1);
	return g_array_index(summaries->by_path, u64, path) =
		       count << SUMMARY_SHIFT | SUMMARY_MADE | (matches ? SUMMARY_MATCHES : 0);
}

static inline u64 summary_of(const struct scan *scan, struct summaries *summaries, u32 path)
{
	const GArray *all = summaries->by_path;
	u64 summary = G_LIKELY(path < all->len) ? g_array_index(all, u64, path) : 0;

	return G_LIKELY(summary) ? summary : summarize(scan, summaries, path);
}

static u64 match_ops(struct scan *scan, const struct walk *walk)
{
	const struct slice *slice = &walk->merged->slice;
	const struct ops *ops = walk->merged->ops;
	struct summaries *summaries = summaries_of(scan, ops->store);
	const u32 *op = ops->items + slice->first_op;
	bool backward = scan->query->backward;
	u64 passed = 0;

	for (u32 i = 0; i < slice->op_count; i++) {
		u32 path = op_path(op[backward ? slice->op_count - 1 - i : i]);
		u64 summary = summary_of(scan, summaries, path), count = summary >> SUMMARY_SHIFT;

		if (G_UNLIKELY(summary & SUMMARY_MATCHES)) {
			u64 tick =
				backward ? walk->next_tick - passed - count : walk->tick + passed;
			u64 found = match_path(scan, ops->store, path, &tick);

			if (found != NO_TICK)
				return found;
		}
		passed += count;
	}
	return NO_TICK;
}

static u64 match_slice(struct scan *scan, const struct walk *walk)
{
	const struct slice *slice = &walk->merged->slice;

	if (walk->next_tick <= MAX(walk->tick, scan->low))
		return NO_TICK;
	if (slice->type == TRBE_EVENT_GAP)
		return match_gap(scan, walk->tick, slice->tid, slice->gap.cause);
	return has_thread(scan->query, slice->tid) ? match_ops(scan, walk) : NO_TICK;
}

static u64 match_from(struct scan *scan, guint checkpoint)
{
	const struct survey *survey = scan->survey;
	u64 nearest = NO_TICK;
	struct walk walk;

	walk_init(&walk, &survey->course, DETAIL_EVENTS, &checkpoint_at(survey, checkpoint)->where);
	while ((nearest == NO_TICK || scan->query->backward) && walk.next_tick < scan->high &&
	       walk_next(&walk)) {
		u64 found = match_slice(scan, &walk);

		nearest = found == NO_TICK ? nearest : found;
	}
	walk_clear(&walk);
	g_queue_clear_full(&scan->summaries, summaries_free);
	return walk.interrupted ? SEARCH_INTERRUPTED : nearest;
}

/* Trace decodes only forwards, so ever longer stretches are tried, each before the last. */
static u64 match_backward(struct scan *scan)
{
	guint checkpoint = survey_find(scan->survey, scan->high - 1);
	u64 found = NO_TICK;

	for (guint back = 1; found == NO_TICK && scan->low < scan->high; back *= 8) {
		found = match_from(scan, checkpoint);
		scan->high = checkpoint_at(scan->survey, checkpoint)->where.tick;
		checkpoint -= MIN(checkpoint, back);
	}
	return found;
}

u64 search(struct windows *windows, const struct query *query, u64 from)
{
	const struct survey *survey = windows->survey;
	struct scan scan = {
		.survey = survey,
		.query = query,
		.low = query->backward ? survey->begin : from,
		.high = query->backward ? from : survey->end,
	};
	const struct thread_life *life = survey_thread(survey, query->tid);
	const struct window *window;
	u64 found;

	if (life && !query->gaps) {
		scan.low = MAX(scan.low, life->first_tick);
		scan.high = MIN(scan.high, life->end_tick);
	}
	if (scan.low >= scan.high)
		return NO_TICK;
	from = query->backward ? scan.high - 1 : scan.low;
	window = window_at(windows, from);
	found = match_window(&scan, window, from);
	if (found != NO_TICK)
		return found;

	if (query->backward)
		scan.high = window->first_tick;
	else
		scan.low = window->end_tick;
	if (scan.low >= scan.high)
		return NO_TICK;
	return query->backward ? match_backward(&scan) :
				 match_from(&scan, survey_find(survey, scan.low));
}
