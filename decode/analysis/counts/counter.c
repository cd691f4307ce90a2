// SPDX-License-Identifier: GPL-2.0
/* Counts a capture's ops. Each thread counts paths by itself, and the sums are made at the end. */
#include "decode/analysis/counts/counter.h"

#include "decode/analysis/counts/summary.h"

/* What one thread has counted. */
struct share {
	struct counts counts;
	struct path_store *store; /* a reference, or NULL */
	u64 *path_counts;	  /* for each path of that store, which @counts does not have yet */
	u64 *path_paces;	  /* likewise the sum of its paces; or NULL */
	size_t paths;
};

struct trbe_counts {
	struct trbe_capture *capture;
	struct unordered *unordered;
	struct share *shares;
	unsigned int jobs;
	u64 flags;
	bool owns_capture;
	struct summary *summary; /* or NULL until it is needed */
};

/* Far fewer elements than paths are distinct, so each goes to the hash tables only once. */
static void settle(struct share *share)
{
	const struct path_store *store = share->store;
	g_autofree u64 *sums = store ? g_new0(u64, store->element_count + 1) : NULL;
	g_autofree u64 *paces = store ? g_new0(u64, store->element_count + 1) : NULL;

	if (!store)
		return;
	for (u32 number = 1; number < share->paths; number++) {
		u64 count = share->path_counts[number];
		const struct path *path = count ? path_at(store, number) : NULL;

		for (u32 i = 0; path && i < path->length; i++)
			sums[path->steps[i].element] += count;
		for (u32 i = 0; path && share->path_paces && i < path->length; i++)
			paces[path->steps[i].element] += share->path_paces[number];
	}
	for (u32 number = 1; number <= store->element_count; number++) {
		const struct element *element = element_at(store, number);

		if (sums[number] && element->is_branch)
			counts_add_branch(&share->counts, &element->branch, sums[number]);
		else if (sums[number])
			counts_add_range(&share->counts, &element->range, sums[number],
					 paces[number]);
	}
	g_clear_pointer(&share->store, path_store_unref);
	g_clear_pointer(&share->path_counts, g_free);
	g_clear_pointer(&share->path_paces, g_free);
	share->paths = 0;
}

static u64 *extend(u64 *numbers, size_t count, size_t needed)
{
	numbers = g_renew(u64, numbers, needed);
	memset(numbers + count, 0, (needed - count) * sizeof(u64));
	return numbers;
}

static void count_paths(struct share *share, const struct ops *ops)
{
	size_t needed = ops->store->path_count + 1;
	u64 *counts;

	if (share->store != ops->store) {
		settle(share);
		share->store = path_store_ref(ops->store);
	}
	if (share->paths < needed) {
		needed += needed / 4;
		share->path_counts = extend(share->path_counts, share->paths, needed);
		if (share->path_paces)
			share->path_paces = extend(share->path_paces, share->paths, needed);
		share->paths = needed;
	}
	counts = share->path_counts;
#pragma GCC unroll 8
	for (const u32 *op = ops->items, *end = op + ops->count; op < end; op++)
		counts[op_path(*op)]++;
}

/* It must follow count_paths(). */
static void count_paces(struct share *share, const struct ops *ops)
{
	u64 *paces = share->path_paces = share->path_paces ?: g_new0(u64, share->paths);
	const struct slice *slice;

	for_each_item(slice, ops->slices)
		for (u32 i = 0; slice->type == TRBE_EVENT_RANGE && i < slice->op_count; i++)
			paces[op_path(ops->items[slice->first_op + i])] += slice->pace;
}

/* With cycle counts there are many slices, so @thread gathers those of one thread in a row. */
static void count_thread(struct counts *counts, struct trbe_thread *thread,
			 const struct slice *slice, bool paced)
{
	if (thread->instructions &&
	    (!slice || slice->tid != thread->tid || slice->pid != thread->pid)) {
		counts_add_thread(counts, thread);
		*thread = (struct trbe_thread){ 0 };
	}
	if (!slice)
		return;
	thread->pid = slice->pid;
	thread->tid = slice->tid;
	thread->instructions += slice->instructions;
	thread->cycles += paced ? slice->instructions * slice->pace : 0;
}

static void count_slice(struct counts *counts, const struct slice *slice, int cpu)
{
	counts->exceptions += slice->exceptions;
	if (slice->type == TRBE_EVENT_GAP)
		counts_add_loss(counts,
				&(struct trbe_loss){ slice->gap.cause, cpu, slice->gap.image,
						     .gaps = 1, .bytes = slice->gap.bytes });
	else if (slice->type == TRBE_EVENT_EXCEPTION)
		counts->exceptions++;
}

static void count_ops(void *context, unsigned int worker, const struct aux_buffer *aux,
		      const struct ops *ops)
{
	const struct trbe_counts *all = context;
	struct share *share = &all->shares[worker];
	bool paced = ops->has_cycles && (all->flags & TRBE_CYCLES);
	struct trbe_thread thread = { 0 };
	const struct slice *slice;

	for (int reason = 0; reason < NR_DECLINES; reason++)
		share->counts.stats.bytes[reason] += ops->stats.bytes[reason];
	if (ops->count)
		count_paths(share, ops);
	if (ops->count && paced)
		count_paces(share, ops);
	for_each_item(slice, ops->slices) {
		if (slice->type == TRBE_EVENT_RANGE)
			count_thread(&share->counts, &thread, slice, paced);
		count_slice(&share->counts, slice, aux->cpu);
	}
	count_thread(&share->counts, &thread, NULL, paced);

	/* These are overwritten history, or more of the gap that comes before the AUX buffer. */
	if (aux->start == START_OVERWRITTEN)
		share->counts.overwritten_bytes += ops->skipped_bytes;
	else if (ops->skipped_bytes)
		counts_add_loss(&share->counts, &(struct trbe_loss){ aux->cause, aux->cpu,
								     .bytes = ops->skipped_bytes });
}

struct trbe_counts *trbe_counts_new(struct trbe_capture *capture,
				    const struct trbe_counts_opts *opts, struct trbe_error *err)
{
	struct decode_settings settings;
	struct trbe_counts_opts own;
	struct trbe_counts *counts;

	if (copy_opts(&own, sizeof(own), opts, err))
		return NULL;
	settings = decode_settings(own.engine ?: capture->settings.engine,
				   own.jobs ?: capture->settings.jobs);

	counts = g_new0(struct trbe_counts, 1);
	counts->capture = capture;
	counts->unordered = unordered_new(capture, &settings,
					  own.flags & TRBE_CYCLES ? DETAIL_CYCLES : DETAIL_COUNTS,
					  (struct ops_sink){ count_ops, counts });
	counts->jobs = settings.jobs;
	counts->flags = own.flags;
	counts->shares = g_new0(struct share, counts->jobs);
	for (unsigned int i = 0; i < counts->jobs; i++)
		counts_init(&counts->shares[i].counts);
	return counts;
}

void trbe_counts_update(struct trbe_counts *counts)
{
	g_clear_pointer(&counts->summary, summary_free);
	unordered_run(counts->unordered);
}

const struct ops_sink *counter_delegate(struct trbe_counts *counts)
{
	return unordered_delegate(counts->unordered);
}

const struct counts *counter_counts(struct trbe_counts *counts)
{
	for (unsigned int i = 0; i < counts->jobs; i++) {
		settle(&counts->shares[i]);
		if (i)
			counts_move(&counts->shares[0].counts, &counts->shares[i].counts);
	}
	return &counts->shares[0].counts;
}

struct trbe_capture *trbe_counts_capture(const struct trbe_counts *counts)
{
	return counts->capture;
}

u64 counter_flags(const struct trbe_counts *counts)
{
	return counts->flags;
}

struct counts *counter_take_capture(struct trbe_counts *counts)
{
	counts->owns_capture = true;
	return &counts->shares[0].counts;
}

static struct summary *summary_of(struct trbe_counts *counts)
{
	if (!counts->summary)
		counts->summary = summary_new(counts->capture, counter_counts(counts),
					      counts->flags & TRBE_INLINED);
	return counts->summary;
}

static const void *item_at(GArray *array, size_t index)
{
	return index < array->len ? array->data + index * g_array_get_element_size(array) : NULL;
}

const struct trbe_totals *trbe_counts_totals(struct trbe_counts *counts)
{
	return &summary_of(counts)->totals;
}

const struct trbe_function *trbe_counts_function(struct trbe_counts *counts, size_t index)
{
	return item_at(summary_of(counts)->functions, index);
}

const struct trbe_thread *trbe_counts_thread(struct trbe_counts *counts, size_t index)
{
	return item_at(summary_of(counts)->threads, index);
}

const struct trbe_loss *trbe_counts_loss(struct trbe_counts *counts, size_t index)
{
	return item_at(summary_of(counts)->losses, index);
}

const struct trbe_decline *trbe_counts_decline(struct trbe_counts *counts, size_t index)
{
	return item_at(summary_of(counts)->declines, index);
}

void trbe_counts_free(struct trbe_counts *counts)
{
	if (!counts)
		return;
	g_clear_pointer(&counts->summary, summary_free);
	unordered_free(counts->unordered);
	for (struct share *share = counts->shares; share < counts->shares + counts->jobs; share++) {
		g_clear_pointer(&share->store, path_store_unref);
		g_free(share->path_counts);
		g_free(share->path_paces);
		counts_clear(&share->counts);
	}
	g_free(counts->shares);
	if (counts->owns_capture)
		trbe_close(counts->capture);
	g_free(counts);
}
