// SPDX-License-Identifier: GPL-2.0
/* The report as a page. */
#include "decode/export/html/html.h"

#include "decode/analysis/brbe/correlate.h"
#include "decode/export/picture.h"

static void write_ending(FILE *out, struct trbe_capture *capture)
{
	const struct trbe_stop *stop = trbe_final_stop(capture);
	g_autofree char *text = NULL;

	if (!stop || stop->kind == TRBE_STOP_EXIT || stop->kind == TRBE_STOP_SNAPSHOT)
		return;
	text = trbe_stop_text(stop, trbe_thread_name(capture, stop->tid));
	*text = g_ascii_toupper(*text);
	html(out, "<p id=ending class=incomplete><b>%s.</b></p>\n", text);
}

static void write_verdict(FILE *out, const struct trbe_totals *totals)
{
	if (totals->gaps)
		html(out,
		     "<p id=verdict class=incomplete><b>The trace is incomplete:</b> %s gap%s. All that is counted here is exact; <a href=#losses>see what was lost, and why</a>.",
		     figure(totals->gaps), totals->gaps == 1 ? "" : "s");
	else if (totals->instructions)
		fputs("<p id=verdict class=complete><b>The trace is complete:</b> nothing was lost.",
		      out);
	else
		fputs("<p id=verdict class=incomplete><b>The trace is empty.</b>", out);
	if (totals->overwritten_bytes)
		html(out, " Snapshot mode overwrote %s bytes of earlier history.",
		     figure(totals->overwritten_bytes));

	fputs("</p>\n<div id=totals>", out);
	html_tile(out, totals->instructions, "instructions");
	if (totals->cycles)
		html(out, "<div><b>%s</b>cycles; %.2f instructions in each</div>",
		     figure(totals->cycles), (double)totals->instructions / (double)totals->cycles);
	html_tile(out, totals->taken_branches, "taken branches");
	html_tile(out, totals->exceptions, "exceptions");
	html_tile(out, totals->trace_bytes, "bytes of trace");
	fputs("</div>\n", out);
}

/* The verdict and the charts. One pass over the trace serves both, if nothing is counted yet. */
static void write_overview(FILE *out, struct trbe_counts *counts, struct views *views)
{
	struct trbe_capture *capture = trbe_counts_capture(counts);
	struct trbe_events_opts opts = { .size = sizeof(opts), .flags = counter_flags(counts) };
	struct context_tree *tree;
	struct strips strips;

	strips_init(&strips, has_timestamps(capture->recording));
	tree = context_tree_new(capture, &opts, &strips, counter_delegate(counts), NULL);
	trbe_counts_update(counts);
	write_verdict(out, trbe_counts_totals(counts));
	if (g_tree_nnodes(strips.by_cpu))
		html_strips(out, &strips);
	views_init(views, counts, context_tree_root(tree));
	if (context_tree_root(tree)->total)
		html_flame(out, context_tree_root(tree), views, trbe_counts_totals(counts)->cycles);
	strips_clear(&strips);
	context_tree_free(tree);
}

static void write_share(FILE *out, u64 part, u64 whole)
{
	html(out, "<td class=share style='--share:%d%%'>%.2f%%", (int)(100.0 * part / whole),
	     100.0 * part / whole);
}

static void write_functions(FILE *out, struct trbe_counts *counts, const struct views *views)
{
	const struct trbe_function *function;

	if (!trbe_counts_function(counts, 0))
		return;
	fprintf(out,
		"<section><h2>Hot functions</h2><table id=functions>\n"
		"<tr><th>Function<th>Binary<th class=n>Entries<th class=n>Instructions<th>Share%s\n",
		trbe_counts_totals(counts)->cycles ? "<th class=n>Cycles<th class=n>IPC" : "");
	for (size_t i = 0; i < TABLE_ROWS && (function = trbe_counts_function(counts, i)); i++) {
		g_autofree char *name = trbe_printable(
			function->symbol ? function->symbol->short_name : "[no symbol]");
		g_autofree char *whole =
			trbe_printable(function->symbol ? function->symbol->name : "");
		unsigned int view = view_of_function(views, function->symbol);
		g_autofree char *path = trbe_printable(trbe_image_name(function->image));
		g_autofree char *binary = g_path_get_basename(path);

		html(out, "<tr><td class=name title='%s'>", whole);
		if (view)
			html(out, "<a href=#code%u>%s</a>", view, name);
		else
			html(out, "%s", name);
		html(out, "<td class=quiet title='%s'>%s<td class=n>%s<td class=n>%s", path, binary,
		     !function->symbol	       ? "" :
		     function->symbol->inlined ? "inlined" :
						 figure(function->entries),
		     figure(function->instructions));
		write_share(out, function->instructions, trbe_counts_totals(counts)->instructions);
		if (function->cycles)
			html(out, "<td class=n>%s<td class=n>%.2f", figure(function->cycles),
			     (double)function->instructions / (double)function->cycles);
		fputc('\n', out);
	}
	fputs("</table></section>\n", out);
}

static void write_branch(FILE *out, const struct trbe_branch_cost *cost)
{
	const struct trbe_location *from = &cost->branch.from;
	const struct trbe_symbol *symbol = trbe_symbol_at(from);
	const struct trbe_source *source = trbe_source_at(from);
	g_autofree char *name = trbe_printable(symbol ? symbol->short_name : "");
	g_autofree char *binary = trbe_printable(trbe_image_name(from->image));
	g_autofree char *path = trbe_printable(source ? source->file : "");
	g_autofree char *file = g_path_get_basename(path);

	html(out, "<tr><td class=name title='%s'>%s%s0x%" PRIx64 "<td class=quiet title='%s'>",
	     binary, name, symbol ? "+" : "", from->image_address - (symbol ? symbol->start : 0),
	     path);
	if (source)
		html(out, "%s:%u", file, source->line);
	html(out, "<td class=quiet>%s<td class=n>%s<td class=n>%s<td class=n>%s",
	     trbe_branch_name(cost->branch.kind), figure(trbe_estimated_mispredicts(cost)),
	     figure(cost->taken), figure(cost->sampled));
	write_share(out, cost->mispredicted, cost->sampled);
	fputc('\n', out);
}

static void write_branches(FILE *out, struct trbe_counts *counts)
{
	struct trbe_correlation *correlation = correlate_counts(counts);
	const struct trbe_branch_cost *cost;
	size_t i;

	if (!correlation)
		return;
	fputs("<section><h2>Mispredicted branches</h2><p class=quiet>An estimate: each taken branch's exact count, times its rate in BRBE's samples.</p><table id=branches>\n"
	      "<tr><th>Branch<th>Source<th>Kind<th class=n>Mispredicts<th class=n>Taken<th class=n>Sampled<th>Missed\n",
	      out);
	for (i = 0; i < TABLE_ROWS && (cost = trbe_correlation_branch(correlation, i)) &&
		    trbe_estimated_mispredicts(cost);
	     i++)
		write_branch(out, cost);
	if (!i)
		fputs("<tr><td class=quiet colspan=7>No sample has a traced branch as mispredicted.\n",
		      out);
	fputs("</table></section>\n", out);
	trbe_correlation_free(correlation);
}

static void write_loss(FILE *out, const struct trbe_loss *loss)
{
	g_autofree char *binary = loss->image ? trbe_printable(trbe_image_name(loss->image)) : NULL;
	g_autofree char *detail = loss->detail ? trbe_printable(loss->detail) : NULL;

	fputs("<li>", out);
	if (loss->cpu != TRBE_NO_ID)
		html(out, "CPU %d: ", loss->cpu);
	html(out, "%s gap%s", figure(loss->gaps), loss->gaps == 1 ? "" : "s");
	if (loss->bytes)
		html(out, ", %s bytes skipped", figure(loss->bytes));
	if (binary)
		html(out, ", in <code>%s</code>", binary);
	if (detail)
		html(out, " (%s)", detail);
}

static void write_losses(FILE *out, struct trbe_counts *counts)
{
	const struct trbe_loss *loss;

	if (!trbe_counts_loss(counts, 0))
		return;
	fputs("<section id=losses><h2>What was lost</h2>\n", out);
	for (size_t i = 0; (loss = trbe_counts_loss(counts, i));) {
		enum trbe_cause cause = loss->cause;

		html(out, "<div class=loss><h3>%s</h3><p>%s</p><ul>", trbe_cause_name(cause),
		     trbe_cause_meaning(cause));
		for (; (loss = trbe_counts_loss(counts, i)) && loss->cause == cause; i++)
			write_loss(out, loss);
		html(out, "</ul><p><b>Remedy:</b> %s</p></div>\n", trbe_cause_remedy(cause));
	}
	fputs("</section>\n", out);
}

int trbe_write_html(struct trbe_counts *counts, const char *path, struct trbe_error *err)
{
	struct trbe_capture *capture = trbe_counts_capture(counts);
	g_autoptr(output_file_t) file = NULL;
	int ret = picture_open(capture, path, &file, err);
	struct views views;

	if (!file)
		return ret;
	html_begin(file->stream, "report", capture->recording->name);
	write_ending(file->stream, capture);
	write_overview(file->stream, counts, &views);
	html_views(file->stream, &views);
	write_functions(file->stream, counts, &views);
	views_clear(&views);
	write_branches(file->stream, counts);
	write_losses(file->stream, counts);
	html_end(file->stream);
	return output_file_commit(file, err);
}
