/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls between functions, by call site. A call's inclusive cost counts only if its function was
 * not running already, so that the calls of a function add up to its inclusive cost under recursion too.
 */
#ifndef TRBE_ANALYSIS_CALLS_CALL_GRAPH_H
#define TRBE_ANALYSIS_CALLS_CALL_GRAPH_H

#include "decode/run/capture.h"
#include "decode/run/decoder.h"

/* Without an image, it stands for the start of a thread or for callers that are unknown. */
struct graph_function {
	struct trbe_image *image;
	const struct trbe_symbol *symbol; /* or NULL */
	const char *label;
	unsigned int running; /* its frames in the current thread */
};

struct graph_call {
	struct graph_function *caller, *callee;
	u64 site; /* an image address in the caller */
	u64 calls, instructions;
	u64 pace; /* the sum of those instructions' paces; see pace.h */
};

struct call_graph {
	GPtrArray *calls; /* in the order in which they were first made */
	GHashTable *functions;
};

/* Decodes the capture, and on the way shows the ops to @tap, if given. */
void call_graph_init(struct call_graph *graph, struct trbe_capture *capture,
		     const struct ops_sink *tap);
void call_graph_clear(struct call_graph *graph);

#endif
