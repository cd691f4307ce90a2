/* SPDX-License-Identifier: GPL-2.0 */
/* Measures each wanted call in a timeline's marks, and breaks it down by what it did. */
#ifndef TRBE_ANALYSIS_LATENCY_BREAKDOWN_H
#define TRBE_ANALYSIS_LATENCY_BREAKDOWN_H

#include "decode/analysis/timeline/marks.h"

/* A kind of exception or wait, and the stack in which it came. */
struct site {
	u32 kind;  /* an enum trbe_delay */
	u32 depth; /* 0 for those that may strike anywhere */
	u32 labels[];
};

/* What a call spent on one function or at one site. */
struct share {
	u32 key; /* twice the number of the label; or of the site, plus 1 */
	u64 count, instructions, total_instructions, nanoseconds;

	/* The breakdown's own. */
	u32 open;   /* frames of the function that have not ended */
	u32 hidden; /* where the key's share of an enclosing call is */
};

static inline bool is_site(u32 key)
{
	return key & 1;
}

struct breakdown {
	struct mark_sink sink;
	/* Takes a whole call. Its shares are in the order in which they first came. */
	void (*take)(struct breakdown *breakdown, const struct trbe_call *call,
		     const struct share *shares, size_t count);
	u64 cut, gaps;
	bool counted; /* a call had cycles */

	GArray *threads;
	GPtrArray *sites; /* of GBytes */
	GHashTable *site_keys;
};

void breakdown_init(struct breakdown *breakdown);
void breakdown_clear(struct breakdown *breakdown);

static inline const struct site *site_at(const struct breakdown *breakdown, u32 key)
{
	return g_bytes_get_data(breakdown->sites->pdata[key / 2], NULL);
}

#endif
