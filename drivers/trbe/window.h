/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the TRBE may write next. This is arithmetic alone, so that a host test can compile it.
 *
 * A position counts the bytes since the ring was made. The ring is mapped twice in a row, so a
 * window runs across the ring's end as across any other page boundary.
 *
 *	head  start		    trigger    limit	 head + free
 *	 |-pad-|---------trace---------+--margin--|--guard--|-----|--unread--
 */
#ifndef TRBE_WINDOW_H
#define TRBE_WINDOW_H

#include <linux/types.h>

/*
 * perf refuses a handle on a ring with under two free bytes, and without a handle no loss can
 * be recorded. So those two are never used.
 */
#define TRBE_RESERVE 2

/* A shorter run would end before the interrupt that began it had returned. */
#define TRBE_MIN_RUN 1024

/* A ring with no room for a margin of this part of its size counts as full. */
#define TRBE_MARGINS_PER_RING 16

#define TRBE_MAX_ALIGN 2048

/**
 * struct trbe_geometry - what one CPU demands of a window
 * @page:	the granule of limit
 * @align:	the granule of start and trigger; a power of two up to TRBE_MAX_ALIGN
 * @guard:	bytes from limit that the CPU may overwrite at a wrap; 0 or @page
 */
struct trbe_geometry {
	__u32 page;
	__u32 align;
	__u32 guard;
};

/**
 * struct trbe_space - the state of a ring
 * @size:	its size, a power of two
 * @head:	the position after the last record
 * @free:	the bytes from @head on that hold nothing unread
 * @wakeup:	the position at which the reader should hear of new data
 */
struct trbe_space {
	__u64 size;
	__u64 head;
	__u64 free;
	__u64 wakeup;
};

/**
 * struct trbe_window - one run of the TRBE
 * @start:	position for TRBPTR_EL1
 * @limit:	position for TRBLIMITR_EL1
 * @trigger:	bytes from @start to the watermark interrupt, or 0 for none
 */
struct trbe_window {
	__u64 start;
	__u64 limit;
	__u32 trigger;
};

unsigned int trbe_min_pages(const struct trbe_geometry *geometry);
bool trbe_plan_window(const struct trbe_geometry *geometry, const struct trbe_space *space,
		      bool watermark, struct trbe_window *window);

#endif
