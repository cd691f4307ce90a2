/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives one thread's marks their cycles and times.
 *
 * The trace has cycle counts and timestamps only now and then, so marks wait for the next of each.
 * Between two counts, cycles are shared out by instructions; between two timestamps, time is shared
 * out by cycles. If the thread was out of sight in between, what it ran keeps the pace that it had
 * before, and the rest of the time goes to where it stopped.
 */
#ifndef TRBE_ANALYSIS_TIMELINE_THREAD_CLOCK_H
#define TRBE_ANALYSIS_TIMELINE_THREAD_CLOCK_H

#include "decode/analysis/timeline/marks.h"
#include "decode/input/switches.h"
#include "decode/run/merge.h"

/* What all threads' clocks share. */
struct clock_setup {
	struct mark_sink *sink;
	struct recording *recording;
	enum trbe_clock clock;
	bool timed; /* if not, marks keep the time that they are given */
};

struct thread_clock {
	const struct clock_setup *setup;
	struct timeline_track track;
	u64 instructions; /* all that the thread has run; the clock's user adds to this */
	bool stopped;

	struct timeline_mark *marks; /* those that wait */
	size_t count, capacity;
	size_t with_cycles;   /* the first so many have their cycles */
	unsigned int resumes; /* among them all */

	/* The last place at which the cycles were settled. */
	u64 cycles, cycled_instructions;
	u64 told; /* see slice_new_cycles() */
	double cycles_per_instruction;
	bool counted;

	const struct aux_buffer *aux; /* of the thread's last slice */
	u64 stamp, limit;	      /* what waits ran between these times */
	u64 placed, placed_cycles;    /* how far marks have been passed on */
	u64 last_time;		      /* of the last of those */
	double pace;		      /* nanoseconds for a cycle, or 0 if that is not known yet */

	const GArray *switches; /* or NULL */
	guint next_switch;
};

void thread_clock_init(struct thread_clock *clock, const struct clock_setup *setup,
		       struct timeline_track track);

/* Passes on the marks that still wait. */
void thread_clock_finish(struct thread_clock *clock);

void thread_clock_grow(struct thread_clock *clock);

/* A mark after the instructions so far. It may be changed until the clock is next told of a slice. */
static inline struct timeline_mark *thread_clock_mark(struct thread_clock *clock,
						      enum mark_type type, u32 label)
{
	struct timeline_mark *mark;

	if (G_UNLIKELY(clock->count == clock->capacity))
		thread_clock_grow(clock);
	mark = &clock->marks[clock->count++];
	*mark = (struct timeline_mark){ type, .label = label, .instructions = clock->instructions };
	return mark;
}

/* Takes what the trace says of time before a slice of the thread. */
void thread_clock_see(struct thread_clock *clock, const struct merged *merged);

/* Comes before that, if another thread ran up to the slice with no pause between them. */
void thread_clock_hand_over(struct thread_clock *from, struct thread_clock *to,
			    const struct merged *merged);

/* Each does nothing if the thread is in that state already. @shown: its waits get marks. */
void thread_clock_stop(struct thread_clock *clock);
void thread_clock_resume(struct thread_clock *clock, bool shown);

#endif
