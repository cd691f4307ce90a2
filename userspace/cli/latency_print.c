// SPDX-License-Identifier: GPL-2.0
#include "latency.h"

#define BAR_WIDTH 40

/* Of each slow call, this many extra functions are printed, and this many of the other extras. */
#define SHOWN_EXTRAS 4

static const char *const cost_names[NR_COSTS] = { "time", "cycles", "instructions" };

#define amount(cost, number) ((cost) == TRBE_COST_TIME ? duration(number) : grouped(number))

static void print_totals(const struct latency_view *view)
{
	const struct trbe_latency_totals *totals = view->totals;
	g_autofree char *name = trbe_printable(view->functions);

	printf("%s: %s call%s\n", name, grouped(totals->calls), plural(totals->calls));
	if (totals->cut)
		printf("Not measured: %s more, cut by a gap, the selection or an end of the trace.\n",
		       grouped(totals->cut));
	if (totals->gaps)
		printf("The trace has %s gap%s, which may hide whole calls; 'trbe report' gives the causes.\n",
		       grouped(totals->gaps), plural(totals->gaps));
}

static void print_percentiles(const struct latency_view *view)
{
	static const double percents[] = { 0, 50, 90, 99, 99.9, 100 };
	struct trbe_estimate points[G_N_ELEMENTS(percents)];

	printf("\n%-12s %11s %11s %11s %11s %11s %11s", "", "min", "median", "p90", "p99", "p99.9",
	       "max");
	for (int cost = NR_COSTS; cost--;) {
		if (!has_cost(view->totals, cost))
			continue;
		printf("\n%-12s", cost_names[cost]);
		for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
			points[i] = trbe_latency_percentile(view->latency, cost, percents[i]);
			printf(" %11s", amount(cost, points[i].value));
		}
	}
	for (int most = 0; view->totals->has_time && most < 2; most++) {
		printf("\n  %-10s", most ? "at most" : "at least");
		for (size_t i = 0; i < G_N_ELEMENTS(percents); i++)
			printf(" %11s", most ? duration_up(points[i].at_most) :
					       duration_down(points[i].at_least));
	}
	putchar('\n');
}

static void print_histogram(const struct latency_view *view, enum trbe_cost cost)
{
	const struct trbe_bucket *bucket;
	uint64_t most = 1;
	bool after_empty = false;

	for (size_t i = 0; (bucket = trbe_latency_bucket(view->latency, cost, i)); i++)
		most = MAX(most, bucket->calls);
	printf("\n%26s %11s\n", cost_names[cost], "calls");
	for (size_t i = 0; (bucket = trbe_latency_bucket(view->latency, cost, i)); i++) {
		g_autofree char *bar =
			g_strnfill((bucket->calls * BAR_WIDTH + most - 1) / most, '#');

		if (bucket->calls)
			printf("%11s to %11s %11s  %s\n", amount(cost, bucket->from),
			       amount(cost, bucket->until), grouped(bucket->calls), bar);
		else if (!after_empty)
			printf("%14s\n", "..");
		after_empty = !bucket->calls;
	}
}

static void print_start(uint64_t time)
{
	g_autoptr(GDateTime) date = NULL;
	g_autofree char *text = NULL;

	if (cli_clock() == TRBE_CLOCK_WALL)
		date = g_date_time_new_from_unix_local((gint64)(time / 1000000000));
	text = date ? g_date_time_format(date, "%F %T") :
		      g_strdup_printf("%" PRIu64, time / 1000000000);
	printf("%s.%06" PRIu64 "%s%s", text, time / 1000 % 1000000, date ? " " : "",
	       date ? g_date_time_get_timezone_abbreviation(date) : "");
}

static void print_call(const struct trbe_latency_totals *totals, const struct trbe_call *call)
{
	g_autofree char *thread = thread_label(call->pid, call->tid);

	printf("Call %" PRIu64 " in %s", call->index, thread);
	if (totals->has_time) {
		fputs(" at ", stdout);
		print_start(call->start.value);
		printf(": %s (%s to %s),", duration(call->nanoseconds.value),
		       duration_down(call->nanoseconds.at_least),
		       duration_up(call->nanoseconds.at_most));
	} else {
		putchar(':');
	}
	printf(" %s instructions", grouped(call->instructions));
	if (totals->has_cycles)
		printf(", %s cycles", grouped(call->cycles));
	if (call->waiting)
		printf(", waiting for %s", duration(call->waiting));
	if (call->preempted)
		printf(", preempted for %s", duration(call->preempted));
	putchar('\n');
}

/* Where it came, from the callee of the measured function on. */
static void print_place(const struct trbe_extra *extra)
{
	const char *const *first = extra->stack + (extra->stack[0] && extra->stack[1]);
	g_autofree char *path = *first ? g_strjoinv(" > ", (char **)first) : g_strdup(extra->name);
	g_autofree char *text = path ? trbe_printable(path) : NULL;

	if (text)
		printf(" in %s", text);
}

static void print_extra(const struct trbe_extra *extra)
{
	static const char *const things[] = {
		[TRBE_DELAY_WORK] = "instruction", [TRBE_DELAY_SYSTEM_CALL] = "system call",
		[TRBE_DELAY_FAULT] = "fault",	   [TRBE_DELAY_INTERRUPT] = "interrupt",
		[TRBE_DELAY_WAIT] = "wait",	   [TRBE_DELAY_PREEMPTED] = "preemption",
	};
	uint64_t count = extra->kind == TRBE_DELAY_WORK ? extra->instructions : extra->count;
	g_autofree char *time = g_strconcat("+", duration(extra->nanoseconds), NULL);

	/* A kernel function has no time of its own: that is its system call's, or its fault's. */
	printf("    %-10s", extra->nanoseconds ? time : "");
	if (count)
		printf("%s more %s%s", grouped(count), things[extra->kind], plural(count));
	else
		printf("longer %ss", things[extra->kind]);
	print_place(extra);
	putchar('\n');
}

static void print_cause(const struct latency_view *view, const struct trbe_call *call)
{
	static const char *const causes[] = {
		[TRBE_DELAY_WORK] = "extra work",
		[TRBE_DELAY_STALL] = "much the same instructions, run more slowly",
		[TRBE_DELAY_SYSTEM_CALL] = "system calls",
		[TRBE_DELAY_FAULT] = "page faults",
		[TRBE_DELAY_INTERRUPT] = "interrupts",
		[TRBE_DELAY_WAIT] = "waiting",
		[TRBE_DELAY_PREEMPTED] = "preempted",
	};
	uint64_t median = trbe_latency_percentile(view->latency, TRBE_COST_TIME, 50).value;

	if (!call->cause && view->totals->has_time && call->nanoseconds.value > median)
		puts("  Cause: unknown; the timestamps are too far apart to tell");
	if (!call->cause)
		return;
	printf("  Cause: %s", causes[call->cause]);
	if (call->culprit)
		print_place(call->culprit);
	if (call->culprit && call->cause == TRBE_DELAY_WORK)
		printf(" (%s more instructions, with what it calls)",
		       grouped(MAX(call->culprit->instructions,
				   call->culprit->total_instructions)));
	putchar('\n');
}

/* Calls differ by a few instructions all the time. */
static bool is_notable(const struct trbe_call *call, const struct trbe_extra *extra)
{
	return extra->kind != TRBE_DELAY_WORK || extra == call->culprit ||
	       extra->instructions >= call->instructions / 100;
}

static void print_slow_call(const struct latency_view *view, const struct trbe_call *call)
{
	g_autofree char *command = trbe_printable(view->command);

	putchar('\n');
	print_call(view->totals, call);
	print_cause(view, call);
	for (int pass = 0; pass < 2; pass++) {
		bool functions = (call->cause == TRBE_DELAY_WORK) == !pass;
		unsigned int count = 0;

		for (const struct trbe_extra *const *extra = call->extras; *extra; extra++)
			if (((*extra)->kind == TRBE_DELAY_WORK) == functions &&
			    is_notable(call, *extra) && count++ < SHOWN_EXTRAS)
				print_extra(*extra);
		if (count > SHOWN_EXTRAS)
			printf("    %-10sand %u more; --json has all\n", "", count - SHOWN_EXTRAS);
	}
	printf("  Timeline: %s %" PRIu64 "\n", command, call->index);
}

void print_latency(const struct latency_view *view)
{
	const struct trbe_call *call;

	print_totals(view);
	if (!view->totals->calls)
		return;
	print_percentiles(view);
	for (int cost = NR_COSTS; cost--;)
		if (has_cost(view->totals, cost))
			print_histogram(view, cost);
	if (trbe_latency_slowest(view->latency, 0))
		printf("\nThe slowest by %s, and what each did that a typical call did not:\n",
		       cost_names[view->totals->ranked_by]);
	for (size_t i = 0; (call = trbe_latency_slowest(view->latency, i)); i++)
		print_slow_call(view, call);
	if (view->each)
		puts("\nEach call:");
	for (guint i = 0; view->each && i < view->each->len; i++)
		print_call(view->totals, &g_array_index(view->each, struct trbe_call, i));
}
