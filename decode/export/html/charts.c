// SPDX-License-Identifier: GPL-2.0
/* The pages' charts. Coordinates are integers, so that no locale can change them. */
#include "decode/base/function_name.h"
#include "decode/export/html/html.h"

#define STRIP_HEIGHT 100
#define TICKS	     4

/* A flame graph leaves out what is deeper than this. */
#define MAX_ROWS 200
#define HUES	 6

struct strip_chart {
	FILE *out;
	unsigned int bins;
	u64 fullest;
};

static gboolean find_fullest(void *key G_GNUC_UNUSED, void *value, void *context)
{
	struct strip_chart *chart = context;
	const struct strip *strip = value;

	for (unsigned int i = 0; i < chart->bins; i++)
		chart->fullest = MAX(chart->fullest, strip->bins[i].instructions);
	return FALSE;
}

static void draw_holes(const struct strip_chart *chart, const struct bin *bins)
{
	for (unsigned int i = 0, end; i < chart->bins; i = end) {
		for (end = i + 1; end < chart->bins; end++)
			if (bins[end].hole != bins[i].hole || bins[end].cause != bins[i].cause)
				break;
		if (bins[i].hole)
			html(chart->out,
			     "<rect class=hole x=%u width=%u height=%d><title>%s</title></rect>", i,
			     end - i, STRIP_HEIGHT, trbe_cause_name(bins[i].cause));
	}
}

static gboolean draw_strip(void *key G_GNUC_UNUSED, void *value, void *context)
{
	const struct strip_chart *chart = context;
	const struct strip *strip = value;
	FILE *out = chart->out;

	if (strip->cpu == TRBE_NO_ID)
		fputs("<b>Any CPU</b>", out);
	else
		html(out, "<b>CPU %d</b>", strip->cpu);
	html(out, "<svg class=strip viewBox='0 0 %u %d' preserveAspectRatio=none><path d='",
	     chart->bins, STRIP_HEIGHT);
	for (unsigned int i = 0; i < chart->bins; i++)
		if (strip->bins[i].instructions)
			fprintf(out, "M%u %dh1V%dh-1z", i, STRIP_HEIGHT,
				90 - (int)(85.0 * strip->bins[i].instructions / chart->fullest));
	fputs("'/>", out);
	draw_holes(chart, strip->bins);
	html(out, "</svg><span class=%s>%s gap%s</span>\n", strip->gaps ? "bad" : "quiet",
	     strip->gaps ? figure(strip->gaps) : "no", strip->gaps == 1 ? "" : "s");
	return FALSE;
}

void html_strips(FILE *out, struct strips *strips)
{
	struct strip_chart chart = { out, strips_finish(strips), 1 };

	html(out,
	     "<section><h2>Coverage</h2><p class=quiet>%s Red marks where trace was lost.</p>\n",
	     strips->timed ? "Instructions traced on each CPU, over time." :
			     "The trace has no timestamps, so the axis counts instructions.");
	fputs("<div id=strips>\n", out);
	g_tree_foreach(strips->by_cpu, find_fullest, &chart);
	g_tree_foreach(strips->by_cpu, draw_strip, &chart);
	fputs("<span></span><div class='axis quiet'>", out);
	for (int i = 0; i <= TICKS; i++) {
		u64 at = strips->bin_width * chart.bins / TICKS * i;

		if (strips->timed)
			html(out, "<span>%.4g ms</span>", (double)at / 1e6);
		else
			html(out, "<span>%s</span>", figure(at));
	}
	fputs("</div></div></section>\n", out);
}

struct flame_chart {
	FILE *out;
	u64 total; /* the width of the whole */
	u64 instructions;
	const struct views *views; /* NULL in a comparison */
	bool is_after;
	bool has_cycles, by_cycles;
};

static u64 width_of(const struct flame_chart *chart, const struct context_node *node)
{
	return chart->by_cycles ? node->total_pace >> PACE_SHIFT : node->total;
}

static bool is_drawn(const struct flame_chart *chart, const struct context_node *node, int row)
{
	return row < MAX_ROWS && width_of(chart, node) >= chart->total / NARROWEST;
}

static int count_rows(const struct flame_chart *chart, const struct context_node *node, int row)
{
	int rows = row + 1;

	for (const struct context_node *child = node->child; child; child = child->sibling) {
		int below = is_drawn(chart, child, row + 1) ? count_rows(chart, child, row + 1) : 0;

		rows = MAX(rows, below);
	}
	return rows;
}

static const char *class_of(const struct context_node *node)
{
	if (!node->image)
		return "label";
	if (node->kernel)
		return "kernel";
	return strstr(trbe_image_name(node->image), ".so") ? "library" : "program";
}

static bool has_stem(const struct context_node *node, const char *stem)
{
	g_autofree char *own =
		g_str_has_prefix(node->name, stem) ? name_without_copy(node->name) : NULL;

	return !g_strcmp0(own, stem);
}

/*
 * The child of @parent, in the other tree, that stands for @node: the one with its name, or else with that
 * but for a copy's suffix. A program that has one thread may have been renamed.
 */
static const struct context_node *twin_of(const struct context_node *node,
					  const struct context_node *parent)
{
	g_autofree char *stem = name_without_copy(node->name);
	const struct context_node *like = NULL;
	unsigned int namesakes = 0;

	if (!parent)
		return NULL;
	if (!parent->parent && parent->child && !parent->child->sibling &&
	    node->parent->child == node && !node->sibling)
		return parent->child;
	for (const struct context_node *elder = node->parent->child; elder != node;
	     elder = elder->sibling)
		namesakes += elder->name == node->name;
	for (const struct context_node *child = parent->child; child; child = child->sibling) {
		if (g_str_equal(child->name, node->name) && !namesakes--)
			return child;
		if (!like && !g_str_equal(child->name, node->name) && has_stem(child, stem))
			like = child;
	}
	return like;
}

static void draw_change(const struct flame_chart *chart, const struct context_node *node,
			const struct context_node *twin)
{
	u64 other = twin ? twin->total : 0;
	u64 before = chart->is_after ? other : node->total,
	    after = chart->is_after ? node->total : other;

	html(chart->out, ";--change:%d%%' class=%s title='",
	     (int)(100.0 * (double)(MAX(before, after) - MIN(before, after)) /
		   (double)MAX(before, after)),
	     after > before ? "more" :
	     after < before ? "less" :
			      "same");
	html(chart->out, "%s instructions before, %s after&#10;", figure(before), figure(after));
}

static void draw_node(const struct flame_chart *chart, const struct context_node *node,
		      const struct context_node *twin, u64 left, int row)
{
	g_autofree char *binary = trbe_printable(node->image ? trbe_image_name(node->image) : "");
	g_autofree char *whole = trbe_printable(node->symbol ? node->symbol->name : node->name);
	g_autofree char *name = trbe_printable(node->name);

	html(chart->out, "<div style='--x:%" PRIu64 ";--n:%" PRIu64 ";--row:%d", left,
	     width_of(chart, node), row);
	if (chart->views)
		html(chart->out, ";--hue:%u' class=%s data-code=%u title='",
		     g_str_hash(node->name) % HUES, class_of(node),
		     view_of_function(chart->views, node->symbol));
	else
		draw_change(chart, node, twin);
	html(chart->out, "%s&#10;%s%s%s instructions (%.2f%%), %s of them its own", whole, binary,
	     node->image ? ": " : "", figure(node->total),
	     100.0 * node->total / chart->instructions, figure(node->self));
	if (chart->has_cycles && cycles_of_pace(node->total_pace))
		html(chart->out, "&#10;%s cycles, %.2f instructions per cycle",
		     figure(cycles_of_pace(node->total_pace)),
		     (double)node->total / (double)cycles_of_pace(node->total_pace));
	html(chart->out, "'>%s</div>\n", name);

	for (const struct context_node *child = node->child; child; child = child->sibling) {
		if (is_drawn(chart, child, row + 1))
			draw_node(chart, child, chart->views ? NULL : twin_of(child, twin), left,
				  row + 1);
		left += width_of(chart, child);
	}
}

static void draw_flame(const struct flame_chart *chart, const char *title, const char *legend,
		       const struct context_node *root, const struct context_node *twin)
{
	html(chart->out,
	     "<section class=graph><h2>%s</h2><input class=search type=search placeholder='Find a function' aria-label='Find a function'>",
	     title);
	fprintf(chart->out, "<p class=quiet>Width is %s. %s</p>\n",
		chart->by_cycles ? "cycles, each count shared evenly by its instructions" :
				   "an exact count of instructions",
		legend);
	html(chart->out,
	     "<div class=scroll><div class=flame data-unit=%s style='--from:0;--span:%" PRIu64
	     ";--rows:%d'>\n",
	     chart->by_cycles ? "cycles" : "instructions", chart->total,
	     count_rows(chart, root, 0));
	draw_node(chart, root, twin, 0, 0);
	html(chart->out,
	     "</div></div><p class='status quiet'>Frames under 1/%d of the whole, or over %d deep, count in their callers.</p></section>\n",
	     NARROWEST, MAX_ROWS);
}

void html_flame(FILE *out, const struct context_node *root, const struct views *views,
		bool has_cycles)
{
	static const char legend[] =
		"Click to zoom and to see the code. <i class=program></i>program <i class=library></i>library <i class=kernel></i>kernel";
	struct flame_chart chart = { out, root->total, root->total, views,
				     .has_cycles = has_cycles };

	draw_flame(&chart, "Flame graph", legend, root, NULL);
	chart.by_cycles = true;
	chart.total = width_of(&chart, root);
	if (has_cycles && chart.total)
		draw_flame(&chart, "Flame graph of cycles", legend, root, NULL);
}

void html_flame_against(FILE *out, const struct context_node *root,
			const struct context_node *other, bool is_after)
{
	draw_flame(
		&(struct flame_chart){ out, root->total, root->total, .is_after = is_after },
		is_after ? "After" : "Before",
		"Click to zoom. <i class=more></i>more after <i class=less></i>fewer after <i class=same></i>the same",
		root, other);
}
