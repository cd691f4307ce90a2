/* SPDX-License-Identifier: GPL-2.0 */
/* Exact counts, by image address. Counts add up in any order. */
#ifndef TRBE_ANALYSIS_COUNTS_COUNTS_H
#define TRBE_ANALYSIS_COUNTS_COUNTS_H

#include "decode/flow/pace.h"
#include "decode/image/symbol_range.h"

/* In each of these, the fields before the counts are the key. */

struct range_count {
	struct trbe_image *image;
	u64 start, end;
	enum trbe_isa isa;
	enum trbe_branch_kind kind; /* of the last instruction */
	u32 instructions;
	u8 last_size;
	u64 count;
	u64 taken; /* of those, the times that it ended in a taken branch */
	u64 pace;  /* of any one of its instructions, summed over those times; see pace.h */
};

static inline struct range_cursor range_cursor_of_count(const struct range_count *range,
							bool inlined)
{
	return (struct range_cursor){ range->image,	   range->start, range->end,
				      range->instructions, range->isa,	 inlined };
}

/* A taken branch. Where the target's code is unknown, @to_image is NULL and @to is 0. */
struct edge_count {
	struct trbe_image *from_image, *to_image;
	u64 from, to;
	enum trbe_branch_kind kind;
	u64 count;
};

struct counts {
	GHashTable *ranges;  /* a set of struct range_count */
	GHashTable *edges;   /* of struct edge_count */
	GHashTable *threads; /* of struct trbe_thread, with a sum of paces as its cycles */
	GHashTable *losses;  /* of struct trbe_loss */
	u64 exceptions;
	u64 overwritten_bytes;
	struct engine_stats stats;
};

void counts_init(struct counts *counts);
void counts_clear(struct counts *counts);

void counts_add_range(struct counts *counts, const struct trbe_range *range, u64 count, u64 pace);
void counts_add_branch(struct counts *counts, const struct trbe_branch *branch, u64 count);
void counts_add_thread(struct counts *counts, const struct trbe_thread *thread);
void counts_add_loss(struct counts *counts, const struct trbe_loss *loss);

/* Adds @from to @counts, and empties it. */
void counts_move(struct counts *counts, struct counts *from);

#endif
