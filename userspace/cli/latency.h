/* SPDX-License-Identifier: GPL-2.0 */
/* The forms in which trbe latency prints its results, in latency_print.c and latency_json.c. */
#ifndef TRBE_CLI_LATENCY_H
#define TRBE_CLI_LATENCY_H

#include <trbe/latency.h>

#include "listing.h"

#define NR_COSTS (TRBE_COST_INSTRUCTIONS + 1)

struct latency_view {
	struct trbe_latency *latency;
	const struct trbe_latency_totals *totals;
	const char *functions; /* as they were asked for */
	const char *command;   /* with a call's index after it, it writes that call's timeline */
	const GArray *each;    /* of struct trbe_call, by index; or NULL */
};

static inline bool has_cost(const struct trbe_latency_totals *totals, enum trbe_cost cost)
{
	return cost == TRBE_COST_TIME ? totals->has_time :
					cost == TRBE_COST_INSTRUCTIONS || totals->has_cycles;
}

void print_latency(const struct latency_view *view);
void print_latency_json(const struct latency_view *view);

#endif
