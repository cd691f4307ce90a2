/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a page. It is whole without its script, which only zooms, searches and opens views. */
#ifndef TRBE_EXPORT_HTML_HTML_H
#define TRBE_EXPORT_HTML_HTML_H

#include <stdio.h>

#include "decode/analysis/annotate/function.h"
#include "decode/analysis/calls/context_tree.h"

#define TABLE_ROWS 25

/* A flame graph leaves out what is narrower than one part in this. */
#define NARROWEST 5000

/* In page.c. @input is what the page is about. */
void html_begin(FILE *out, const char *command, const char *input);
void html_end(FILE *out);
void html_tile(FILE *out, u64 number, const char *what);

/* Like fprintf(), but every argument is escaped. A name must come from trbe_printable(). */
void html(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* "1,234,567", in storage that lasts until the end of the calling block. */
#define figure(number) format_figure((char[32]){ 0 }, number)
const char *format_figure(char *text, u64 number);

/* In views.c: the annotated functions, of which the page shows one at a time. */
struct views {
	struct annotator annotator;
	GPtrArray *functions; /* of struct trbe_annotated */
	GHashTable *numbers;  /* by symbol, from 1 */
};

/* Chooses the hottest of the functions that the table or the flame graph will show. */
void views_init(struct views *views, struct trbe_counts *counts, const struct context_node *root);
void views_clear(struct views *views);

/* The number of the function's view, or 0. */
unsigned int view_of_function(const struct views *views, const struct trbe_symbol *symbol);
void html_views(FILE *out, const struct views *views);

/* In charts.c. */
void html_strips(FILE *out, struct strips *strips);
void html_flame(FILE *out, const struct context_node *root, const struct views *views,
		bool has_cycles);

/* One side of a comparison, coloured by what changed from before to after. */
void html_flame_against(FILE *out, const struct context_node *root,
			const struct context_node *other, bool is_after);

#endif
