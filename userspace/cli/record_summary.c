// SPDX-License-Identifier: GPL-2.0
/* The lines that trbe record ends with. */
#include "listing.h"
#include "record.h"

static void add_count(GString *list, uint64_t count, const char *noun)
{
	if (count)
		g_string_append_printf(list, "%s%s %s%s", list->len ? ", " : "", grouped(count),
				       noun, count == 1 ? "" : "s");
}

static void add_timing(GString *line, const char *function,
		       const struct trbe_record_summary *summary)
{
	g_string_append_printf(line, "%s of %s timed calls of %s %s slow",
			       grouped(summary->slow_calls), grouped(summary->timed_calls),
			       function, summary->slow_calls == 1 ? "was" : "were");
	if (summary->timed_calls)
		g_string_append_printf(line, ", the longest took %s",
				       duration(summary->longest_ns));
	if (summary->untimed_calls)
		g_string_append_printf(line, ", and %s more could not be timed",
				       grouped(summary->untimed_calls));
	g_string_append(line, ": ");
}

static void add_captured(GString *line, const struct request *request,
			 const struct trbe_record_summary *summary)
{
	g_autofree char *size = g_format_size_full(summary->trace_bytes, G_FORMAT_SIZE_IEC_UNITS);
	g_autoptr(GString) snapshots = g_string_new(NULL);
	const struct trbe_record_opts *opts = &request->opts;

	if (summary->ending == TRBE_ENDING_CALLED)
		g_string_append_printf(line, "%s was called: ", opts->snapshot_at);
	else if (summary->ending == TRBE_ENDING_CRASHED)
		g_string_append(line, "the program crashed: ");
	else if (opts->snapshot_at)
		g_string_append_printf(line, "%s was not called: ", opts->snapshot_at);
	else if (opts->slow_function)
		add_timing(line, opts->slow_function, summary);

	/* GLib puts a no-break space before the unit. */
	g_string_append_printf(line, "%s of trace", size);
	g_string_replace(line, "\u00a0", " ", 0);
	add_count(snapshots, summary->snapshots, "snapshot");
	if (snapshots->len)
		g_string_append_printf(line, " from %s", snapshots->str);
	if (opts->output)
		g_string_append_printf(line, " in %s",
				       g_str_equal(opts->output, "-") ? "the pipe" : opts->output);
}

/* Decoding finds losses that the kernel knows nothing of. */
static void add_verdict(GString *line, struct trbe_counts *counts)
{
	const struct trbe_loss *loss;
	const char *named = NULL;

	if (!trbe_counts_totals(counts)->gaps) {
		g_string_append(line, "; the trace is complete");
		return;
	}
	g_string_append(line, "; the trace is not complete");
	for (size_t i = 0; (loss = trbe_counts_loss(counts, i)); i++) {
		if (trbe_cause_name(loss->cause) != named)
			g_string_append_printf(line, "%s%s", named ? ", " : " (",
					       trbe_cause_name(loss->cause));
		named = trbe_cause_name(loss->cause);
	}
	g_string_append_c(line, ')');
}

char *record_final_stop(const struct request *request, const struct trbe_record_summary *summary)
{
	const struct trbe_stop *stop = summary->final_stop;
	g_autofree char *text = NULL;
	bool missed;

	if (!stop || !is_news(stop))
		return NULL;
	text = trbe_stop_text(stop, summary->final_thread);
	missed = stop->kind == TRBE_STOP_CRASH && !summary->final_callers && !request->opts.cpus &&
		 request->opts.callers && !request->opts.ptrace && !request->opts.snapshot_at;
	return g_strdup_printf(
		"trbe: %s\n%s", text,
		missed ?
			"trbe: the callers from before the trace were not kept; that takes root and tracefs, or --ptrace\n" :
			"");
}

void record_summarize(const struct request *request, const struct trbe_record_summary *summary,
		      struct trbe_counts *counts)
{
	g_autoptr(GString) line = g_string_new(NULL), lost = g_string_new(NULL);
	g_autofree char *text = NULL;

	add_captured(line, request, summary);
	add_count(lost, summary->wraps, "wrap");
	add_count(lost, summary->ring_full, "full ring");
	add_count(lost, summary->faults, "fault");
	add_count(lost, summary->lost_records, "dropped record");
	add_count(lost, summary->untraced, "untraced period");
	add_count(lost, summary->protected_programs, "setuid or unreadable program");
	add_count(lost, summary->outlived, "still running child thread");

	if (lost->len)
		g_string_append_printf(line, "; some was lost at %s", lost->str);
	if (!summary->trace_bytes && !lost->len)
		g_string_append(line, "; nothing that was to be traced ran");
	else if (counts)
		add_verdict(line, counts);
	else if (!lost->len)
		g_string_append(line, "; no loss was seen while recording");

	text = trbe_printable(line->str);
	fflush(stdout);
	fprintf(stderr, "trbe: %s\n", text);
}
