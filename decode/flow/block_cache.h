/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walker's graph of A64 code, built as the trace reaches it, with a count on each way out
 * of each block. A view is a state of an address space: within one, an address is always the same
 * code.
 */
#ifndef TRBE_FLOW_BLOCK_CACHE_H
#define TRBE_FLOW_BLOCK_CACHE_H

#include "decode/flow/a64.h"
#include "decode/flow/counts.h"

enum block_state {
	BLOCK_WHOLE,	  /* it ends in an instruction that takes an atom */
	BLOCK_UNFINISHED, /* the mapping ends first, or an opcode comes that is left to OpenCSD */
	BLOCK_UNREADABLE,
};

/* The instructions that one atom stands for. */
struct block {
	u64 start;
	u32 view;
	u32 instructions;
	enum block_state state;
	enum trbe_branch_kind kind;
	struct block *next[2]; /* by atom; NULL until it is needed, and after an indirect branch */
	u64 count[2];
	u64 target; /* of a direct branch */
	struct trbe_image *image;
	u64 bias;
	enum trbe_cause failure; /* if it is unreadable */
};

struct graph {
	struct locator locator;
	struct counts *counts;
	GHashTable *views;
	GHashTable *blocks;

	bool narrow;	/* go by the segment's timestamps where the AUX buffer is ambiguous */
	bool ambiguous; /* that was wanted */
	u32 view;	/* the current one */
	bool kernel;	/* the half of the addresses that it covers */
	bool waits;	/* in it, WFI and WFE take atoms */
};

void graph_init(struct graph *graph, const struct machine *machine, struct counts *counts);
void graph_clear(struct graph *graph);

/* Makes the view for @address and the locator's thread current. False if there is none. */
bool graph_select(struct graph *graph, u64 address);

/* Both work in the current view, and return NULL where only OpenCSD can tell. */
struct block *graph_block(struct graph *graph, u64 address);
struct block *graph_follow(struct graph *graph, struct block *block, bool taken);

/* A block that has been made already. */
struct block *graph_lookup(struct graph *graph, u32 view, u64 address);

/* Counts an indirect branch. @to is NULL if its target is unknown. */
void graph_count_edge(struct graph *graph, const struct block *from, const struct block *to,
		      u64 count);

/* Moves the blocks' counts to the counts. */
void graph_flush(struct graph *graph);

/* Drops every block and view, once flushed. */
void graph_forget(struct graph *graph);

static inline u64 block_end(const struct block *block)
{
	return block->start + (u64)A64_SIZE * block->instructions;
}

/* Whether @atom is possible at the end of @block. */
static inline bool block_accepts(const struct block *block, bool atom)
{
	return block->state == BLOCK_WHOLE &&
	       (atom || block->kind == TRBE_BRANCH_CONDITIONAL || block->kind == TRBE_BRANCH_NONE);
}

#endif
