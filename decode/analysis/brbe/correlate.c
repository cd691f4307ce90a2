// SPDX-License-Identifier: GPL-2.0
/*
 * Places branch-stack samples in one walk over the trace.
 *
 * A sample is taken in the PMU's interrupt, which the trace shows as an exception that returns to
 * the sample's IP. That is its anchor, and its stack ends shortly before. With timestamps the
 * anchor is the last such interrupt before the sample's time; without, each of them is tried.
 */
#include "decode/analysis/brbe/correlate.h"

#include "decode/analysis/brbe/costs.h"
#include "decode/analysis/brbe/placement.h"
#include "decode/analysis/brbe/record_fit.h"
#include "decode/input/perf/branch_samples.h"
#include "decode/run/event_reader.h"

/* The first timestamp after a sample comes within this many branches of its interrupt. */
#define MAX_OVERSHOOT 16

/* One sample, while it waits for its place in the trace. */
struct stack {
	u64 time, ip;
	u64 first; /* the offset of its plain records in the spool */
	u32 count, records;
	int cpu, pid, tid;
	u16 kinds;
	u8 levels;
	bool misfit; /* a record contradicts the code, and only that record is kept */
	struct findings findings;
	u64 branch_index;
	GArray *history;
};

struct thread {
	struct branch_history past;
	GArray *stacks; /* by time */
	guint next;
	u64 cpu_gaps; /* the correlation's count of them when this thread last ran */
	/* The positions in @past of the interrupts that took the last two samples. */
	u64 anchor, anchor_before;
};

struct trbe_correlation {
	struct trbe_capture *capture;
	struct trbe_correlation_opts opts;
	struct trbe_correlation_totals totals;
	struct costs costs;

	/* During the walk. */
	struct spool spool;
	GHashTable *threads;
	GHashTable *last_on_cpu;
	GHashTable *cpus_in_gap; /* a set: the CPUs in a gap that may hide any thread */
	u64 cpu_gaps;		 /* how many such gaps have ended */
	unsigned int traced_levels;
	bool timestamps;
};

static void thread_free(void *item)
{
	struct thread *thread = item;

	branch_history_clear(&thread->past);
	g_array_unref(thread->stacks);
	g_free(thread);
}

static struct thread *add_thread(struct trbe_correlation *c, int cpu, int tid)
{
	struct thread *thread = g_hash_table_lookup(c->threads, history_key(cpu, tid));

	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->stacks = g_array_new(FALSE, FALSE, sizeof(struct stack));
		g_hash_table_insert(c->threads, history_key(cpu, tid), thread);
	}
	return thread;
}

static void add_record(struct trbe_correlation *c, struct stack *stack, struct code_view *view,
		       const struct perf_branch_entry *entry)
{
	struct trbe_branch branch;
	enum record_fit fit = view_fit(view, entry->from, entry->to, &branch);

	if (fit == RECORD_IS_BARRIER)
		return;
	if (fit != RECORD_MISFITS)
		costs_add_record(&c->costs, &branch, entry);
	if (stack->misfit || c->opts.samples_only)
		return;

	spool_add(&c->spool, entry, sizeof(*entry));
	stack->count++;
	stack->levels |= level_of(entry->from);
	stack->misfit = fit == RECORD_MISFITS;
	if (stack->misfit) {
		stack->first = c->spool.size - sizeof(*entry);
		stack->count = 1;
	}
}

static int add_sample(void *context, const struct branch_sample *sample,
		      struct trbe_error *err G_GNUC_UNUSED)
{
	struct trbe_correlation *c = context;
	struct code_view view =
		view_of(c->capture->machine, sample->cpu, sample->tid, sample->time);
	struct stack stack = {
		.time = sample->time,
		.ip = sample->ip,
		.first = c->spool.size,
		.records = sample->count,
		.cpu = sample->cpu,
		.pid = sample->pid,
		.tid = sample->tid,
		.kinds = recorded_kinds(sample->attr->branch_sample_type),
	};

	c->totals.samples++;
	for (size_t i = 0; i < sample->count; i++)
		if (is_plain_record(&sample->entries[i]))
			add_record(c, &stack, &view, &sample->entries[i]);
	if (!c->opts.samples_only)
		g_array_append_val(add_thread(c, sample->cpu, sample->tid)->stacks, stack);
	return 0;
}

static GArray *history_at(struct trbe_correlation *c, const struct branch_history *past, u64 at,
			  const struct stack *stack)
{
	struct code_view view = view_of(c->capture->machine, stack->cpu, stack->tid, stack->time);
	GArray *history = g_array_new(FALSE, FALSE, sizeof(struct trbe_branch));

	for (; history->len < c->opts.history; at--) {
		const struct history_step *step = branch_history_before(past, at);
		struct trbe_branch branch = { .kind = step->kind };

		if (step->type == STEP_HOLE)
			break;
		if (step->type != STEP_BRANCH)
			continue;
		branch.from = view_locate(&view, step->from);
		branch.to = view_locate(&view, step->to);
		g_array_append_val(history, branch);
	}
	return history;
}

static void search(struct trbe_correlation *c, const struct thread *thread, u64 at,
		   struct stack *stack)
{
	const struct branch_history *past = &thread->past;
	struct pattern pattern = {
		.entries = spool_at(&c->spool, stack->first),
		.count = stack->count,
		.kinds = stack->kinds,
		.levels = stack->levels & c->traced_levels,
		.floor = thread->anchor_before,
	};
	bool found = stack->findings.places;

	/* An overflow can come during the entry of the very interrupt that then serves it. */
	if (c->timestamps && pattern.levels & LEVEL_KERNEL)
		at = past->count;
	search_history(past, at, &pattern, &stack->findings);
	if (found || stack->findings.places != 1)
		return;
	/* The branch history may have moved on by the time that the sample is settled. */
	stack->branch_index = branch_history_before(past, stack->findings.at)->branches;
	if (c->opts.history)
		stack->history = history_at(c, past, stack->findings.at, stack);
}

static bool is_anchored(const struct trbe_correlation *c, const struct stack *stack)
{
	return stack->ip && stack->ip != TRBE_NO_ADDRESS && c->traced_levels & level_of(stack->ip);
}

/*
 * Searches for a sample when the history has just passed its time. An interrupt at a level that is
 * not traced leaves no anchor, but then the thread has been unseen since its last exception.
 */
static void search_by_time(struct trbe_correlation *c, struct thread *thread, struct stack *stack)
{
	const struct branch_history *past = &thread->past;
	const struct history_step *step;
	unsigned int passed = 0;

	if (!is_anchored(c, stack)) {
		if (past->in_exception)
			search(c, thread, past->count, stack);
		return;
	}
	for (u64 at = past->count; (step = branch_history_before(past, at))->type != STEP_HOLE;
	     at--) {
		if (step->type == STEP_INTERRUPT && step->from == stack->ip) {
			/* Several events may be sampled in one interrupt. */
			if (at > thread->anchor) {
				thread->anchor_before = thread->anchor;
				thread->anchor = at;
			}
			search(c, thread, at, stack);
			return;
		}
		if (step->type == STEP_BRANCH && level_of(step->from) == LEVEL_USER &&
		    ++passed > MAX_OVERSHOOT)
			return;
	}
}

static enum trbe_placement judge(const struct trbe_correlation *c, const struct stack *stack)
{
	const struct findings *findings = &stack->findings;

	if (stack->misfit)
		return TRBE_CONFLICTING;
	if (findings->places)
		return findings->places == 1 && !findings->hole ? TRBE_MATCHED : TRBE_AMBIGUOUS;
	/* Without an anchor, tracing may simply have been off when the sample was taken. */
	if (findings->searched && !findings->hole && c->timestamps && is_anchored(c, stack))
		return TRBE_CONFLICTING;
	return TRBE_OUTSIDE_TRACE;
}

static void report_sample(struct trbe_correlation *c, const struct stack *stack,
			  enum trbe_placement placement)
{
	struct trbe_sample sample = {
		.placement = placement,
		.cpu = stack->cpu,
		.pid = stack->pid,
		.tid = stack->tid,
		.time = c->capture->recording->timed ? stack->time : 0,
		.records = stack->records,
	};

	if (placement == TRBE_MATCHED) {
		sample.branch_index = stack->branch_index;
		sample.history = stack->history ? (void *)stack->history->data : NULL;
		sample.history_length = stack->history ? stack->history->len : 0;
	} else if (placement == TRBE_CONFLICTING) {
		const struct perf_branch_entry *entry = spool_at(&c->spool, stack->first);
		struct code_view view =
			view_of(c->capture->machine, stack->cpu, stack->tid, stack->time);

		view_fit(&view, entry->from, entry->to, &sample.conflict);
	}
	c->opts.visit(c->opts.context, &sample);
}

/* Settles the thread's samples that were taken before @time. */
static void settle(struct trbe_correlation *c, struct thread *thread, u64 time)
{
	u64 *totals[] = {
		[TRBE_MATCHED] = &c->totals.matched,
		[TRBE_AMBIGUOUS] = &c->totals.ambiguous,
		[TRBE_OUTSIDE_TRACE] = &c->totals.outside_trace,
		[TRBE_CONFLICTING] = &c->totals.conflicting,
	};

	for (; thread->next < thread->stacks->len; thread->next++) {
		struct stack *stack = &g_array_index(thread->stacks, struct stack, thread->next);
		enum trbe_placement placement;

		if (stack->time >= time && time != UINT64_MAX)
			return;
		if (c->timestamps)
			search_by_time(c, thread, stack);
		else
			stack->findings.hole |= thread->past.holes > 0;
		placement = judge(c, stack);
		++*totals[placement];
		if (c->opts.visit)
			report_sample(c, stack, placement);
		g_clear_pointer(&stack->history, g_array_unref);
	}
}

static void try_anchor(struct trbe_correlation *c, struct thread *thread, u64 ip)
{
	for (guint i = thread->next; i < thread->stacks->len; i++) {
		struct stack *stack = &g_array_index(thread->stacks, struct stack, i);

		if (stack->ip == ip && stack->findings.places < 2)
			search(c, thread, thread->past.count, stack);
	}
}

static void follow(struct trbe_correlation *c, struct thread *thread,
		   const struct trbe_event *event)
{
	struct branch_history *past = &thread->past;
	u64 steps;

	/* A gap has the time of its end, and a pause that of either end. */
	if (event->type != TRBE_EVENT_GAP && event->type != TRBE_EVENT_PAUSE) {
		/* While out of sight, the thread may have run on a CPU that had no trace. */
		if (past->in_exception &&
		    (thread->cpu_gaps != c->cpu_gaps || g_hash_table_size(c->cpus_in_gap)))
			branch_history_add_hole(past);
		thread->cpu_gaps = c->cpu_gaps;
		branch_history_check_return(past, event);
		if (c->timestamps)
			settle(c, thread, event->time);
	}
	steps = past->count;
	branch_history_add(past, event);
	if (!c->timestamps && past->count > steps &&
	    branch_history_before(past, past->count)->type == STEP_INTERRUPT)
		try_anchor(c, thread, past->pc);
}

/*
 * Takes a gap that names no thread. It interrupts the thread that last ran on its CPU, and may hide
 * others too. Even a wrap may, since threads can switch before its interrupt is taken.
 */
static void take_cpu_gap(struct trbe_correlation *c, const struct trbe_event *gap)
{
	struct thread *cut = g_hash_table_lookup(c->last_on_cpu, GINT_TO_POINTER(gap->cpu));

	if (cut)
		branch_history_add_hole(&cut->past);
	g_hash_table_add(c->cpus_in_gap, GINT_TO_POINTER(gap->cpu));
}

static void walk(struct trbe_correlation *c)
{
	struct event_reader reader;
	struct thread *thread = NULL;
	const struct trbe_event *event;
	int cpu = TRBE_NO_ID, tid = TRBE_NO_ID;

	event_reader_init(&reader, c->capture, NULL);
	while ((event = event_reader_next(&reader))) {
		void *cpu_key = GINT_TO_POINTER(event->cpu);

		if (event->type == TRBE_EVENT_RANGE)
			c->traced_levels |= level_of(event->range.start.address);
		if (event->type == TRBE_EVENT_BRANCH) {
			costs_add_taken(&c->costs, &event->branch);
			c->totals.taken_branches++;
		}

		if (event->type == TRBE_EVENT_GAP && event->tid == TRBE_NO_ID) {
			take_cpu_gap(c, event);
			continue;
		}
		if (g_hash_table_size(c->cpus_in_gap))
			c->cpu_gaps += g_hash_table_remove(c->cpus_in_gap, cpu_key);
		if (event->cpu != cpu || event->tid != tid) {
			cpu = event->cpu;
			tid = event->tid;
			thread = g_hash_table_lookup(c->threads, history_key(cpu, tid));
			g_hash_table_insert(c->last_on_cpu, cpu_key, thread);
		}
		if (thread && thread->next < thread->stacks->len)
			follow(c, thread, event);
	}
	event_reader_clear(&reader);
}

static int by_time(const void *a, const void *b)
{
	return compare(((const struct stack *)a)->time, ((const struct stack *)b)->time);
}

static void sort_stacks(void *key G_GNUC_UNUSED, void *thread, void *unused G_GNUC_UNUSED)
{
	g_array_sort(((struct thread *)thread)->stacks, by_time);
}

/*
 * A sample after the end of its thread's trace may have been taken after any amount of unseen code.
 */
static void settle_rest(void *key G_GNUC_UNUSED, void *thread, void *context)
{
	struct trbe_correlation *c = context;

	if (c->timestamps)
		branch_history_add_hole(&((struct thread *)thread)->past);
	settle(c, thread, UINT64_MAX);
}

/* With only a part of a stream's trace, the other samples would wrongly seem to lie outside it. */
static int check_whole_trace(const struct recording *recording, struct trbe_error *err)
{
	if (is_growing(recording))
		return set_error(
			err, -EINVAL,
			"%s: samples can be placed only once the stream has ended; end it first, or set .samples_only",
			recording->name);
	if (recording->trace_taken)
		return set_error(
			err, -EINVAL,
			"%s: the stream's trace has been decoded already, and is gone; correlate first, or set .samples_only",
			recording->name);
	return 0;
}

static int correlate(struct trbe_correlation *c, struct trbe_error *err)
{
	struct recording *recording = c->capture->recording;
	int ret = c->opts.samples_only ? 0 : check_whole_trace(recording, err);

	if (!ret)
		ret = for_each_branch_sample(recording, add_sample, c, err);
	if (!ret && !c->totals.samples)
		return set_error(
			err, -ENODATA,
			"%s: there are no branch-stack samples in it; record with 'trbe record --branches', which needs a CPU with BRBE (see 'trbe doctor')",
			recording->name);
	if (ret || c->opts.samples_only)
		return ret;

	ret = spool_map(&c->spool, BRANCH_RECORDS, err);
	if (ret)
		return ret;
	c->timestamps = has_timestamps(recording);
	g_hash_table_foreach(c->threads, sort_stacks, NULL);
	walk(c);
	g_hash_table_foreach(c->threads, settle_rest, c);
	return 0;
}

/* Leaves the costs unranked, so that the caller can still add to them. */
static struct trbe_correlation *correlation_new(struct trbe_capture *capture,
						const struct trbe_correlation_opts *opts,
						struct trbe_error *err)
{
	g_autofree struct trbe_correlation *c = g_new0(struct trbe_correlation, 1);
	int ret;

	if (copy_opts(&c->opts, sizeof(c->opts), opts, err))
		return NULL;
	c->opts.history = MIN(c->opts.history, TRBE_MAX_HISTORY);
	c->capture = capture;
	c->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	c->last_on_cpu = g_hash_table_new(NULL, NULL);
	c->cpus_in_gap = g_hash_table_new(NULL, NULL);
	costs_init(&c->costs);

	ret = correlate(c, err);
	g_hash_table_unref(c->cpus_in_gap);
	g_hash_table_unref(c->last_on_cpu);
	g_hash_table_unref(c->threads);
	spool_clear(&c->spool);
	if (ret) {
		costs_clear(&c->costs);
		return NULL;
	}
	return g_steal_pointer(&c);
}

struct trbe_correlation *trbe_correlate(struct trbe_capture *capture,
					const struct trbe_correlation_opts *opts,
					struct trbe_error *err)
{
	struct trbe_correlation *c = correlation_new(capture, opts, err);

	if (c)
		costs_rank(&c->costs);
	return c;
}

struct trbe_correlation *correlate_counts(struct trbe_counts *counts)
{
	struct trbe_correlation_opts opts = { .size = sizeof(opts), .samples_only = true };
	struct trbe_capture *capture = trbe_counts_capture(counts);
	struct trbe_error problem;
	const struct edge_count *edge;
	struct trbe_correlation *c;

	/* A counts file has neither trace nor samples. */
	if (!capture->stream && !capture->recording->aux_buffers->len)
		return NULL;
	c = correlation_new(capture, &opts, &problem);
	if (!c && problem.code != -ENODATA)
		report_warning(capture->reporter, "mispredicts are left out: %s", problem.message);
	if (!c)
		return NULL;
	for_each_member(edge, counter_counts(counts)->edges) {
		struct trbe_branch_cost *cost = costs_of_edge(&c->costs, edge);

		if (cost)
			cost->taken += edge->count;
	}
	costs_rank(&c->costs);
	return c;
}

u64 edge_mispredicts(const struct trbe_correlation *correlation, const struct edge_count *edge)
{
	const struct trbe_branch_cost *cost =
		correlation ? costs_of_edge(&correlation->costs, edge) : NULL;

	return cost ? MIN(trbe_estimated_mispredicts(cost), edge->count) : 0;
}

const struct trbe_correlation_totals *trbe_correlation_totals(struct trbe_correlation *correlation)
{
	return &correlation->totals;
}

const struct trbe_branch_cost *trbe_correlation_branch(struct trbe_correlation *correlation,
						       size_t index)
{
	GPtrArray *ranked = correlation->costs.ranked;

	return index < ranked->len ? ranked->pdata[index] : NULL;
}

const struct trbe_branch_cost *trbe_correlation_at(struct trbe_correlation *correlation,
						   const struct trbe_location *from)
{
	return costs_at(&correlation->costs, from);
}

void trbe_correlation_free(struct trbe_correlation *correlation)
{
	if (!correlation)
		return;
	costs_clear(&correlation->costs);
	g_free(correlation);
}
