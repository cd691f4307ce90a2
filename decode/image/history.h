/* SPDX-License-Identifier: GPL-2.0 */
/* Mappings in time order, indexed so that finding those at an address takes logarithmic time. */
#ifndef TRBE_IMAGE_HISTORY_H
#define TRBE_IMAGE_HISTORY_H

#include "decode/image/image.h"

struct mapping {
	u64 time;
	u64 latest;		  /* if @time is only the earliest that it can have been; or 0 */
	int tid;		  /* the thread that made it */
	u64 start, end, offset;	  /* the offset is that of @start in the image's file */
	struct trbe_image *image; /* NULL for an exec, which covers everything with nothing */
	bool writable, shared;
	bool found; /* as in struct sideband */

	/* For changes.c, where an entry is a look or a poke: its record's, and its bytes if any. */
	u16 kind, flags;
	const u8 *bytes;
	u64 same_as; /* the time of the look whose bytes it saw again */

	/* For address_space.c. */
	guint execs;	       /* by the process and its ancestors, before this */
	guint first_anonymous; /* of the unbroken run of anonymous mappings that this ends */
};

struct history {
	GArray *mappings;
	struct history_index *index; /* made on first use, from any thread */
};

/* A stretch of addresses inside which no mapping starts or ends. */
struct cell {
	u64 start, end;
	const struct history *history;
	size_t node; /* 0 if no mapping covers it */
};

void history_init(struct history *history);
void history_clear(struct history *history);

/* No lookup may run meanwhile. */
void history_add(struct history *history, const struct mapping *mapping);

/* The same for a mapping that may be older than some others. */
void history_insert(struct history *history, const struct mapping *mapping);

static inline struct mapping *history_item(const struct history *history, guint index)
{
	return &g_array_index(history->mappings, struct mapping, index);
}

/* How many mappings may have been made by @time; or, if @surely, how many must have been. */
guint history_count(const struct history *history, u64 time, bool surely);

struct cell history_cell(const struct history *history, u64 address);

/* The last of the first @count mappings that covers @cell, or NULL. @count becomes its index. */
const struct mapping *cell_previous(const struct cell *cell, guint *count);

/* The first after the first @count that covers @cell, or NULL. @count comes to include it. */
const struct mapping *cell_next(const struct cell *cell, guint *count);

#endif
