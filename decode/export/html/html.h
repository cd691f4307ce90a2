/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of the report's page. It is whole without its script, which only zooms and searches. */
#ifndef TRBE_EXPORT_HTML_HTML_H
#define TRBE_EXPORT_HTML_HTML_H

#include <stdio.h>

#include "decode/analysis/calls/context_tree.h"

/* Like fprintf(), but every argument is escaped. A name must come from trbe_printable(). */
void html(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* "1,234,567", in storage that lasts until the end of the calling block. */
#define figure(number) format_figure((char[32]){ 0 }, number)
const char *format_figure(char *text, u64 number);

/* In charts.c. */
void html_strips(FILE *out, struct strips *strips);
void html_flame(FILE *out, const struct context_node *root);

#endif
