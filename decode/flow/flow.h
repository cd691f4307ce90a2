/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules that both engines follow to turn what they find into ops. A flow knows where execution
 * must go on, so that it can give each branch its target and notice when the trace and the code
 * disagree.
 */
#ifndef TRBE_FLOW_FLOW_H
#define TRBE_FLOW_FLOW_H

#include "decode/flow/locator.h"
#include "decode/flow/ops.h"

/* A unit's return stack has up to 16 entries. Ours may be deeper, since it only has to have those. */
#define RETURN_STACK_DEPTH 64

/* The addresses after the calls that have not returned. Bit 0 marks T32. */
struct return_stack {
	bool enabled;
	unsigned int depth;
	u64 slots[1 + RETURN_STACK_DEPTH]; /* the newest is at @depth, and the first is not used */
};

/* Forgets all but the newest @depth entries. */
static inline void return_stack_trim(struct return_stack *stack, unsigned int depth)
{
	memmove(stack->slots + 1, stack->slots + 1 + stack->depth - depth, depth * sizeof(u64));
	stack->depth = depth;
}

/* What a consumer needs beside the paths. */
enum detail {
	DETAIL_COUNTS, /* nothing: no times, no pauses, no positions, and only the number of exceptions */
	DETAIL_CYCLES,	/* as the next for a segment that has cycle counts, and else as the last */
	DETAIL_EVENTS,	/* all of those, and cycle counts */
	DETAIL_CALLS,	/* those, and runs */
	DETAIL_INLINED, /* the same, with runs that each lie in one inlined copy or in none */
};

struct flow {
	struct ops *ops;
	struct locator locator;
	const struct segment *segment;
	enum detail detail;
	bool only_counts, has_cycles; /* of this segment */
	size_t offset;		      /* of the packet being decoded */

	u64 pc;	      /* the next instruction, or TRBE_NO_ADDRESS */
	bool running; /* something has run since the last pause or gap */
	struct return_stack returns;

	/* Where a thread met a breakpoint that its code does not have, until it goes on; or 0. */
	struct {
		u64 address;
		int tid;
	} probe;

	/* A range whose taken branch waits for its target; @range is 0 if there is none. */
	struct {
		u32 range;
		int pid, tid;
		u64 position;
	} branch;

	bool handler_waits; /* the last slice is an exception, and the next address is where it went */
	bool gap_waits;	    /* for its end, which gives its size */
	struct slice gap;
	guint gap_slot; /* if it is among the slices already, its index plus one */

	/* What a contradiction would take back. */
	struct {
		bool tracked;  /* see flow_track_doubt() */
		guint first;   /* the first slice since the trace confirmed the path */
		bool anchored; /* nothing has run since the trace gave the address */
	} doubt;

	struct slice *slice;	     /* the one that takes the next op, or NULL */
	u64 position;		     /* of its last op */
	u64 time, cycles;	     /* for the next slice */
	struct time_reading reading; /* likewise */
	u64 timestamp;		     /* the last, as the unit gave it */

	/* The slices since the thread came in, while they wait for a timestamp. */
	struct {
		bool waits;
		bool doubtful; /* the segment has just begun, so the thread may have been there before */
		guint first;
		size_t offset;
		int tid;
	} arrival;
};

void flow_init(struct flow *flow, const struct machine *machine, enum detail detail);
void flow_clear(struct flow *flow);

static inline bool flow_only_counts(const struct flow *flow)
{
	return flow->only_counts;
}

/* Starts on @segment, which must stay valid, and returns the offset of its first sync. */
size_t flow_begin(struct flow *flow, const struct segment *segment, struct ops *ops);
void flow_end(struct flow *flow);

/*
 * From here to the segment's end, an inconsistent gap takes back what was decoded since the trace
 * last confirmed the path. The walker has no need of this, since it declines at a contradiction.
 *
 * An address confirms the path if the code had led there: that of a sync, an exception or a source,
 * or a broadcast one. The target of an indirect branch does not, since any would have been believed.
 * What follows an exception, a pause or another kind of gap does not rest on what came before.
 */
void flow_track_doubt(struct flow *flow);
void flow_confirm(struct flow *flow);

/* Whether the ops so far are final. If so, they may be taken, and the ops reset. */
bool flow_hand_over(struct flow *flow);

/* Instructions ran. @target is that of a taken branch, or TRBE_NO_ADDRESS if it comes later. */
void flow_range(struct flow *flow, const struct trbe_range *range, u64 target);

/* A path without a branch ran, up to @end. No branch or gap may be waiting. */
void flow_path(struct flow *flow, u32 path, u32 instructions, u64 end);

/* The trace says where execution is. */
void flow_address(struct flow *flow, u64 address);

/* Whether flow_address() would find that @address contradicts the path so far. */
static inline bool flow_contradicts(const struct flow *flow, u64 address)
{
	return flow->running && flow->pc != TRBE_NO_ADDRESS && flow->pc != address;
}

/* Of the branch that waits for its target. */
static inline enum trbe_branch_kind flow_waiting_kind(const struct flow *flow)
{
	return element_at(flow->ops->store, flow->branch.range)->range.kind;
}

/*
 * A P0 element has come with no address after an indirect branch, which therefore went to the top
 * of the return stack. Pops that, or returns TRBE_NO_ADDRESS if it cannot be so.
 */
u64 flow_pop_return(struct flow *flow);

void flow_exception(struct flow *flow, unsigned int type, u64 return_address);
void flow_pause(struct flow *flow);
void flow_timestamp(struct flow *flow, u64 timestamp);

/* A cycle count, or 0 for an unknown one; and the cycles since then that a timestamp gives. */
void flow_cycles(struct flow *flow, u32 cycles);
void flow_cycles_so_far(struct flow *flow, u32 cycles);

/* Opens a gap, which lasts until the next event. @code, if given, is what @address lacks. */
void flow_lose(struct flow *flow, enum trbe_cause cause, const struct code *code, u64 address);

/* Opens a gap for code that cannot be read at @address, and returns its cause. */
enum trbe_cause flow_lose_code(struct flow *flow, u64 address);

/* Loses all from the current packet to the next sync, and returns the offset of that. */
size_t flow_lose_sync(struct flow *flow, enum trbe_cause cause);

/* After a Discard, which ends at @from, nothing may come before a sync. Returns its offset. */
size_t flow_discard(struct flow *flow, size_t from);

/* If the bytes from @from to the next sync are padding, returns the offset of that; else @from. */
size_t flow_skip_padding(struct flow *flow, size_t from);

/* The segment ends inside the current packet. */
void flow_cut_packet(struct flow *flow);

/* Makes flow->slice ready for ops of the current thread, from the current packet on. */
void flow_open_slice(struct flow *flow);

/* The range with that number, at @position, ends in a branch whose target is yet to come. */
void flow_await_target(struct flow *flow, u32 range, u64 position);

#endif
