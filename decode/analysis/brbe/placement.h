/* SPDX-License-Identifier: GPL-2.0 */
/* Looks for a branch stack in a thread's branch history. */
#ifndef TRBE_ANALYSIS_BRBE_PLACEMENT_H
#define TRBE_ANALYSIS_BRBE_PLACEMENT_H

#include <linux/perf_event.h>

#include "decode/analysis/brbe/branch_history.h"

#define LEVEL_USER   1
#define LEVEL_KERNEL 2

static inline unsigned int level_of(u64 address)
{
	return 1 + (address >> 63);
}

/* Plain records, newest first, and which of the thread's branches they are drawn from. */
struct pattern {
	const struct perf_branch_entry *entries;
	size_t count;
	unsigned int kinds;  /* a bit for each enum trbe_branch_kind */
	unsigned int levels; /* records and branches at other levels are passed over */
	u64 floor; /* the position of an earlier sample's interrupt, which emptied BRBE; or 0 */
};

/* What searches have found; it starts zeroed, and adds up. */
struct findings {
	unsigned int places; /* up to 2 */
	u64 at;		     /* the last one found, as a position in the branch history */
	bool searched;
	bool hole; /* the stack may end where there is no trace */
};

/* The kinds of branch that an event records, as in struct pattern. */
unsigned int recorded_kinds(u64 branch_sample_type);

/* Searches back from @at, the position of the interrupt that took the sample. */
void search_history(const struct branch_history *history, u64 at, const struct pattern *pattern,
		    struct findings *findings);

#endif
