// SPDX-License-Identifier: GPL-2.0
/* The costs of a function's calls, as a page. */
#include "decode/analysis/latency/latency.h"

#include "decode/export/html/html.h"
#include "decode/export/picture.h"

#define MAX_EXTRAS 10
#define COSTS	   (TRBE_COST_INSTRUCTIONS + 1)

static const char *const cost_names[COSTS] = { "Time, in ns", "Cycles", "Instructions" };

static bool knows(const struct trbe_latency_totals *totals, enum trbe_cost cost)
{
	bool known[COSTS] = { totals->has_time, totals->has_cycles, true };

	return known[cost];
}

static void write_verdict(FILE *out, struct trbe_latency *latency)
{
	const struct trbe_latency_totals *totals = trbe_latency_totals(latency);
	g_autofree char *name = trbe_printable(latency_functions(latency));

	html(out, "<p id=verdict class=%s><b>%s call%s of <code>%s</code>.</b>",
	     totals->cut || totals->gaps ? "incomplete" : "complete", figure(totals->calls),
	     totals->calls == 1 ? "" : "s", name);
	if (totals->cut)
		html(out,
		     " Not measured: %s more, cut by a gap, the selection or an end of the trace.",
		     figure(totals->cut));
	if (totals->gaps)
		html(out, " The trace has gaps (%s), which may hide whole calls.",
		     figure(totals->gaps));
	if (!totals->has_time || !totals->has_cycles)
		html(out, " For %s, record with <code>trbe record --cycles</code>.",
		     totals->has_time ? "cycles" : "time and cycles");
	fputs("</p>\n", out);
}

static void write_bounds(FILE *out, const struct trbe_estimate *estimate)
{
	html(out, "<span class=quiet>%s to %s</span>", figure(estimate->at_least),
	     figure(estimate->at_most));
}

static void write_percentiles(FILE *out, struct trbe_latency *latency)
{
	static const double percents[] = { 0, 50, 90, 99, 99.9, 100 };

	fputs("<section><h2>Percentiles</h2><table id=percentiles>\n<tr><th><th class=n>min"
	      "<th class=n>median<th class=n>p90<th class=n>p99<th class=n>p99.9<th class=n>max",
	      out);
	for (int cost = 0; cost < COSTS; cost++) {
		if (!knows(trbe_latency_totals(latency), cost))
			continue;
		html(out, "\n<tr><td>%s", cost_names[cost]);
		for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
			struct trbe_estimate point =
				trbe_latency_percentile(latency, cost, percents[i]);

			html(out, "<td class=n>%s<br>", figure(point.value));
			if (cost == TRBE_COST_TIME)
				write_bounds(out, &point);
		}
	}
	fputs("\n</table></section>\n", out);
}

/* The bars grow with the logarithm, so that one call among a million can be seen. */
static void write_histogram(FILE *out, struct trbe_latency *latency, enum trbe_cost cost)
{
	unsigned int all = g_bit_storage(trbe_latency_totals(latency)->calls);
	const struct trbe_bucket *bucket;

	html(out,
	     "<section><h2>%s</h2><table class=histogram>\n"
	     "<tr><th class=n>From<th class=n>Below<th>Calls, on a log scale\n",
	     cost_names[cost]);
	for (size_t i = 0; (bucket = trbe_latency_bucket(latency, cost, i)); i++)
		html(out,
		     "<tr><td class=n>%s<td class=n>%s<td class=share style='--share:%u%%'>%s\n",
		     figure(bucket->from), figure(bucket->until),
		     bucket->calls ? 100 * g_bit_storage(bucket->calls) / all : 0,
		     bucket->calls ? figure(bucket->calls) : "");
	fputs("</table></section>\n", out);
}

static void write_place(FILE *out, const struct trbe_extra *extra)
{
	g_autofree char *path = g_strjoinv(" > ", (char **)extra->stack);
	g_autofree char *text = trbe_printable(*path ? path : extra->name ?: "anywhere");

	html(out, "<code>%s</code>", text);
}

static void write_extras(FILE *out, const struct trbe_call *call, bool functions)
{
	unsigned int rows = 0;

	for (const struct trbe_extra *const *next = call->extras; *next; next++) {
		const struct trbe_extra *extra = *next;

		if ((extra->kind == TRBE_DELAY_WORK) != functions || rows++ >= MAX_EXTRAS)
			continue;
		html(out, "<tr><td class=kind>%s<td>", trbe_delay_name(extra->kind));
		write_place(out, extra);
		html(out, "<td class=n>%s<td class=n>%s<td class=share style='--share:%d%%'>%s\n",
		     figure(extra->count), functions ? figure(extra->instructions) : "",
		     (int)(100.0 * extra->nanoseconds / MAX(call->nanoseconds.value, 1)),
		     extra->nanoseconds ? figure(extra->nanoseconds) : "");
	}
	if (rows > MAX_EXTRAS)
		html(out, "<tr><td><td class=quiet colspan=4>and %u more\n", rows - MAX_EXTRAS);
}

static void write_call(FILE *out, const struct trbe_latency_totals *totals,
		       const struct trbe_call *call, const char *command)
{
	bool works = call->cause == TRBE_DELAY_WORK;

	html(out, "<section class=call><h2>Call %" PRIu64 "</h2>", call->index);
	if (call->cause)
		html(out, " <b class='bad cause'>%s</b>", trbe_delay_name(call->cause));
	if (call->culprit && call->culprit->name) {
		fputs(" in ", out);
		write_place(out, call->culprit);
	}
	html(out, "<p>%s instructions", figure(call->instructions));
	if (totals->has_cycles)
		html(out, ", %s cycles", figure(call->cycles));
	if (totals->has_time) {
		html(out, ", %s ns (", figure(call->nanoseconds.value));
		write_bounds(out, &call->nanoseconds);
		html(out, "), from %" PRIu64 ".%06" PRIu64 " s", call->start.value / 1000000000,
		     call->start.value / 1000 % 1000000);
	}
	if (call->tid != TRBE_NO_ID)
		html(out, ", in thread %d", call->tid);
	if (call->waiting || call->preempted)
		html(out, ". It waited for %s ns, and was preempted for %s ns",
		     figure(call->waiting), figure(call->preempted));
	fputs(".</p><table>\n<tr><th>Beyond a typical call<th>Where<th class=n>Times"
	      "<th class=n>Instructions<th>Time, in ns\n",
	      out);
	write_extras(out, call, works);
	write_extras(out, call, !works);
	fputs("</table>", out);
	if (command)
		html(out, "<p class=command><code>%s %" PRIu64 "</code></p>", command, call->index);
	fputs("</section>\n", out);
}

int trbe_write_latency_html(struct trbe_latency *latency, const char *command, const char *path,
			    struct trbe_error *err)
{
	const struct trbe_latency_totals *totals = trbe_latency_totals(latency);
	g_autofree char *printable = command ? trbe_printable(command) : NULL;
	struct trbe_capture *capture = latency_capture(latency);
	g_autoptr(output_file_t) file = NULL;
	int ret = picture_open(capture, path, &file, err);
	const struct trbe_call *call;

	if (!file)
		return ret;
	html_begin(file->stream, "latency", capture->recording->name);
	write_verdict(file->stream, latency);
	if (totals->calls)
		write_percentiles(file->stream, latency);
	fputs("<div id=histograms>", file->stream);
	for (int cost = 0; totals->calls && cost < COSTS; cost++)
		if (knows(totals, cost))
			write_histogram(file->stream, latency, cost);
	fputs("</div>\n", file->stream);
	for (size_t i = 0; (call = trbe_latency_slowest(latency, i)); i++)
		write_call(file->stream, totals, call, printable);
	return output_file_commit(file, err);
}
