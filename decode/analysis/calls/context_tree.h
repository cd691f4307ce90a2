/* SPDX-License-Identifier: GPL-2.0 */
/* The calling-context tree: instructions by call stack, with a node for each distinct stack. */
#ifndef TRBE_ANALYSIS_CALLS_CONTEXT_TREE_H
#define TRBE_ANALYSIS_CALLS_CONTEXT_TREE_H

#include "decode/analysis/calls/activity.h"
#include "decode/analysis/calls/context_nodes.h"
#include "decode/flow/pace.h"
#include "decode/run/decoder.h"

struct context_tree;

/* Decodes the capture. On the way it fills in @strips and shows the ops to @tap, if given. */
struct context_tree *context_tree_new(struct trbe_capture *capture,
				      const struct trbe_events_opts *opts, struct strips *strips,
				      const struct ops_sink *tap, struct trbe_error *err);
void context_tree_free(struct context_tree *tree);

const struct context_node *context_tree_root(const struct context_tree *tree);

#endif
