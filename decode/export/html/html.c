// SPDX-License-Identifier: GPL-2.0
/* The report as one page that needs no other file, and fetches nothing. */
#include "decode/export/html/html.h"

#include "decode/analysis/brbe/correlate.h"
#include "decode/export/picture.h"

#define MAX_ROWS 25

/* decode/export.mk rebuilds this file when one of them changes. */
#define EMBED(name, file)                                                                    \
	extern const char(name)[] __attribute__((visibility("hidden")));                     \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"decode/export/html/" file "\"\n" \
		".byte 0\n.popsection")

EMBED(page_style, "page.css");
EMBED(page_script, "page.js");

void html(FILE *out, const char *format, ...)
{
	g_autofree char *markup = NULL;
	va_list args;

	va_start(args, format);
	markup = g_markup_vprintf_escaped(format, args);
	va_end(args);
	fputs(markup, out);
}

const char *format_figure(char *text, u64 number)
{
	char *next = text + 31;

	*next = '\0';
	for (int digits = 0; number || !digits; digits++, number /= 10) {
		if (digits && digits % 3 == 0)
			*--next = ',';
		*--next = (char)('0' + number % 10);
	}
	return next;
}

static void write_head(FILE *out, const char *input)
{
	g_autofree char *name = trbe_printable(input);
	g_autofree char *hash = NULL;
	GChecksum *sum = g_checksum_new(G_CHECKSUM_SHA256);
	u8 digest[32];
	gsize size = sizeof(digest);

	/* The browser will run this one script and no other, whatever a name holds. */
	g_checksum_update(sum, (const u8 *)page_script, -1);
	g_checksum_get_digest(sum, digest, &size);
	g_checksum_free(sum);
	hash = g_base64_encode(digest, size);

	html(out,
	     "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
	     "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
	     "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
	     "<title>%s: trbe report</title>\n",
	     hash, name);
	fprintf(out, "<style>%s</style>\n", page_style);
	html(out, "<h1><span>trbe</span> %s</h1>\n", name);
}

static void write_tile(FILE *out, u64 number, const char *what)
{
	html(out, "<div><b>%s</b>%s</div>", figure(number), what);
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
	write_tile(out, totals->instructions, "instructions");
	write_tile(out, totals->taken_branches, "taken branches");
	write_tile(out, totals->exceptions, "exceptions");
	write_tile(out, totals->trace_bytes, "bytes of trace");
	fputs("</div>\n", out);
}

/* The verdict and the charts. One pass over the trace serves both, if nothing is counted yet. */
static void write_overview(FILE *out, struct trbe_counts *counts)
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
	if (context_tree_root(tree)->total)
		html_flame(out, context_tree_root(tree));
	strips_clear(&strips);
	context_tree_free(tree);
}

static void write_share(FILE *out, u64 part, u64 whole)
{
	html(out, "<td class=share style='--share:%d%%'>%.2f%%", (int)(100.0 * part / whole),
	     100.0 * part / whole);
}

static void write_functions(FILE *out, struct trbe_counts *counts)
{
	const struct trbe_function *function;

	if (!trbe_counts_function(counts, 0))
		return;
	fputs("<section><h2>Hot functions</h2><table id=functions>\n"
	      "<tr><th>Function<th>Binary<th class=n>Entries<th class=n>Instructions<th>Share\n",
	      out);
	for (size_t i = 0; i < MAX_ROWS && (function = trbe_counts_function(counts, i)); i++) {
		g_autofree char *name =
			trbe_printable(function->symbol ? function->symbol->name : "[no symbol]");
		g_autofree char *path = trbe_printable(trbe_image_name(function->image));
		g_autofree char *binary = g_path_get_basename(path);

		html(out,
		     "<tr><td class=name>%s<td class=quiet title='%s'>%s<td class=n>%s<td class=n>%s",
		     name, path, binary, function->symbol ? figure(function->entries) : "",
		     figure(function->instructions));
		write_share(out, function->instructions, trbe_counts_totals(counts)->instructions);
		fputc('\n', out);
	}
	fputs("</table></section>\n", out);
}

static void write_branch(FILE *out, const struct trbe_branch_cost *cost)
{
	const struct trbe_location *from = &cost->branch.from;
	const struct trbe_symbol *symbol = trbe_symbol_at(from);
	const struct trbe_source *source = trbe_source_at(from);
	g_autofree char *name = trbe_printable(symbol ? symbol->name : "");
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
	for (i = 0; i < MAX_ROWS && (cost = trbe_correlation_branch(correlation, i)) &&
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

	if (!file)
		return ret;
	write_head(file->stream, capture->recording->name);
	write_overview(file->stream, counts);
	write_functions(file->stream, counts);
	write_branches(file->stream, counts);
	write_losses(file->stream, counts);
	fprintf(file->stream, "<script>%s</script>\n", page_script);
	return output_file_commit(file, err);
}
