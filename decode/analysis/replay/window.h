/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stretch of ticks, spelt out so that stepping through it needs no decoding: each range of user
 * code with its callers, and where each thread waits while others run.
 */
#ifndef TRBE_ANALYSIS_REPLAY_WINDOW_H
#define TRBE_ANALYSIS_REPLAY_WINDOW_H

#include "decode/analysis/replay/survey.h"

/* The cursor tends to cross the edge between two windows back and forth. */
#define WINDOWS_KEPT 3

struct return_point {
	u64 address;
	bool interrupted; /* by a signal, so that @address is the next instruction */
};

/* Where a thread is. */
struct pose {
	u64 pc;
	GArray *callers;		/* of struct return_point, innermost first */
	bool rooted;			/* they reach the stack's first frame */
	const struct kept_thread *kept; /* if the recorder saw its registers here; or NULL */
};

void pose_init(struct pose *pose);
void pose_clear(struct pose *pose);

/* Appends an array of struct caller, up to the first that is not exact. Returns whether all are. */
bool pose_add_callers(struct pose *pose, const GArray *callers);

struct item {
	u64 tick;
	u64 address; /* of a gap, its index in @gaps; of a thread that waits, maybe TRBE_NO_ADDRESS */
	u64 time;
	struct trbe_image *image; /* of a range */
	u64 bias;		  /* @address less this is the image address */
	u32 count;		  /* of ticks */
	u32 callers;		  /* a node's number, or 0 for none */
	int tid;
	enum __attribute__((packed)) {
		ITEM_RANGE,
		ITEM_GAP,
		ITEM_WAIT, /* takes no tick, and holds until the thread's next item */
	} kind;
	bool returning; /* it waits after a return, which may be to the first of its callers */
};

struct window {
	u64 first_tick, end_tick;
	GArray *items; /* by tick */
	GArray *gaps;  /* of struct trbe_event */
	GArray *nodes;
};

struct windows {
	const struct survey *survey;
	u64 size;			   /* of each, in ticks */
	struct window *kept[WINDOWS_KEPT]; /* the most recently used first */
};

void windows_init(struct windows *windows, const struct survey *survey, u64 size);
void windows_clear(struct windows *windows);

/* The window that has @tick, which may be the survey's end. It is valid until the next call. */
const struct window *window_at(struct windows *windows, u64 tick);

static inline const struct item *window_item(const struct window *window, guint index)
{
	return &g_array_index(window->items, struct item, index);
}

static inline const struct trbe_event *window_gap(const struct window *window,
						  const struct item *item)
{
	return &g_array_index(window->gaps, struct trbe_event, item->address);
}

/* The index of the last item that is not after @tick, or 0. */
guint window_index(const struct window *window, u64 tick);

/* The range or gap that has @tick, or NULL. */
const struct item *window_find(const struct window *window, u64 tick);

/* Where a thread is just before @tick. Returns false if that is unknown. */
bool window_pose(const struct window *window, u64 tick, int tid, struct pose *pose);

#endif
