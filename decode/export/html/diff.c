// SPDX-License-Identifier: GPL-2.0
/* A comparison as a page. What ran only before shows only in that side's graph, so both are drawn. */
#include "decode/analysis/diff/diff.h"

#include "decode/analysis/counts/counter.h"
#include "decode/export/html/html.h"
#include "decode/export/picture.h"

static void write_change(FILE *out, u64 before, u64 after)
{
	html(out, "<td class=n>%s<td class=n>%s<td class='n %s'>%s%s", figure(before),
	     figure(after), after > before ? "bad" : "good", after > before ? "+" : "-",
	     figure(distance(before, after)));
	if (before && after)
		html(out, "<td class=n>%+.1f%%\n",
		     100.0 * ((double)after - (double)before) / (double)before);
	else
		html(out, "<td class=n>%s\n", after ? "new" : "gone");
}

static void write_changes(FILE *out, const struct trbe_diff *diff)
{
	const struct trbe_change *change;

	fputs("<section><h2>Largest changes</h2><table id=functions>\n"
	      "<tr><th>Function<th>Binary<th class=n>Before<th class=n>After<th class=n>Change<th>\n",
	      out);
	for (size_t i = 0; i < TABLE_ROWS && (change = trbe_diff_function(diff, i)) &&
			   change->instructions[BEFORE] != change->instructions[AFTER];
	     i++) {
		g_autofree char *name = change->address != TRBE_NO_ADDRESS ?
						g_strdup_printf("0x%" PRIx64, change->address) :
						trbe_printable(change->short_name ?: "[no symbol]");
		g_autofree char *path = trbe_printable(change->image->name);
		g_autofree char *binary = g_path_get_basename(path);

		html(out, "<tr><td class=name>%s<td class=quiet title='%s'>%s", name, path, binary);
		write_change(out, change->instructions[BEFORE], change->instructions[AFTER]);
	}
	fputs("</table></section>\n", out);
}

static void write_totals(FILE *out, const struct trbe_totals *before,
			 const struct trbe_totals *after)
{
	bool whole = !before->gaps && !after->gaps;

	html(out, "<p id=verdict class=%s><b>%+.3f%% instructions.</b> ",
	     whole ? "complete" : "incomplete",
	     100.0 * ((double)after->instructions - (double)before->instructions) /
		     (double)before->instructions);
	if (whole)
		fputs("Both traces are complete.", out);
	else
		html(out, "What ran in the gaps is not counted: %s before, and %s after.",
		     figure(before->gaps), figure(after->gaps));
	fputs("</p>\n<div id=totals>", out);
	html_tile(out, before->instructions, "instructions before");
	html_tile(out, after->instructions, "instructions after");
	html_tile(out, before->taken_branches, "taken branches before");
	html_tile(out, after->taken_branches, "taken branches after");
	fputs("</div>\n", out);
}

static void write_graphs(FILE *out, const struct trbe_diff *diff)
{
	struct context_tree *trees[NR_SIDES];

	for (int side = 0; side < NR_SIDES; side++) {
		struct trbe_events_opts opts = { .size = sizeof(opts),
						 .flags = counter_flags(diff->counts[side]) };

		trees[side] = context_tree_new(trbe_counts_capture(diff->counts[side]), &opts, NULL,
					       NULL, NULL);
	}
	for (int side = NR_SIDES; side--;)
		html_flame_against(out, context_tree_root(trees[side]),
				   context_tree_root(trees[!side]), side == AFTER);
	for (int side = 0; side < NR_SIDES; side++)
		context_tree_free(trees[side]);
}

int trbe_write_diff_html(const struct trbe_diff *diff, const char *path, struct trbe_error *err)
{
	const struct trbe_totals *totals[] = { trbe_counts_totals(diff->counts[BEFORE]),
					       trbe_counts_totals(diff->counts[AFTER]) };
	struct trbe_capture *before = trbe_counts_capture(diff->counts[BEFORE]),
			    *after = trbe_counts_capture(diff->counts[AFTER]);
	g_autofree char *title =
		g_strdup_printf("%s and %s", before->recording->name, after->recording->name);
	g_autoptr(output_file_t) file = NULL;
	int ret = output_file_spares(path, before->recording->name, err);

	for (int side = 0; !ret && side < NR_SIDES; side++)
		ret = check_has_trace(diff->counts[side], "a flame graph", err);
	if (!ret)
		ret = picture_open(after, path, &file, err);
	if (ret)
		return ret;
	if (!totals[BEFORE]->instructions || !totals[AFTER]->instructions)
		return picture_commit(totals[BEFORE]->instructions ? after : before, file, true,
				      err);
	html_begin(file->stream, "diff", title);
	write_totals(file->stream, totals[BEFORE], totals[AFTER]);
	write_changes(file->stream, diff);
	write_graphs(file->stream, diff);
	html_end(file->stream);
	return output_file_commit(file, err);
}
