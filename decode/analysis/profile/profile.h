/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile is counts of ranges and branches for each binary, by build ID. It refers to no capture,
 * so it can sum many. Its contents depend on what was added, but not on the order.
 */
#ifndef TRBE_ANALYSIS_PROFILE_PROFILE_H
#define TRBE_ANALYSIS_PROFILE_PROFILE_H

#include "decode/analysis/profile/contexts.h"
#include "decode/image/image.h"

/* No sum of one binary's counts passes this, so that sums need no further checks. */
#define MAX_TOTAL INT64_MAX

struct binary_counts {
	struct build_id id;
	char *name;	      /* of all the paths that it ran under, the first in byte order */
	GArray *ranges;	      /* of struct flow_count; sorted and distinct after profile_settle() */
	GArray *branches;     /* the same */
	guint settled;	      /* the sum of their lengths when they were last settled */
	GHashTable *contexts; /* a set, which is empty unless the profile has contexts */
	u64 total;
};

enum profile_source {
	PROFILE_EMPTY,
	PROFILE_TRACE,
	PROFILE_SAMPLES,
};

struct profile {
	GTree *binaries; /* by build ID */
	enum profile_source source;
	bool has_contexts; /* every range is counted in one of them too */
	u64 gaps;
	bool overflowed; /* a count was left out because a sum would have passed MAX_TOTAL */
};

void profile_init(struct profile *profile);
void profile_clear(struct profile *profile);

typedef struct profile profile_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(profile_t, profile_clear)

/* Finds or adds a binary. One that gets no counts still tells that it was mapped. */
struct binary_counts *profile_binary(struct profile *profile, const struct build_id *id,
				     const char *name);

void profile_add_range(struct profile *profile, struct binary_counts *binary,
		       const struct flow_count *range);
void profile_add_branch(struct profile *profile, struct binary_counts *binary,
			const struct flow_count *branch);
void profile_add_context_range(struct profile *profile, struct binary_counts *binary,
			       struct call_context *context, const struct flow_count *range);
void profile_add_entries(struct profile *profile, struct binary_counts *binary,
			 struct call_context *context, u64 entries);
void profile_add_gaps(struct profile *profile, u64 gaps);

/*
 * Adds @from's counts of the binary @only, or of all if that is NULL, and its contexts if @profile
 * has contexts. Their sources must agree.
 */
void profile_merge(struct profile *profile, const struct profile *from,
		   const struct build_id *only);

/* Calls settle_counts() for all ranges and branches. */
void profile_settle(struct profile *profile);

/* Sorts an array of struct flow_count, and sums those with the same key. */
void settle_counts(GArray *counts);

/* Points @binary at each in turn, in the order of their build IDs. */
#define for_each_binary(binary, profile)                                \
	for (GTreeNode *node_ = g_tree_node_first((profile)->binaries); \
	     node_ && ((binary) = g_tree_node_value(node_)); node_ = g_tree_node_next(node_))

static inline bool has_run(const struct binary_counts *binary)
{
	return binary && binary->ranges->len;
}

#endif
