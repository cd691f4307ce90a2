/* SPDX-License-Identifier: GPL-2.0 */
/* The calling-context tree: instructions by call stack, with a node for each distinct stack. */
#ifndef TRBE_ANALYSIS_CALLS_CONTEXT_TREE_H
#define TRBE_ANALYSIS_CALLS_CONTEXT_TREE_H

#include "decode/analysis/calls/activity.h"
#include "decode/run/decoder.h"

/* The root's children are threads, by name. Theirs are functions, or "[unknown callers]". */
struct context_node {
	struct context_node *parent;
	const void *key; /* tells it from its siblings */
	u64 self, total;
	u64 calls;
	struct context_node *child, *sibling; /* in the order of their names */
	const char *name;		      /* equal names are the same string */
	struct trbe_image *image;	      /* of a function */
	const struct trbe_symbol *symbol;     /* or NULL */
	bool kernel;
};

struct context_tree;

/* Decodes the capture. On the way it fills in @strips and shows the ops to @tap, if given. */
struct context_tree *context_tree_new(struct trbe_capture *capture,
				      const struct trbe_events_opts *opts, struct strips *strips,
				      const struct ops_sink *tap, struct trbe_error *err);
void context_tree_free(struct context_tree *tree);

const struct context_node *context_tree_root(const struct context_tree *tree);

#endif
