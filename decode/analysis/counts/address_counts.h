/* SPDX-License-Identifier: GPL-2.0 */
/* How often each instruction of one image ran, from ranges that may overlap. */
#ifndef TRBE_ANALYSIS_COUNTS_ADDRESS_COUNTS_H
#define TRBE_ANALYSIS_COUNTS_ADDRESS_COUNTS_H

#include "decode/analysis/counts/counts.h"

/* The count from this address up to that of the next level. */
struct level {
	u64 address, count;
};

/* An array of levels. Add ranges, finish it, and then search it. */
GArray *levels_new(void);
void levels_add(GArray *levels, u64 start, u64 end, u64 count);
void levels_finish(GArray *levels);

/* The highest count from @start up to @end. */
u64 levels_peak(const GArray *levels, u64 start, u64 end);

static inline u64 levels_at(const GArray *levels, u64 address)
{
	return levels_peak(levels, address, address + 1);
}

/* One image's part of some counts. */
struct image_counts {
	struct trbe_image *image;
	GArray *levels;
	GArray *paces;	/* levels too, of the ranges' paces */
	GArray *ranges; /* of struct range_count, by their starts */
	GArray *edges;	/* of struct edge_count: those that leave from it, by their sources */
};

/* A table of struct image_counts by image, of those that ran. */
GHashTable *counts_by_image(const struct counts *counts);

/* The cycles of the instruction at @address. @sum starts as 0, and goes from one to the next. */
u64 next_cycles(const struct image_counts *counts, u64 address, u64 *sum);

/* The edges from @address: returns the first, and their number in @count. */
const struct edge_count *edges_from(const struct image_counts *counts, u64 address, size_t *count);

#endif
