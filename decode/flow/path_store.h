/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What ops refer to. An element is a range or a taken branch, and a path is a sequence of elements.
 * Each is stored once, however often it runs, and is known by its number.
 *
 * One thread adds to a store, and nothing in it ever moves. Other threads may therefore read the
 * paths in the ops that it has handed them.
 */
#ifndef TRBE_FLOW_PATH_STORE_H
#define TRBE_FLOW_PATH_STORE_H

#include "decode/base/util.h"

/* Numbers start at 1, and have this many bits. */
#define STORE_NUMBER_BITS 24
#define STORE_PAGE_BITS	  12
#define STORE_PAGES	  BIT(STORE_NUMBER_BITS - STORE_PAGE_BITS)

struct element {
	union {
		struct trbe_range range;
		struct trbe_branch branch;
	};
	bool is_branch;
	u32 alone;	      /* the path that has only this element, or 0 */
	struct place *places; /* of a range; see runs.c */
};

/* An element of a path. */
struct path_step {
	u32 element : STORE_NUMBER_BITS;
	u32 offset : 8; /* of the packet that stands for it, from the path's first packet */
};

struct path {
	const struct path_step *steps;
	struct path_runs *runs; /* see runs.c */
	u32 length;
};

struct path_store {
	struct element *elements[STORE_PAGES];
	struct path *paths[STORE_PAGES];
	u32 element_count, path_count; /* the highest numbers */
	size_t size;		       /* in bytes */

	GHashTable *interned; /* the number of each element that was stored by value */
	GPtrArray *blocks;    /* all that was allocated */
	u8 *spare;
	size_t spare_size;
};

struct path_store *path_store_new(void);
struct path_store *path_store_ref(struct path_store *store);
void path_store_unref(struct path_store *store);

/* Zeroed memory that lasts as long as the store. */
void *path_store_alloc(struct path_store *store, size_t size);

/* Each returns a number. The first two add an element whether or not there is an equal one. */
u32 path_store_add_range(struct path_store *store, const struct trbe_range *range);
u32 path_store_add_branch(struct path_store *store, const struct trbe_branch *branch);
u32 path_store_intern_range(struct path_store *store, const struct trbe_range *range);
u32 path_store_add_path(struct path_store *store, const struct path_step *steps, u32 length);
u32 path_store_alone(struct path_store *store, u32 element);

/* The branch that ends the range with the number @range. */
u32 path_store_intern_branch(struct path_store *store, u32 range, const struct trbe_location *to);

static inline struct element *element_at(const struct path_store *store, u32 number)
{
	return &store->elements[number >> STORE_PAGE_BITS][number % BIT(STORE_PAGE_BITS)];
}

static inline struct path *path_at(const struct path_store *store, u32 number)
{
	return &store->paths[number >> STORE_PAGE_BITS][number % BIT(STORE_PAGE_BITS)];
}

/* The branch from the last instruction of @range. */
static inline struct trbe_branch branch_from(const struct trbe_range *range,
					     const struct trbe_location *to)
{
	u64 into = range->end - range->last_size - range->start.address;

	return (struct trbe_branch){
		.from = { range->start.address + into, range->start.image,
			  range->start.image_address + into },
		.to = *to,
		.kind = range->kind,
	};
}

#endif
