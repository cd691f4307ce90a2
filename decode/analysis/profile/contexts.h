/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calling contexts of one binary: each is a function, and the chain of calls and tail calls
 * within the binary that led to it. The bounds below merge only contexts that end in the same call,
 * so the counts of each call and each instruction still add up to the flat ones.
 */
#ifndef TRBE_ANALYSIS_PROFILE_CONTEXTS_H
#define TRBE_ANALYSIS_PROFILE_CONTEXTS_H

#include "decode/analysis/profile/flow_count.h"

/* A chain that would have more functions goes on from the inner half of them. */
#define MAX_CONTEXT_DEPTH 16

/* Beyond this many, a new context has only its nearest caller. */
#define MAX_CONTEXTS 250000

/* Its addresses are those of struct flow_count. */
struct call_context {
	struct call_context *caller; /* NULL if it was called from outside, or that is unknown */
	u64 site;		     /* the branch in the caller; or 0 */
	u64 function;		     /* its first instruction; or 0 if it has no symbol */
	guint depth;		     /* 1 without a caller */
	guint number;		     /* from 1, after contexts_in_order() */

	u64 entries;
	GArray *ranges; /* of struct flow_count */
	guint settled;	/* how many there were when they were last settled */
};

GHashTable *contexts_new(void);

/*
 * Finds or adds the context that a call leads to; @caller may be NULL. A recursive call leads back to
 * the context that the same call made before.
 */
struct call_context *context_called(GHashTable *contexts, struct call_context *caller, u64 site,
				    u64 function);

/* Lists and numbers them, callers first, in an order that depends only on which there are. */
GPtrArray *contexts_in_order(GHashTable *contexts);

#endif
