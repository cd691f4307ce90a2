/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Says what a slow call did that a typical one did not. The typical call is made up: for each
 * function and site, it has the median of a sample of the calls.
 */
#ifndef TRBE_ANALYSIS_LATENCY_EXPLAIN_H
#define TRBE_ANALYSIS_LATENCY_EXPLAIN_H

#include "decode/analysis/latency/breakdown.h"

struct kept_call {
	struct trbe_call public;
	size_t count;
	struct share shares[];
};

struct explainer {
	const struct breakdown *breakdown;
	bool timed;
	u64 typical_time;
	GHashTable *typical; /* its shares, by key */
	GPtrArray *owned;    /* all that the explanations point to */
};

/* @sample is of struct kept_call. */
void explainer_init(struct explainer *explainer, const struct breakdown *breakdown,
		    const GPtrArray *sample, bool timed);
void explainer_clear(struct explainer *explainer);

/* Fills in the call's cause, culprit and extras, which last as long as the explainer. */
void explain_call(struct explainer *explainer, struct kept_call *call);

#endif
