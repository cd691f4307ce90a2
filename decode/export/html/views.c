// SPDX-License-Identifier: GPL-2.0
/* A function's source and instructions side by side, as trbe annotate has them. */
#include "decode/export/html/html.h"

/* These bound the size of the page, and the time that it takes. The first is in bytes. */
#define MAX_CODE_SIZE (160 * 1024)
#define MAX_VIEWS     150
#define MAX_TARGETS   5

/* A longer stretch of instructions that never ran is one row. */
#define MAX_IDLE_ROWS 3

static void note_drawn(GHashTable *shown, const struct context_node *node, u64 narrowest)
{
	g_hash_table_add(shown, (void *)node->symbol);
	for (const struct context_node *child = node->child; child; child = child->sibling)
		if (child->total >= narrowest)
			note_drawn(shown, child, narrowest);
}

/* An inlined function's code is seen in the function that holds it. */
static void note_inlined(struct views *views, const struct trbe_annotated *function)
{
	for (const struct trbe_instruction *const *each = function->instructions; *each; each++)
		for (const struct trbe_inline *copy = (*each)->copy; copy && (*each)->count;
		     copy = copy->outer)
			if (!view_of_function(views, copy->function))
				g_hash_table_insert(views->numbers, (void *)copy->function,
						    GUINT_TO_POINTER(views->functions->len));
}

void views_init(struct views *views, struct trbe_counts *counts, const struct context_node *root)
{
	g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
	const struct trbe_function *function;
	u64 size = 0;

	annotator_init(&views->annotator, counts);
	views->functions = g_ptr_array_new();
	views->numbers = g_hash_table_new(NULL, NULL);
	note_drawn(shown, root, root->total / NARROWEST);
	for (size_t i = 0;
	     (function = trbe_counts_function(counts, i)) && views->functions->len < MAX_VIEWS;
	     i++) {
		const struct trbe_symbol *symbol = function->symbol;
		const struct trbe_annotated *annotated;

		if (!symbol || symbol->inlined ||
		    (i >= TABLE_ROWS && (!g_hash_table_contains(shown, symbol) ||
					 size + symbol->end - symbol->start > MAX_CODE_SIZE)))
			continue;
		size += symbol->end - symbol->start;
		annotated = annotate_function(&views->annotator, function->image, symbol, NULL);
		g_ptr_array_add(views->functions, (void *)annotated);
		g_hash_table_insert(views->numbers, (void *)symbol,
				    GUINT_TO_POINTER(views->functions->len));
		note_inlined(views, annotated);
	}
}

void views_clear(struct views *views)
{
	g_hash_table_unref(views->numbers);
	g_ptr_array_unref(views->functions);
	annotator_clear(&views->annotator);
}

unsigned int view_of_function(const struct views *views, const struct trbe_symbol *symbol)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(views->numbers, symbol));
}

/* A row's line is what ties the two tables together. */
static void start_row(FILE *out, const char *file, unsigned int line, u64 count, u64 hottest)
{
	fprintf(out, "<tr data-line=%x.%u%s><td class='n heat' style=--share:%d%%>%s",
		file ? g_str_hash(file) : 0, line, count ? "" : " class=quiet",
		(int)(100.0 * (double)count / (double)hottest), figure(count));
}

static void write_lines(FILE *out, const struct trbe_line *const *lines)
{
	u64 hottest = 1;

	if (!*lines)
		return;
	for (size_t i = 0; lines[i]; i++)
		hottest = MAX(hottest, lines[i]->count);
	fputs("<div class=scroll><table class=source>\n", out);
	for (const struct trbe_line *line, *last = NULL; (line = *lines++); last = line) {
		g_autofree char *text = trbe_source_printable(line->text ?: "");

		if (!last || !g_str_equal(last->file, line->file)) {
			g_autofree char *file = trbe_printable(line->file);

			html(out, "<tr><th colspan=3>%s%s\n", file,
			     line->text ? "" : " (not found; give its folder with --source)");
		}
		if (line->has_code)
			start_row(out, line->file, line->line, line->count, hottest);
		else
			fputs("<tr><td>", out);
		html(out, "<td class='n quiet'>%u<td>%s\n", line->line, text);
	}
	fputs("</table></div>\n", out);
}

static void write_targets(FILE *out, const struct views *views,
			  const struct trbe_instruction *instruction)
{
	for (size_t i = 0; i < MIN(instruction->nr_targets, MAX_TARGETS); i++) {
		const struct trbe_target *target = &instruction->targets[i];
		const struct trbe_symbol *symbol = trbe_symbol_at(&target->location);
		g_autofree char *name = trbe_printable(symbol ? symbol->short_name : "elsewhere");
		unsigned int view = view_of_function(views, symbol);

		if (instruction->kind != TRBE_BRANCH_CALL)
			fprintf(out, "%s%s to ", i ? "<br>" : "", figure(target->count));
		if (symbol && symbol == trbe_symbol_at(&instruction->location) &&
		    symbol->start != target->location.address)
			html(out, "%" PRIx64, target->location.address);
		else if (view)
			html(out, "<a href=#code%u>%s</a>", view, name);
		else
			html(out, "%s", name);
	}
	if (instruction->nr_targets > MAX_TARGETS)
		html(out, "<br>and %zu more", instruction->nr_targets - MAX_TARGETS);
}

/* A page has tens of thousands of these, so text that needs no escaping is not copied for that. */
static void write_instruction(FILE *out, const struct views *views,
			      const struct trbe_instruction *instruction, u64 hottest)
{
	const struct trbe_source *source = instruction->source;
	enum trbe_branch_kind kind = instruction->kind;

	if (instruction->loop_entries)
		html(out,
		     "<tr class=loop><td><td><td colspan=2>loop: %.1f trips on average, entered %s time%s\n",
		     (double)instruction->loop_trips / (double)instruction->loop_entries,
		     figure(instruction->loop_entries), instruction->loop_entries == 1 ? "" : "s");
	start_row(out, source ? source->file : NULL, source ? source->line : 0, instruction->count,
		  hottest);
	fprintf(out, "<td class='n quiet'>%" PRIx64 "<td>", instruction->location.address);
	if (strpbrk(instruction->text, "<>&"))
		html(out, "%s", instruction->text);
	else
		fputs(instruction->text, out);
	fputs("<td class=note>", out);
	if (kind == TRBE_BRANCH_CONDITIONAL && instruction->count)
		fprintf(out, "taken %s (%d%%)", figure(instruction->taken),
			(int)(100.0 * (double)instruction->taken / (double)instruction->count +
			      0.5));
	else if (kind >= TRBE_BRANCH_CALL && kind < TRBE_BRANCH_RETURN)
		write_targets(out, views, instruction);
	if (instruction->mispredicts)
		html(out, " <span class=bad>about %s mispredicted</span>",
		     figure(instruction->mispredicts));
	fputc('\n', out);
}

static void write_instructions(FILE *out, const struct views *views,
			       const struct trbe_instruction *const *all)
{
	u64 hottest = 1;

	for (size_t i = 0; all[i]; i++)
		hottest = MAX(hottest, all[i]->count);
	fputs("<div class=scroll><table class=instructions>\n", out);
	while (*all) {
		size_t idle = 0;

		while (all[idle] && !all[idle]->count)
			idle++;
		if (idle > MAX_IDLE_ROWS)
			html(out,
			     "<tr class=quiet><td class=n>0<td class=n>%" PRIx64
			     "<td colspan=2>%s instructions that never ran\n",
			     (*all)->location.address, figure(idle));
		else
			write_instruction(out, views, *all, hottest);
		all += idle > MAX_IDLE_ROWS ? idle : 1;
	}
	fputs("</table></div>\n", out);
}

void html_views(FILE *out, const struct views *views)
{
	for (guint i = 0; i < views->functions->len; i++) {
		const struct trbe_annotated *function = views->functions->pdata[i];
		g_autofree char *name = trbe_printable(function->symbol->name);
		g_autofree char *binary = trbe_printable(function->image->name);

		html(out,
		     "<section class=code id=code%u><h2 class=name>%s</h2><p class=quiet>%s: %s entries, %s instructions",
		     i + 1, name, binary, figure(function->entries), figure(function->total));
		if (function->cycles)
			html(out, ", %s cycles (%.2f instructions in each)",
			     figure(function->cycles),
			     (double)function->total / (double)function->cycles);
		fputs("</p><div>\n", out);
		write_lines(out, function->lines);
		write_instructions(out, views, function->instructions);
		fputs("</div></section>\n", out);
	}
}
