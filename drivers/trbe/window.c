// SPDX-License-Identifier: GPL-2.0
#include "window.h"

/* TRBTRG_EL1 counts in 32 bits. */
#define TRBE_MAX_TRIGGER 0x80000000U

static __u64 lesser(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __u64 greater(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static __u64 align_down(__u64 position, __u64 granule)
{
	return position & ~(granule - 1);
}

static __u64 align_up(__u64 position, __u64 granule)
{
	return align_down(position + granule - 1, granule);
}

/* The smallest ring that has a window whenever it is empty, wherever its head is. */
unsigned int trbe_min_pages(const struct trbe_geometry *geometry)
{
	return geometry->guard ? 4 : 2;
}

/*
 * The interrupt is due at the wakeup mark, or sooner if that would leave too thin a margin for
 * the trace that arrives before the handler does. Returns 0 if there is no room for a margin.
 */
static __u32 plan_trigger(const struct trbe_geometry *geometry, const struct trbe_space *space,
			  const struct trbe_window *window)
{
	__u64 room = window->limit - window->start;
	__u64 shortest = align_up(TRBE_MIN_RUN, geometry->align);
	__u64 thinnest = space->size / TRBE_MARGINS_PER_RING;
	__u64 margin = greater(thinnest, lesser(space->size / 4, room / 2));
	__u64 run = greater(space->wakeup, window->start) - window->start;

	if (room < shortest + thinnest)
		return 0;
	run = lesser(align_up(run, geometry->align), align_down(room - margin, geometry->align));
	return greater(shortest, lesser(run, TRBE_MAX_TRIGGER));
}

/*
 * Filling the window is the only interrupt there is, so it must do for the wakeup. If the mark is
 * too near for a run, the padding goes up to it and wakes the reader. Otherwise that would sleep
 * for another page, which may be the last of a small ring.
 */
static void plan_fill(const struct trbe_geometry *geometry, const struct trbe_space *space,
		      struct trbe_window *window)
{
	__u64 wakeup = align_up(space->wakeup, geometry->align);

	if (wakeup < window->start + TRBE_MIN_RUN && wakeup + TRBE_MIN_RUN <= window->limit)
		window->start = greater(window->start, wakeup);
	wakeup = greater(wakeup, window->start + TRBE_MIN_RUN);
	window->limit = lesser(window->limit, align_up(wakeup, geometry->page));
	window->trigger = 0;
}

/**
 * trbe_plan_window() - place the next run of trace in a ring
 * @geometry:	the CPU's demands
 * @space:	the ring
 * @watermark:	interrupt by the trigger counter, rather than by filling the window
 * @window:	the result
 *
 * Return: false if the ring is too full.
 */
bool trbe_plan_window(const struct trbe_geometry *geometry, const struct trbe_space *space,
		      bool watermark, struct trbe_window *window)
{
	/* A stray write does not move the head, so the guard may include the reserve. */
	__u64 kept = greater(geometry->guard, TRBE_RESERVE);

	if (space->free < kept)
		return false;

	window->start = align_up(space->head, geometry->align);
	window->limit = align_down(space->head + space->free - kept, geometry->page);
	if (window->limit < window->start + TRBE_MIN_RUN)
		return false;

	if (!watermark) {
		plan_fill(geometry, space, window);
		return true;
	}
	/* A run without a margin would end in a wrap. Wait for the reader, if that can help. */
	window->trigger = plan_trigger(geometry, space, window);
	return window->trigger || space->free == space->size;
}
