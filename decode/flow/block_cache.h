/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The A64 code that the trace has reached, decoded once into blocks.
 *
 * A block belongs to a region: some addresses, and the code that was mapped there. What is cached
 * therefore outlives any change to the address space, and is simply not used while its region is
 * not mapped. A guard is a set of regions, and holds while all of them are.
 */
#ifndef TRBE_FLOW_BLOCK_CACHE_H
#define TRBE_FLOW_BLOCK_CACHE_H

#include "decode/base/a64.h"
#include "decode/flow/locator.h"
#include "decode/flow/path_store.h"

/* Guards are numbered from 1. */
#define MAX_GUARDS 65536

struct region {
	u64 start, end, bias;
	const u8 *bytes; /* those at @start; code that was patched has others than its image */
	struct trbe_image *image;
	bool waits;
	u64 probe; /* an address at which the locator gave this region */
};

/* The instructions that one atom stands for. Each array is indexed by that atom. */
struct block {
	u64 start;
	const struct region *region;
	struct a64_instruction last;
	u32 instructions;
	u32 branch;	       /* the element for its direct branch, if that stays in the region */
	u32 range[2];	       /* the element for its instructions, or 0 until that is needed */
	struct block *next[2]; /* in the same region, or NULL until that is needed */
};

struct block_cache {
	struct locator *locator;
	struct path_store *store;
	size_t offset; /* of the packets that are being decoded */
	GHashTable *regions, *blocks;
	struct block *spare;
	unsigned int spare_count;
	const struct region
		*last; /* the region that was found last, which is still mapped; or NULL */

	GArray *guards;
	GHashTable *guard_numbers;
	u8 *holds;		 /* for each guard, whether it is known to hold */
	GArray *lasting, *timed; /* those that are, by which of the locator's epochs ends that */
	u64 view_epoch, epoch, timed_epoch;
};

void block_cache_init(struct block_cache *cache, struct locator *locator, struct path_store *store);
void block_cache_clear(struct block_cache *cache);

/* Forgets the guards that rest on answers of the locator's earlier epochs. */
void block_cache_lapse(struct block_cache *cache);

/* Must come before any other call for the packets from @offset up to the next that is not a hop. */
static inline void block_cache_advance(struct block_cache *cache, size_t offset)
{
	struct locator *locator = cache->locator;

	cache->offset = offset;
	locator_advance(locator, offset);
	if (cache->epoch != locator->epoch || cache->timed_epoch != locator->timed_epoch)
		block_cache_lapse(cache);
}

/* These return NULL if there is no code at the address, or no whole block within its region. */
const struct region *block_cache_region(struct block_cache *cache, u64 address);
struct block *block_cache_find(struct block_cache *cache, u64 address);

/* The element for @block when it ends with @atom. */
u32 block_cache_range(struct block_cache *cache, struct block *block, bool atom);

/* The element for the branch that ends @block. Its target @to lies in @region. */
u32 block_cache_branch(struct block_cache *cache, struct block *block, u64 to,
		       const struct region *region);

/* The guard with the regions of @guard, which may be 0, and @region. Returns 0 if all are used. */
u32 block_cache_extend_guard(struct block_cache *cache, u32 guard, const struct region *region);

/* Asks the locator, unless holds[] knows. */
bool block_cache_check_guard(struct block_cache *cache, u32 guard);

static inline u64 block_end(const struct block *block)
{
	return block->start + (u64)A64_SIZE * block->instructions;
}

static inline struct trbe_location region_location(const struct region *region, u64 address)
{
	return (struct trbe_location){ address, region->image, address - region->bias };
}

#endif
