/* SPDX-License-Identifier: GPL-2.0 */
/* Annotates one function at a time. */
#ifndef TRBE_ANALYSIS_ANNOTATE_FUNCTION_H
#define TRBE_ANALYSIS_ANNOTATE_FUNCTION_H

#include <trbe/annotate.h>

#include "decode/analysis/counts/address_counts.h"

struct annotator {
	GHashTable *images;		  /* from counts_by_image() */
	struct trbe_correlation *samples; /* or NULL */
	struct trbe_disassembler *disassembler;
	struct source_files *sources;
	GStringChunk *strings;
	GPtrArray *owned; /* all else that the results point to */
};

/* @counts must be up to date, and stay as they are. */
void annotator_init(struct annotator *annotator, struct trbe_counts *counts);
void annotator_clear(struct annotator *annotator);

/*
 * A function that ran, with the cold parts that it jumped to; or if @inlined is not NULL, only the copies
 * of that in it. The result lives as long as @annotator.
 */
const struct trbe_annotated *annotate_function(struct annotator *annotator,
					       struct trbe_image *image,
					       const struct trbe_symbol *symbol,
					       const struct trbe_symbol *inlined);

/* Whether @copy, or one around it, is of @function. */
bool is_copy_of(const struct trbe_inline *copy, const struct trbe_symbol *function);

#endif
