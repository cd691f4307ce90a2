// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/counts/summary.h"

#include "decode/image/symbol_range.h"

static struct trbe_function *function_for(struct summary *summary, GHashTable *index,
					  struct trbe_image *image,
					  const struct trbe_symbol *symbol)
{
	void *key = symbol ? (void *)symbol : image;
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(index, key));

	if (!number) {
		struct trbe_function function = { .image = image, .symbol = symbol };

		number = g_array_append_val(summary->functions, function)->len;
		g_hash_table_insert(index, key, GUINT_TO_POINTER(number));
	}
	return &g_array_index(summary->functions, struct trbe_function, number - 1);
}

static void add_range(struct summary *summary, GHashTable *index, const struct range_count *range,
		      bool inlined)
{
	struct symbol_range part;
	struct range_cursor cursor = range_cursor_of_count(range, inlined);

	while (take_symbol_range(&cursor, &part)) {
		const struct trbe_symbol *owner = part.copy ? part.copy->function : part.symbol;
		struct trbe_function *function = function_for(summary, index, range->image, owner);

		function->instructions += part.instructions * range->count;
		function->cycles += part.instructions * range->pace;
		if (part.symbol && part.symbol->start == part.start)
			function_for(summary, index, range->image, part.symbol)->entries +=
				range->count;
	}

	summary->totals.instructions += range->instructions * range->count;
	summary->totals.cycles += range->instructions * range->pace;
	summary->totals.ranges += range->count;
	summary->totals.taken_branches += range->taken;
}

static int compare_images(const struct trbe_image *a, const struct trbe_image *b)
{
	if (!a || !b)
		return compare(!!a, !!b);
	return strcmp(a->name, b->name) ?: memcmp(&a->build_id, &b->build_id, sizeof(a->build_id));
}

static int compare_functions(const void *left, const void *right)
{
	const struct trbe_function *a = left, *b = right;
	int order = compare(b->instructions, a->instructions) ?: compare_images(a->image, b->image);

	if (order || !a->symbol || !b->symbol)
		return order ?: compare(!a->symbol, !b->symbol);
	return compare(a->symbol->start, b->symbol->start) ?:
		       strcmp(a->symbol->linkage_name ?: "", b->symbol->linkage_name ?: "");
}

static int compare_threads(const void *left, const void *right)
{
	const struct trbe_thread *a = left, *b = right;
	int order = compare(b->instructions, a->instructions) ?: compare(a->tid, b->tid);

	return order ?: compare(a->pid, b->pid);
}

static int compare_losses(const void *left, const void *right)
{
	const struct trbe_loss *a = left, *b = right;
	int order = compare(a->cause, b->cause) ?: compare_images(a->image, b->image);

	return order ?: compare(a->cpu, b->cpu);
}

/*
 * The engines see trace without its frames and its speculation. Those bytes are shared out in
 * proportion, so that the parts add up to what the capture holds.
 */
static void share_out_bytes(struct summary *summary, const struct engine_stats *stats)
{
	u64 decoded = 0, left = summary->totals.trace_bytes;

	summary->declines = g_array_new(FALSE, FALSE, sizeof(struct trbe_decline));
	for (int reason = 0; reason < NR_DECLINES; reason++)
		decoded += stats->bytes[reason];
	for (int reason = 0; reason < NR_DECLINES; reason++) {
		struct trbe_decline decline = { .reason = decline_name(reason) };

		if (!stats->bytes[reason])
			continue;
		decline.bytes = (unsigned __int128)left * stats->bytes[reason] / decoded;
		left -= decline.bytes;
		decoded -= stats->bytes[reason];
		if (reason == DECLINE_NONE)
			summary->totals.accelerated_bytes = decline.bytes;
		else
			g_array_append_val(summary->declines, decline);
	}
}

struct summary *summary_new(struct trbe_capture *capture, const struct counts *counts, bool inlined)
{
	g_autoptr(GHashTable) index = g_hash_table_new(NULL, NULL);
	struct summary *summary = g_new(struct summary, 1);
	struct trbe_function *function;
	struct range_count *range;
	struct trbe_thread *thread;
	struct trbe_loss *loss;

	summary->totals = capture->recording->totals;
	summary->totals.exceptions = counts->exceptions;
	summary->totals.overwritten_bytes += counts->overwritten_bytes;
	summary->functions = g_array_new(FALSE, FALSE, sizeof(struct trbe_function));
	summary->threads = g_array_new(FALSE, FALSE, sizeof(struct trbe_thread));
	summary->losses = g_array_new(FALSE, FALSE, sizeof(struct trbe_loss));

	for_each_member(range, counts->ranges)
		add_range(summary, index, range, inlined);
	for_each_member(thread, counts->threads) {
		thread->comm = trbe_thread_name(capture, thread->tid);
		g_array_append_vals(summary->threads, thread, 1);
	}
	for_each_member(loss, counts->losses) {
		loss->detail = loss->image ? loss->image->problem : NULL;
		summary->totals.gaps += loss->gaps;
		g_array_append_vals(summary->losses, loss, 1);
	}

	/* Up to here, the cycles were sums of paces. */
	summary->totals.cycles = cycles_of_pace(summary->totals.cycles);
	for_each_item(function, summary->functions)
		function->cycles = cycles_of_pace(function->cycles);
	for_each_item(thread, summary->threads)
		thread->cycles = cycles_of_pace(thread->cycles);
	share_out_bytes(summary, &counts->stats);

	g_array_sort(summary->functions, compare_functions);
	g_array_sort(summary->threads, compare_threads);
	g_array_sort(summary->losses, compare_losses);
	return summary;
}

void summary_free(struct summary *summary)
{
	g_array_unref(summary->functions);
	g_array_unref(summary->threads);
	g_array_unref(summary->losses);
	g_array_unref(summary->declines);
	g_free(summary);
}
