/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ops as a consumer that follows calls wants them. A run is all the ranges from where execution
 * enters a function, or comes back to it, to where it calls, returns or leaves in another way.
 */
#ifndef TRBE_FLOW_RUNS_H
#define TRBE_FLOW_RUNS_H

#include "decode/flow/ops.h"

/* Where a range starts, or runs on into another function. It lasts as long as its store. */
struct place {
	struct trbe_location location;
	const struct trbe_symbol *symbol; /* or NULL */
	const struct trbe_inline *copy;	  /* or NULL */
	u32 instructions;		  /* from here to the next place, or to the range's end */
	bool sets_jump;			  /* the function is setjmp() or its like */
	bool cold;			  /* it is a part that the compiler has split off another */
	bool switches; /* it loads the stack pointer, as a switch of stacks does */
	struct place *next;
};

static inline bool is_start(const struct place *place)
{
	return place->symbol && place->symbol->start == place->location.image_address;
}

struct run {
	const struct place *start; /* NULL if this is only the branch that ends an earlier run */
	u64 end;		   /* the address after its last instruction */
	u64 target;		   /* of the taken branch that ends it; or else @end */
	u64 instructions : 56;
	u64 kind : 8; /* of that branch, or TRBE_BRANCH_NONE */
};

/*
 * What a path does to the call stack. It is worked out when the path first runs. A slice's runs are
 * those of its paths in order, with neighbours joined.
 */
struct path_runs {
	struct run lead; /* the branch that the path starts with, if @lead.kind is set */
	const void *first_function, *last_function;
	u32 first_joins; /* see join_mask() in runs.c */
	u32 count;
	struct run runs[];
};

/*
 * Fills in the runs of each slice. Only the thread that adds to the store may call it, and always
 * with the same @inlined, which makes each inlined copy count as a function.
 */
void ops_find_runs(struct ops *ops, bool inlined);

/* As in the counts, all of an image's code that is in no known function counts as one. */
static inline const void *function_key(const struct trbe_image *image,
				       const struct trbe_symbol *symbol)
{
	return symbol ? (const void *)symbol : image;
}

#endif
