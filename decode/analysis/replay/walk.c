// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/replay/walk.h"

void walk_init(struct walk *walk, const struct course *course, enum detail detail,
	       const struct waypoint *from)
{
	*walk = (struct walk){
		.course = course,
		.merge = merge_new(course->capture, detail, &course->scope),
		.tick = from->tick,
		.next_tick = from->tick,
		.batches = from->batches,
	};
	if (from->mark)
		merge_resume(walk->merge, from->mark);
}

void walk_clear(struct walk *walk)
{
	merge_free(walk->merge);
}

static bool hides_user_code(const struct course *course, const struct slice *slice)
{
	const struct trbe_gap *gap = &slice->gap;

	if (lacks_only_code(gap->cause) && gap->address != TRBE_NO_ADDRESS &&
	    is_kernel_address(gap->address))
		return false;
	if (hides_only(slice->tid, gap->cause) && slice->pid != TRBE_NO_ID)
		return slice->pid == course->pid;
	return slice->time <= course->death;
}

/* That is no gap in a report, but a replay must not run from one snapshot into the next unseen. */
static bool follows_hole(const struct course *course, const struct merged *merged)
{
	const struct aux_buffer *first =
		(const void *)course->capture->recording->aux_buffers->data;

	if (!merged->opens_buffer || merged->aux->start != START_OVERWRITTEN)
		return false;
	for (const struct aux_buffer *aux = merged->aux; aux > first; aux--)
		if (aux[-1].bytes && aux[-1].unit == merged->aux->unit)
			return true;
	return false;
}

static const struct merged *next_slice(struct walk *walk)
{
	const struct merged *merged = merge_next(walk->merge);

	if (!merged || !follows_hole(walk->course, merged))
		return merged;
	walk->held = merged;
	walk->hole = *merged;
	walk->hole.slice = (struct slice){
		.type = TRBE_EVENT_GAP,
		.pid = TRBE_NO_ID,
		.tid = TRBE_NO_ID,
		.time = merged->slice.time,
		.gap = { .cause = TRBE_CAUSE_OVERWRITTEN, .address = TRBE_NO_ADDRESS },
	};
	return &walk->hole;
}

bool walk_next(struct walk *walk)
{
	const struct course *course = walk->course;
	const struct merged *held = g_steal_pointer(&walk->held),
			    *merged = held ?: next_slice(walk);

	walk->merged = merged;
	walk->at_batch = merged && merged->opens_batch && !held;
	walk->tick = walk->next_tick;
	if (!merged)
		return false;
	if (walk->at_batch) {
		walk->batches++;
		walk->interrupted =
			!walk->patient && course->interrupt.is_pending(course->interrupt.context);
	}

	if (merged->before_tail) {
		walk->ours = false;
	} else if (merged->slice.type == TRBE_EVENT_GAP) {
		walk->ours = hides_user_code(course, &merged->slice);
		walk->next_tick += walk->ours;
	} else {
		walk->ours = merged->slice.pid == course->pid;
		if (walk->ours && merged->slice.type == TRBE_EVENT_RANGE)
			walk->next_tick += merged->slice.instructions;
	}
	return !walk->interrupted;
}

struct waypoint walk_waypoint(const struct walk *walk)
{
	return (struct waypoint){ merge_mark(walk->merge), walk->tick, walk->batches - 1 };
}
