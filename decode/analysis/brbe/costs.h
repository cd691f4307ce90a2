/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of each taken branch, from the trace and from samples. */
#ifndef TRBE_ANALYSIS_BRBE_COSTS_H
#define TRBE_ANALYSIS_BRBE_COSTS_H

#include <linux/perf_event.h>
#include <trbe/correlate.h>

#include "decode/analysis/counts/counts.h"

struct costs {
	GHashTable *branches; /* a set of struct trbe_branch_cost */
	GHashTable *sources;  /* the same without their targets, after costs_rank() */
	GPtrArray *ranked;    /* after costs_rank() */
};

void costs_init(struct costs *costs);
void costs_clear(struct costs *costs);

void costs_add_record(struct costs *costs, const struct trbe_branch *branch,
		      const struct perf_branch_entry *entry);
void costs_add_taken(struct costs *costs, const struct trbe_branch *branch);
void costs_rank(struct costs *costs);

/* The cost of the branch that @edge counts, or NULL if none is known. */
struct trbe_branch_cost *costs_of_edge(const struct costs *costs, const struct edge_count *edge);

const struct trbe_branch_cost *costs_at(const struct costs *costs,
					const struct trbe_location *from);

#endif
