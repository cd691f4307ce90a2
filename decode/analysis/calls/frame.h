/* SPDX-License-Identifier: GPL-2.0 */
/* A frame of a call stack, and a caller, which is the same frame as an unwinder would give it. */
#ifndef TRBE_ANALYSIS_CALLS_FRAME_H
#define TRBE_ANALYSIS_CALLS_FRAME_H

#include <trbe/calls.h>

#include "decode/base/a64.h"
#include "decode/flow/runs.h"

/* How the last instruction went on. What it does to the stack shows only when the next one runs. */
struct onward {
	enum trbe_branch_kind kind;
	u64 target; /* or TRBE_NO_ADDRESS */
	u64 link;   /* the address after the instruction */
};

#define ONWARD_NOWHERE ((struct onward){ TRBE_BRANCH_NONE, TRBE_NO_ADDRESS, TRBE_NO_ADDRESS })

/* Where a thread was when it took an exception. */
struct suspension {
	bool active;
	bool trapped; /* by an instruction, which the kernel may emulate */
	u64 resume;
	struct onward onward;
};

struct frame {
	struct trbe_frame public;
	u64 link;	/* where it returns to, or TRBE_NO_ADDRESS */
	u64 landing;	/* where its last setjmp() returned to, or TRBE_NO_ADDRESS */
	bool cold;	/* it is a part of the function below */
	bool sets_jump; /* it is setjmp(), or has taken its place */
	bool switches;	/* it loads the stack pointer */

	/* If it is detached, its callers are those of this lineage from the index @level on. */
	guint level;
	struct lineage *lineage;

	const struct trbe_symbol *replaced; /* if it switches, and came by a tail call */
	struct suspension interrupted;	    /* if it is a handler */
};

struct caller {
	struct trbe_location location;	  /* where it will go on; the image may be NULL */
	const struct trbe_symbol *symbol; /* or NULL */
	bool interrupted : 1;		  /* it is stopped at @location, and has made no call */
	bool after_hole : 1;		  /* frames may be missing between it and the one before */
	bool vague : 1;			  /* @location is only somewhere in the function */
};

static inline bool is_function_of(const struct trbe_frame *frame, const struct place *place)
{
	return frame->symbol == place->symbol && frame->location.image == place->location.image;
}

static inline bool name_has(const struct trbe_symbol *symbol, const char *part)
{
	return symbol && strstr(symbol->name, part);
}

/* The index of the frame at @index, or of the function whose cold part it is. */
static inline guint owner_of(const struct frame *frames, guint index)
{
	return index - (index && frames[index].cold);
}

/* The instruction that it has come to: its call, or the one at which it was interrupted. */
static inline struct trbe_location caller_site(const struct caller *caller)
{
	struct trbe_location site = caller->location;
	u64 back = caller->interrupted || caller->vague ? 0 : A64_SIZE;

	site.address -= back;
	site.image_address -= back;
	return site;
}

/* @frame as a caller that goes on at @address. */
struct caller caller_in(const struct frame *frame, u64 address);

/*
 * Appends the callers of the frame at @index to an array of struct caller, innermost first. It ends
 * with a frame whose own caller is not among @frames, and returns the index of that.
 */
guint append_callers(GArray *callers, const struct frame *frames, guint index);

/* Appends frames that stand for @count callers, and makes the last the caller of @callee. */
void append_frames(GArray *frames, const struct caller *callers, guint count, bool rooted,
		   struct frame *callee);

#endif
