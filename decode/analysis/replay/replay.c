// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/replay/replay.h"

#include "decode/analysis/calls/kept_callers.h"
#include "decode/analysis/replay/subject.h"

#define WINDOW_SIZE BIT(19)

struct replay {
	struct course course;
	struct program *program;
	const struct stop *ending; /* or NULL */
	int first_thread;

	u64 tail; /* the bytes that the survey covers; see lengthen_tail() */
	struct survey *survey;
	u64 window_size;
	struct windows windows;
	struct pose scratch;

	u64 cursor; /* the tick of what comes next */

	/* The last motion. */
	bool backward;
	bool at_gap;
	u64 brink;   /* if so, the tick up to which there is no breakpoint */
	u64 origin;  /* where it started, if it was a step of one thread alone; or NO_TICK */
	u64 stepped; /* the instruction that such a step passed */
};

static bool is_whole(const struct replay *replay)
{
	return replay->tail == UINT64_MAX || replay->survey->has_start;
}

static const struct item *item_at(struct replay *replay, u64 tick)
{
	return window_find(window_at(&replay->windows, tick), tick);
}

/* Without times, the last mapping of an address stands. */
static void put_cursor(struct replay *replay, u64 tick)
{
	const struct window *window = window_at(&replay->windows, tick);
	struct trbe_location running = { 0 };
	u64 time = 0;

	replay->cursor = tick;
	if (window->items->len) {
		const struct item *item = window_item(window, window_index(window, tick));

		running = (struct trbe_location){ item->address, item->image,
						  item->address - item->bias };
		time = item->time;
	}
	program_seek(replay->program, time && tick < replay->survey->end ? time : UINT64_MAX,
		     &running);
}

/* Each survey ends with the same ticks as the one before. */
bool replay_widen(struct replay *replay)
{
	struct course course = replay->course;
	u64 tail = replay->tail, added;
	struct survey *survey;

	lengthen_tail(course.capture, &tail, &course.scope);
	survey = survey_new(&course, replay->program);
	if (!survey)
		return false;

	added = survey->end - (replay->survey ? replay->survey->end : 0);
	windows_clear(&replay->windows);
	g_clear_pointer(&replay->survey, survey_free);
	replay->survey = survey;
	replay->tail = tail;
	windows_init(&replay->windows, survey, replay->window_size);
	replay->cursor = MIN(replay->cursor + added, survey->end);
	replay->brink += added;
	if (replay->origin != NO_TICK) {
		replay->origin += added;
		replay->stepped += added;
	}
	return true;
}

/* What the recorder saw of the thread when the process ended, if it has not run since the cursor. */
static const struct kept_thread *kept_at_cursor(const struct replay *replay, int tid)
{
	const struct kept_thread *kept = replay->ending ? stop_thread(replay->ending, tid) : NULL;
	const struct thread_life *life = survey_thread(replay->survey, tid);

	if (!kept || replay->cursor < replay->survey->last_loss ||
	    (life && (replay->cursor < life->end_tick || life->time > kept->time)))
		return NULL;
	return kept;
}

bool replay_pose(struct replay *replay, int tid, struct pose *pose)
{
	const struct window *window = window_at(&replay->windows, replay->cursor);
	const struct kept_thread *kept = kept_at_cursor(replay, tid);
	bool known = window_pose(window, replay->cursor, tid, pose);
	g_autoptr(GArray) callers = NULL;
	u64 pc;

	if (!kept)
		return known;

	/* A system call that is to be restarted has the PC at its own instruction. */
	pc = kept->registers[REGISTER_PC];
	if (known && (pose->pc == pc || pose->pc == pc + A64_SIZE)) {
		pose->pc = pc;
		pose->kept = kept;
	}
	if (pose->kept || (known && replay->cursor < replay->survey->end))
		return true;

	/* The trace does not lead to where the recorder found it. */
	callers = kept_callers(replay->course.capture, kept);
	g_array_set_size(pose->callers, 0);
	pose->pc = pc;
	pose->kept = kept;
	pose->rooted = pose_add_callers(pose, callers) && kept->whole_stack;
	return true;
}

static bool is_known(struct replay *replay, int tid)
{
	return replay_pose(replay, tid, &replay->scratch);
}

bool replay_may_learn(struct replay *replay, int tid)
{
	return !is_whole(replay) && !(is_known(replay, tid) && replay->scratch.rooted);
}

/* Only the recorder's look at the end tells a thread that has exited from one that sleeps. */
static bool exists(const struct replay *replay, const struct thread_life *life)
{
	const struct machine *machine = replay->course.capture->machine;
	const struct task *task = machine_task(machine, life->tid, UINT64_MAX);
	const struct stop *ending = replay->ending;
	bool kept = ending && stop_thread(ending, life->tid);

	if (life->end_tick <= replay->survey->begin)
		return kept;
	if (replay->cursor < life->first_tick)
		return !task || !task->forked || task->born < replay->program->time;
	return replay->cursor <= life->end_tick || kept || !ending || !ending->threads->len;
}

static int compare_ids(const void *left, const void *right)
{
	return compare(*(const int *)left, *(const int *)right);
}

GArray *replay_threads(struct replay *replay, int tid)
{
	const GPtrArray *kept = replay->ending ? replay->ending->threads : NULL;
	GArray *tids = g_array_new(FALSE, FALSE, sizeof(int));
	GHashTableIter threads;
	void *item;

	g_array_append_val(tids, tid);
	g_hash_table_iter_init(&threads, replay->survey->threads);
	while (g_hash_table_iter_next(&threads, NULL, &item)) {
		const struct thread_life *life = item;

		if (life->tid != tid && exists(replay, life))
			g_array_append_val(tids, life->tid);
	}
	for (guint i = 0; kept && i < kept->len; i++) {
		const struct kept_thread *thread = kept->pdata[i];

		if (thread->tid != tid && !survey_thread(replay->survey, thread->tid))
			g_array_append_val(tids, thread->tid);
	}
	g_array_sort(tids, compare_ids);
	return tids;
}

static u64 find_code(struct replay *replay, bool backward, int tid, u64 from)
{
	return search(&replay->windows, &(struct query){ .backward = backward, .tid = tid }, from);
}

static bool is_tick(u64 found)
{
	return found < SEARCH_INTERRUPTED;
}

/*
 * Goes as far towards @tick as there is user code, and returns the thread to report. GDB's stays if
 * it is known there. If there is no such code, nothing moves.
 */
static int approach(struct replay *replay, const struct motion *motion, u64 tick)
{
	u64 found = find_code(replay, !motion->backward, motion->alone ? motion->tid : 0, tick);
	int owner;

	if (!is_tick(found))
		return motion->tid;
	owner = item_at(replay, found)->tid;
	put_cursor(replay, found + !motion->backward);
	if (!is_known(replay, owner))
		put_cursor(replay, found);
	return is_known(replay, motion->tid) ? motion->tid : owner;
}

static struct halt halt_at_gap(struct replay *replay, u64 tick, int tid)
{
	const struct window *window = window_at(&replay->windows, tick);

	return (struct halt){ HALT_GAP, tid, *window_gap(window, window_find(window, tick)) };
}

/* The search found nothing. */
static struct halt halt_without(const struct replay *replay, const struct motion *motion, u64 found)
{
	struct halt halt = { .reason = motion->step ? HALT_THREAD_EDGE : HALT_EDGE, motion->tid };

	if (found == SEARCH_INTERRUPTED)
		halt.reason = HALT_INTERRUPTED;
	else if (motion->backward && !is_whole(replay))
		halt.reason = HALT_HORIZON;
	return halt;
}

/* The next instruction of the stepping thread, or a gap that comes first. */
static u64 find_step(struct replay *replay, const struct motion *motion, u64 from, bool crossing)
{
	struct query query = { motion->backward, .gaps = !crossing, .tid = motion->tid };

	return search(&replay->windows, &query, from);
}

static struct halt step(struct replay *replay, const struct motion *motion, bool crossing)
{
	u64 origin = replay->cursor, found = find_step(replay, motion, origin, crossing);
	u64 pc = is_known(replay, motion->tid) ? replay->scratch.pc : TRBE_NO_ADDRESS;
	bool past;

	for (;; found = find_step(replay, motion, found + 1, crossing)) {
		const struct item *item = is_tick(found) ? item_at(replay, found) : NULL;

		if (!item)
			return halt_without(replay, motion, found);
		if (item->kind == ITEM_GAP) {
			replay->brink = replay->cursor;
			return halt_at_gap(replay, found, motion->tid);
		}

		/* If the thread goes on elsewhere, as in a signal's handler, getting there is the step. */
		past = !motion->backward && pc == item->address + (found - item->tick) * A64_SIZE;
		put_cursor(replay, found + past);
		if (is_known(replay, motion->tid))
			break;

		/* It was a branch whose target the trace does not give. */
		put_cursor(replay, found);
		pc = TRBE_NO_ADDRESS;
	}
	if (motion->alone && (past || motion->backward) && !crossing) {
		replay->origin = origin;
		replay->stepped = found;
	}
	return (struct halt){ .reason = HALT_STEPPED, motion->tid };
}

/*
 * The trace of one CPU may reach further back than another's. If the user's thread has been lost
 * on the way from @from, this goes on to where its trace begins. Returns whether it did.
 */
static bool stay_with(struct replay *replay, int tid, u64 from)
{
	u64 first = is_known(replay, tid) ? NO_TICK : find_code(replay, false, tid, replay->cursor);

	if (first < from)
		put_cursor(replay, first);
	return first < from;
}

static struct halt run(struct replay *replay, const struct motion *motion, u64 from, u64 stepped)
{
	struct query query = {
		.backward = motion->backward,
		.gaps = true,
		.tid = motion->alone ? motion->tid : 0,
		.addresses = motion->breakpoints,
	};
	const struct survey *survey = replay->survey;
	u64 found = search(&replay->windows, &query, from);
	struct halt halt;

	if (found == stepped && is_tick(found))
		found = search(&replay->windows, &query, found + !motion->backward);
	if (is_tick(found) && item_at(replay, found)->kind == ITEM_RANGE) {
		put_cursor(replay, found);
		return (struct halt){ .reason = HALT_BREAKPOINT, item_at(replay, found)->tid };
	}

	halt = is_tick(found) ? halt_at_gap(replay, found, motion->tid) :
				halt_without(replay, motion, found);
	if (halt.reason == HALT_EDGE && !motion->backward && !motion->alone) {
		put_cursor(replay, survey->end);
		halt.tid = replay->first_thread;
		if (is_known(replay, halt.tid))
			return halt;
	}
	if (halt.reason == HALT_EDGE)
		found = motion->backward ? survey->begin : survey->end;
	if (halt.reason != HALT_EDGE && halt.reason != HALT_GAP)
		return halt;
	from = replay->cursor;
	halt.tid = approach(replay, motion, found);
	replay->brink = replay->cursor;
	if (motion->backward && (halt.reason == HALT_GAP || !survey->has_start))
		halt.tid = stay_with(replay, motion->tid, from) ? motion->tid : halt.tid;
	return halt;
}

static bool is_last_before_gap(struct replay *replay, u64 tick)
{
	const struct item *next = item_at(replay, tick + 1);

	return next && next->kind == ITEM_GAP;
}

/* Stops between gaps that have no code between them would all be at the same place. */
static struct halt cross_and_run(struct replay *replay, const struct motion *motion)
{
	u64 found =
		find_code(replay, motion->backward, motion->alone ? motion->tid : 0, replay->brink);

	/* The cursor may be just before the last instruction that it could get to. */
	if (found == replay->brink && is_last_before_gap(replay, found))
		found = find_code(replay, false, motion->alone ? motion->tid : 0, found + 1);
	if (!is_tick(found))
		return halt_without(replay, motion, found);
	return run(replay, motion, found + motion->backward, NO_TICK);
}

/*
 * To get past a breakpoint, GDB takes it out and steps that thread alone. But time is the same for
 * all threads, and others may have passed it meanwhile. So the run that follows starts where the
 * step did.
 */
struct halt replay_move(struct replay *replay, const struct motion *motion)
{
	bool onward = motion->backward == replay->backward, crossing = onward && replay->at_gap;
	u64 origin = replay->origin;
	struct halt halt;

	replay->origin = NO_TICK;
	if (motion->step)
		halt = step(replay, motion, crossing);
	else if (crossing)
		halt = cross_and_run(replay, motion);
	else if (onward && origin != NO_TICK)
		halt = run(replay, motion, origin, replay->stepped);
	else
		halt = run(replay, motion, replay->cursor, NO_TICK);

	if (halt.reason == HALT_HORIZON || halt.reason == HALT_INTERRUPTED) {
		replay->origin = origin;
	} else {
		replay->backward = motion->backward;
		replay->at_gap = halt.reason == HALT_GAP;
	}
	return halt;
}

static u64 death_of(const struct stop *ending)
{
	return ending && (ending->public.signal || ending->public.kind == TRBE_STOP_EXIT) ?
		       ending->public.time :
		       UINT64_MAX;
}

static int check_program(const struct replay *replay, struct trbe_error *err)
{
	const struct module *executable = replay->program->executable;

	if (executable && gelf_getclass(executable->image->elf) != ELFCLASS64)
		return set_error(err, -EOPNOTSUPP,
				 "%s: %s is a 32-bit program, and only A64 code can be replayed",
				 replay->course.capture->recording->name, executable->image->name);
	return 0;
}

/* Reads as much of the end as shows where the first thread is. */
static int find_end(struct replay *replay, int tid, struct trbe_error *err)
{
	const char *name = replay->course.capture->recording->name;
	struct motion forward;

	do {
		if (!replay_widen(replay))
			return set_error(err, -EINTR, "%s: interrupted", name);
		replay->first_thread = tid ?: choose_thread(replay->survey, replay->ending);
		put_cursor(replay, replay->survey->end);
		if (is_known(replay, replay->first_thread))
			return 0;
	} while (!is_whole(replay) &&
		 !is_tick(find_code(replay, true, replay->first_thread, replay->survey->end)));

	/* Its trace ends in a gap, so the replay starts before that. */
	forward = (struct motion){ .alone = true, .tid = replay->first_thread };
	if (forward.tid)
		approach(replay, &forward, replay->survey->end);
	if (is_known(replay, forward.tid))
		return 0;
	return set_error(
		err, -ENODATA,
		"%s: no user code of %s %d was decoded; a report says what the capture holds, and which files it lacks",
		name, tid ? "thread" : "process", tid ?: replay->course.pid);
}

struct replay *replay_new(struct trbe_capture *capture, const struct replay_setup *setup,
			  struct trbe_error *err)
{
	int pid = setup->pid, tid = setup->tid;
	const struct task *task;
	struct replay *replay;

	if (capture->stream) {
		set_error(err, -EINVAL, "%s: a stream is read only once; record to a file",
			  capture->recording->name);
		return NULL;
	}
	task = choose_process(capture, pid, tid, err);
	if (!task)
		return NULL;
	pid = task->pid;

	replay = g_new0(struct replay, 1);
	replay->ending = find_ending(capture, pid);
	replay->course = (struct course){
		.capture = capture,
		.pid = pid,
		.death = death_of(replay->ending),
		.interrupt = setup->interrupt,
	};
	replay->window_size = setup->window_size ?: WINDOW_SIZE;
	replay->program = program_new(capture->machine, task);
	replay->origin = NO_TICK;
	pose_init(&replay->scratch);
	warn_if_missing(capture, replay->program->first_file);
	if (check_program(replay, err) || find_end(replay, tid, err))
		g_clear_pointer(&replay, replay_free);
	return replay;
}

void replay_free(struct replay *replay)
{
	windows_clear(&replay->windows);
	g_clear_pointer(&replay->survey, survey_free);
	pose_clear(&replay->scratch);
	program_free(replay->program);
	g_free(replay);
}

struct program *replay_program(const struct replay *replay)
{
	return replay->program;
}

int replay_first_thread(const struct replay *replay)
{
	return replay->first_thread;
}

const struct trbe_stop *replay_ending(const struct replay *replay)
{
	return replay->ending ? &replay->ending->public : NULL;
}

bool replay_has_start(const struct replay *replay)
{
	return replay->survey->has_start;
}
