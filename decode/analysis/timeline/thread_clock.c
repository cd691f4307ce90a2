// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/timeline/thread_clock.h"

#include "decode/input/clocks.h"

/* If this many marks wait for a timestamp, they are placed by the thread's pace. */
#define MAX_WAITING 65536

/* A thread that stops keeps room for at most this many marks. */
#define IDLE_CAPACITY 1024

/*
 * A core runs instructions out of order, and its unit reads the counter a little after the one that
 * it stamps. So bounds are wider by these, and by a tick of the counter.
 */
#define STAMP_DOUBT_CYCLES 128
#define STAMP_DOUBT_NS	   100

/* One stall must not set the pace, which therefore slows by at most this factor at a timestamp. */
#define MAX_SLOWING 1.25

void thread_clock_init(struct thread_clock *clock, const struct clock_setup *setup,
		       struct timeline_track track)
{
	*clock = (struct thread_clock){
		.setup = setup,
		.track = track,
		.stopped = true,
		.cycles_per_instruction = 1,
		.switches = setup->timed ? switches_of(setup->recording, track.tid) : NULL,
	};
}

void thread_clock_grow(struct thread_clock *clock)
{
	clock->capacity = 2 * clock->capacity + 64;
	clock->marks = g_renew(struct timeline_mark, clock->marks, clock->capacity);
}

/* The limit keeps the arithmetic in range, whatever times a damaged capture has. */
static u64 time_of(const struct thread_clock *clock, u64 time)
{
	time = time_on_clock(clock->setup->recording, clock->setup->clock, time);
	return MIN(time, BIT(62));
}

static u64 unsettled_instructions(const struct thread_clock *clock)
{
	return clock->instructions - clock->cycled_instructions;
}

/* The instructions since the cycles were last settled took @cycles. */
static void settle_cycles(struct thread_clock *clock, u64 cycles)
{
	u64 instructions = unsettled_instructions(clock);
	double each = instructions ? (double)cycles / (double)instructions : 0;

	for (; clock->with_cycles < clock->count; clock->with_cycles++) {
		struct timeline_mark *mark = &clock->marks[clock->with_cycles];
		s64 since = (s64)(mark->instructions - clock->cycled_instructions);

		mark->cycles = clock->cycles + ((s64)(2 * each * (double)since) + 1) / 2;
	}
	clock->cycles += cycles;
	clock->cycled_instructions = clock->instructions;
}

/* The next count makes up for the error of this guess. */
static void guess_cycles(struct thread_clock *clock)
{
	u64 cycles = (u64)((double)unsettled_instructions(clock) * clock->cycles_per_instruction);

	clock->told += cycles;
	settle_cycles(clock, cycles);
}

/* An instruction whose cycles the unit did not count is taken to need one. */
static bool count_cycles(struct thread_clock *clock, const struct slice *slice)
{
	u64 instructions = unsettled_instructions(clock), cycles;

	if (!slice_new_cycles(slice, &clock->told, &cycles))
		return false;
	if (slice->reading.uncounted)
		cycles += instructions;
	else if (slice->cycles && instructions)
		clock->cycles_per_instruction = (double)cycles / (double)instructions;
	clock->counted = true;
	settle_cycles(clock, cycles);
	return true;
}

static void pass_on(struct thread_clock *clock, const struct timeline_mark *marks, size_t count,
		    const struct timeline_span *span)
{
	if (count)
		clock->setup->sink->take(clock->setup->sink, &clock->track, marks, count, span);
}

/* Tells of each time that the thread was off its CPU, between its last mark and @resume. */
static void pass_on_waits(struct thread_clock *clock, const struct timeline_mark *resume)
{
	const struct thread_switch *all = (const void *)clock->switches->data;

	for (; clock->next_switch + 1 < clock->switches->len; clock->next_switch++) {
		const struct thread_switch *off = &all[clock->next_switch];
		u64 ends[2] = { time_of(clock, off[0].time), time_of(clock, off[1].time) };
		struct timeline_mark mark = *resume;

		if (ends[0] >= resume->time)
			return;
		if (off[0].state == THREAD_RUNS || off[1].state != THREAD_RUNS ||
		    ends[1] <= clock->last_time)
			continue;
		mark.label = off->state == THREAD_WAITS ? LABEL_WAIT : LABEL_PREEMPTED;
		mark.wanted = false;
		for (int i = 0; i < 2; i++) {
			mark.type = i ? MARK_END : MARK_WAIT;
			mark.time = CLAMP(ends[i], clock->last_time, resume->time);
			pass_on(clock, &mark, 1,
				&(struct timeline_span){ MIN(ends[i], mark.time),
							 MAX(ends[i], mark.time), clock->counted });
		}
		/* The trace went on into this wait, and may stop again before its end. */
		if (ends[1] > resume->time)
			return;
		clock->last_time = mark.time;
	}
}

static struct timeline_span span_up_to(const struct thread_clock *clock, u64 latest)
{
	const struct time_conv_body *counter = &clock->setup->recording->clock;
	u64 slack = STAMP_DOUBT_NS + (u64)(STAMP_DOUBT_CYCLES * clock->pace) +
		    (counter->mult >> counter->shift);

	return (struct timeline_span){ clock->stamp - MIN(clock->stamp, slack), latest + slack,
				       clock->counted };
}

/* Gives each cycle the time @pace, and each resume the time @pause before it. */
static void place_marks(struct thread_clock *clock, double pace, u64 pause,
			const struct timeline_span *span)
{
	u64 start = clock->placed;
	size_t first = 0;

	for (size_t i = 0; i < clock->count; i++) {
		struct timeline_mark *mark = &clock->marks[i];

		if (G_UNLIKELY(mark->type == MARK_RESUME))
			start += pause;
		mark->time =
			start + (s64)(pace * (double)(s64)(mark->cycles - clock->placed_cycles));
		if (G_UNLIKELY(mark->type == MARK_RESUME) && mark->wanted && clock->switches) {
			pass_on(clock, clock->marks + first, i - first, span);
			pass_on_waits(clock, mark);
			first = i;
		}
		clock->last_time = mark->time;
	}
	if (clock->marks)
		pass_on(clock, clock->marks + first, clock->count - first, span);
	clock->placed = start + (u64)(pace * (double)(clock->cycles - clock->placed_cycles));
}

/* Passes on all marks, which happened by the time @end. If @exact, the thread has just reached it. */
static void place(struct thread_clock *clock, u64 end, bool exact)
{
	unsigned int pauses = clock->resumes + clock->stopped;
	struct timeline_span span = span_up_to(clock, end);
	double room = (double)(end - MIN(end, clock->placed)), cycles, pace;

	guess_cycles(clock);
	cycles = (double)(clock->cycles - clock->placed_cycles);
	pace = cycles ? room / cycles : 0;
	if (!exact || pauses)
		pace = MIN(pace, clock->pace ?: 1);
	else if (pace)
		clock->pace = clock->pace ? MIN(pace, clock->pace * MAX_SLOWING) : pace;

	if (clock->setup->timed)
		place_marks(clock, pace,
			    exact && pauses ? (u64)(MAX(room - pace * cycles, 0) / pauses) : 0,
			    &span);
	else
		pass_on(clock, clock->marks, clock->count,
			&(struct timeline_span){ .counted = clock->counted });
	clock->placed_cycles = clock->cycles;
	clock->count = clock->with_cycles = clock->resumes = 0;
}

static void see_stamp(struct thread_clock *clock, u64 time)
{
	time = MAX(time, clock->stamp);
	place(clock, time, true);
	clock->stamp = time;
	clock->placed = MAX(clock->placed, time);
}

static void see_reading(struct thread_clock *clock, const struct slice *slice)
{
	bool counted = count_cycles(clock, slice);

	if (!clock->setup->timed && (counted || (!clock->counted && clock->count > IDLE_CAPACITY)))
		place(clock, 0, false);
	else if (clock->setup->timed && slice->reading.stamp)
		see_stamp(clock, time_of(clock, slice->reading.stamp));
	else if (clock->count > MAX_WAITING)
		place(clock, clock->limit, false);
}

/* The end of one AUX buffer and the beginning of a later one bound the trace as timestamps do. */
static void enter_aux_buffer(struct thread_clock *clock, const struct aux_buffer *aux)
{
	u64 begin = time_of(clock, aux->begin);

	clock->aux = aux;
	if (!clock->setup->timed)
		return;
	if (begin >= clock->limit) {
		thread_clock_stop(clock);
		see_stamp(clock, clock->limit);
		see_stamp(clock, begin);
	}
	clock->limit = MAX(clock->limit, time_of(clock, aux->end));
}

void thread_clock_see(struct thread_clock *clock, const struct merged *merged)
{
	if (G_UNLIKELY(merged->aux != clock->aux))
		enter_aux_buffer(clock, merged->aux);
	/* A gap's timestamp may be from inside it, and its cycles are of instructions that are lost. */
	if (G_UNLIKELY(merged->slice.type == TRBE_EVENT_GAP))
		thread_clock_stop(clock);
	if (G_LIKELY(!clock->stopped))
		see_reading(clock, &merged->slice);
	else
		see_reading(clock, &(struct slice){ .reading.stamp = merged->slice.reading.stamp });
}

void thread_clock_hand_over(struct thread_clock *from, struct thread_clock *to,
			    const struct merged *merged)
{
	see_reading(from, &merged->slice);
	guess_cycles(from);
	to->told = from->told;
	to->counted |= from->counted;
	thread_clock_stop(from);
}

void thread_clock_stop(struct thread_clock *clock)
{
	if (clock->stopped)
		return;
	if (!clock->count && clock->capacity > IDLE_CAPACITY) {
		g_clear_pointer(&clock->marks, g_free);
		clock->capacity = 0;
	}
	thread_clock_mark(clock, MARK_STOP, 0);
	guess_cycles(clock);
	clock->told = 0;
	clock->stopped = true;
}

void thread_clock_resume(struct thread_clock *clock, bool shown)
{
	if (!clock->stopped)
		return;
	thread_clock_mark(clock, MARK_RESUME, 0)->wanted = shown;
	clock->resumes++;
	clock->stopped = false;
}

void thread_clock_finish(struct thread_clock *clock)
{
	place(clock, MAX(clock->limit, clock->stamp), false);
	g_free(clock->marks);
}
