/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What either engine makes of some segments, and what every consumer reads.
 *
 * An op is 32 bits, and says that a path ran. Ops are grouped in slices: within one, the thread and
 * the time stay the same, and execution goes on without a break. An exception, a gap or a pause is
 * a slice by itself.
 */
#ifndef TRBE_FLOW_OPS_H
#define TRBE_FLOW_OPS_H

#include "decode/flow/path_store.h"
#include "decode/input/recording.h"

/* An op's low bits say how many bytes of trace its path starts after that of the op before. */
#define OP_ADVANCE_BITS 8
#define OP_MAX_ADVANCE	(BIT(OP_ADVANCE_BITS) - 1)

static inline u32 op_path(u32 op)
{
	return op >> OP_ADVANCE_BITS;
}

static inline u32 op_advance(u32 op)
{
	return op & OP_MAX_ADVANCE;
}

/* What the unit said of time between two slices. */
struct time_reading {
	u64 stamp; /* its first timestamp there, or 0: all before had run by then, and none after */
	u32 since_count; /* 1 + the cycles from the last count to here, if a timestamp gave them; or 0 */
	bool uncounted; /* it did not know the cycles since its last count, and counts afresh */
};

struct slice {
	enum trbe_event_type type; /* TRBE_EVENT_RANGE if it has ops; it may have none */
	int pid, tid;
	u32 exceptions; /* for counting alone: those among its ops, which then have no slices */
	u64 time;	/* of a timestamp before it; 0 if it has the time of the slice before */
	u64 arrival; /* the time that it has instead if the slice before is of another thread; or 0 */
	u64 cycles; /* that the unit counted between the slice before and this one */
	struct time_reading reading;
	u64 position; /* in the AUX ring, from which its first op advances */
	union {
		struct {
			u32 first_op, op_count;
			u32 first_run, run_count; /* after ops_find_runs() */
			u64 instructions;
			u64 pace; /* after ops_find_paces(); 0 without cycle counts */
		};
		struct {
			struct trbe_exception exception;
			u64 handler;
		};
		struct trbe_gap gap;
	};
};

/* Why the walker leaves a segment to OpenCSD. */
enum decline {
	DECLINE_NONE,
	DECLINE_REQUESTED, /* the user asked for OpenCSD */
	DECLINE_UNSUPPORTED,
	DECLINE_AARCH32,
	DECLINE_Q_ELEMENT,
	DECLINE_TRANSACTION,
	DECLINE_RESET,
	DECLINE_UNKNOWN_OPCODE,
	DECLINE_BAD_PACKET,
	DECLINE_INCONSISTENT,
	NR_DECLINES,
};

/* Bytes of segments, by why the walker declined them. */
struct engine_stats {
	u64 bytes[NR_DECLINES];
};

struct ops {
	struct path_store *store; /* a reference; or NULL, if there are no ops */
	u32 *items;
	size_t count, capacity;
	GArray *slices;
	u64 skipped_bytes; /* before the first sync of an AUX buffer whose start is explained */
	bool has_cycles;   /* a segment had cycle counts, and they were wanted */
	struct engine_stats stats; /* of the segments that begin in these ops */

	struct run *runs;
	size_t run_capacity;
};

void ops_init(struct ops *ops);
void ops_clear(struct ops *ops);

/* Empties @ops, for paths from @store. */
void ops_reset(struct ops *ops, struct path_store *store);

/* Makes @ops those of an AUX buffer that has no bytes: one gap. */
void ops_set_gap(struct ops *ops, const struct aux_buffer *aux);
struct slice gap_of_aux(const struct aux_buffer *aux);

/*
 * Drops the ops of the slices from @first on, which are ranges and gaps only, and puts a gap like
 * @like in the place of each thread's stretch. Times and cycles stay. Returns the last gap, whose
 * size is for the caller to set. There must be such a slice.
 */
struct slice *ops_take_back(struct ops *ops, guint first, const struct trbe_gap *like);

/* The slow part of ops_reserve(). */
void ops_grow(struct ops *ops, size_t count);

/* Makes room for @count more ops, and returns where they go. */
static inline u32 *ops_reserve(struct ops *ops, size_t count)
{
	if (G_UNLIKELY(ops->capacity - ops->count < count))
		ops_grow(ops, count);
	return ops->items + ops->count;
}

static inline struct slice *slice_at(const struct ops *ops, guint index)
{
	return &g_array_index(ops->slices, struct slice, index);
}

/* Adds to @slice the @cycles and the reading of a slice without ops that it follows. */
static inline void slice_inherit(struct slice *slice, u64 cycles, const struct time_reading *empty)
{
	struct time_reading *reading = &slice->reading;

	if (!reading->since_count && !reading->uncounted && !slice->cycles)
		reading->since_count = empty->since_count;
	reading->stamp = empty->stamp ?: reading->stamp;
	reading->uncounted |= empty->uncounted;
	slice->cycles += cycles;
}

/*
 * A timestamp may tell of cycles that the next count then includes. @told is how many those are.
 * Returns whether the cycles up to @slice are known, and in @cycles those that are new.
 */
static inline bool slice_new_cycles(const struct slice *slice, u64 *told, u64 *cycles)
{
	const struct time_reading *reading = &slice->reading;
	u64 beyond = reading->since_count - !!reading->since_count;

	if (!slice->cycles && !reading->since_count && !reading->uncounted)
		return false;
	if (reading->uncounted)
		*told = 0;
	*cycles = slice->cycles + beyond - MIN(slice->cycles + beyond, *told);
	*told = *told + *cycles - slice->cycles;
	return true;
}

/* All of an event but what an op's element adds. */
static inline struct trbe_event event_of_slice(const struct slice *slice, int cpu)
{
	struct trbe_event event = {
		.type = slice->type,
		.cpu = cpu,
		.pid = slice->pid,
		.tid = slice->tid,
		.time = slice->time,
		.position = slice->position,
		.cycles = slice->cycles,
		.handler = slice->type == TRBE_EVENT_EXCEPTION ? slice->handler : TRBE_NO_ADDRESS,
	};

	if (slice->type == TRBE_EVENT_GAP)
		event.gap = slice->gap;
	else if (slice->type == TRBE_EVENT_EXCEPTION)
		event.exception = slice->exception;
	return event;
}

#endif
