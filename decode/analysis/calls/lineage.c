// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/lineage.h"

#define NO_MATCH G_MAXUINT

/* In a recursion, a match counts only if any other needs this many more changes within the gap. */
#define MIN_LEAD 4

struct lineage *lineage_new(void)
{
	struct lineage *lineage = g_rc_box_new0(struct lineage);

	lineage->callers = g_array_new(FALSE, FALSE, sizeof(struct caller));
	return lineage;
}

struct lineage *lineage_ref(struct lineage *lineage)
{
	return g_rc_box_acquire(lineage);
}

static void lineage_clear(void *item)
{
	struct lineage *lineage = item;

	g_array_unref(lineage->callers);
	g_clear_pointer(&lineage->rest, lineage_unref);
}

void lineage_unref(struct lineage *lineage)
{
	g_rc_box_release_full(lineage, lineage_clear);
}

void lineage_settle(struct lineage *lineage, const struct frame *frames, guint index)
{
	const struct frame *last = &frames[append_callers(lineage->callers, frames, index)];

	lineage->settled = true;
	lineage->rooted = !last->public.detached;
	if (last->public.detached && last->lineage) {
		lineage->rest = lineage_ref(last->lineage);
		lineage->rest_level = last->level;
	}
}

/* The frame at @index from before the gap is taken for the one at @level of the lineage. */
struct match {
	guint index, level;
	guint changes;	 /* the returns and calls that the gap must then have held; or NO_MATCH */
	guint runner_up; /* those of the next best match */
};

/* The first function that was seen at @level; a tail call may have put another there since. */
static const struct trbe_symbol *function_at(const struct frame *first, guint level)
{
	return level ? lineage_caller(first->lineage, level - 1)->symbol : first->lineage->origin;
}

static void try_match(struct match *best, const struct frame *first, guint level,
		      const GArray *before, guint index)
{
	const struct frame *frames = (const void *)before->data;
	struct match match = { index, level, 0, best->changes };

	if (!frames[index].public.symbol ||
	    frames[index].public.symbol != function_at(first, level))
		return;
	for (index++; level && index < before->len; index++) {
		if (frames[index].cold)
			continue;
		if (frames[index].link !=
		    lineage_caller(first->lineage, level - 1)->location.address)
			break;
		level--;
	}
	match.changes = before->len - index + level;
	if (match.changes < best->changes)
		*best = match;
	else
		best->runner_up = MIN(best->runner_up, match.changes);
}

static void carry_on(struct lineage *earlier, struct lineage *later, guint level)
{
	guint carried = earlier->carried + earlier->callers->len + 1;

	if (earlier->settled || carried > TRBE_MAX_DEPTH)
		return;
	earlier->settled = true;
	earlier->rest = lineage_ref(later);
	earlier->rest_level = level;
	later->carried = carried;
}

/* The best match with the frames from @start to @end, of which only the first may be detached. */
static struct match match_part(const struct frame *first, const GArray *before, guint start,
			       guint end)
{
	struct match match = { .changes = NO_MATCH, .runner_up = NO_MATCH };
	guint last = first->lineage->callers->len;
	bool open = !first->lineage->settled;

	for (guint i = start; open && i < end; i++)
		try_match(&match, first, last, before, i);
	if (g_array_index(before, struct frame, start).public.detached)
		for (guint level = 0; level < last + !open; level++)
			try_match(&match, first, level, before, start);
	return match;
}

guint lineage_join(const struct frame *first, const GArray *before)
{
	const struct frame *frames = (const void *)before->data;
	struct lineage *lineage = first->lineage;
	guint keep = before->len;

	for (guint end = before->len, start; end; end = start) {
		struct match match;

		for (start = end - 1; start && !frames[start].public.detached;)
			start--;
		match = match_part(first, before, start, end);
		if (match.changes == NO_MATCH)
			continue;
		/* Any number of frames may be missing above a part that is not the last. */
		if (match.runner_up != NO_MATCH &&
		    (end < before->len || match.runner_up - match.changes < MIN_LEAD))
			break;
		if (!lineage->settled && match.level == lineage->callers->len) {
			lineage_settle(lineage, frames, match.index);
			return start + 1;
		}
		if (frames[start].lineage)
			carry_on(frames[start].lineage, lineage, match.level);
		keep = start;
	}
	return keep;
}

bool lineage_read(const struct lineage *lineage, guint level, GArray *callers)
{
	for (;; level = lineage->rest_level, lineage = lineage->rest) {
		if (level < lineage->callers->len)
			g_array_append_vals(callers, lineage_caller(lineage, level),
					    lineage->callers->len - level);
		if (!lineage->rest)
			return lineage->rooted;
	}
}
