/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The callers of a frame whose call was not traced. They become known later: one with each return,
 * and all the rest when something shows which stack the frame is on. Whoever holds a reference
 * can then tell what the stack was at an earlier point.
 */
#ifndef TRBE_ANALYSIS_CALLS_LINEAGE_H
#define TRBE_ANALYSIS_CALLS_LINEAGE_H

#include "decode/analysis/calls/frame.h"

struct lineage {
	GArray *callers; /* of struct caller, innermost first */
	bool settled;	 /* no more will be added */
	bool rooted;	 /* the last of them is the first frame of its stack */

	/* If set, the last caller is a detached frame too, and these are its lineage and level. */
	struct lineage *rest;
	guint rest_level;

	const struct trbe_symbol *origin; /* the function that its frame began with */
	guint carried;			  /* the callers of the earlier lineages that go on in it */
	guint index;			  /* of its frame in the stack */

	/* If set, it is called when that frame has left the stack for good. */
	void (*dropped)(struct lineage *lineage);
	void *own; /* for whoever set that */
};

struct lineage *lineage_new(void);
struct lineage *lineage_ref(struct lineage *lineage);
void lineage_unref(struct lineage *lineage);

static inline const struct caller *lineage_caller(const struct lineage *lineage, guint level)
{
	return &g_array_index(lineage->callers, struct caller, level);
}

/* Settles it: its last caller runs the function of @frames[@index], and has the same callers. */
void lineage_settle(struct lineage *lineage, const struct frame *frames, guint index);

/*
 * Lines the frames from before a brief gap up with the lineage of @first, the first frame since.
 * If a function is in both, and the returns leave no doubt which of its frames are the same, the
 * side that knows more of its callers gives them to the other. Each detached frame of @before
 * begins a part that is tried by itself, and that learns only if the frame has a lineage.
 *
 * Returns how many frames of @before can still be of use.
 */
guint lineage_join(const struct frame *first, const GArray *before);

/* Appends its callers from @level on. Returns whether they reach the stack's first frame. */
bool lineage_read(const struct lineage *lineage, guint level, GArray *callers);

#endif
