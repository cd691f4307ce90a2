// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/replay/survey.h"

#include "decode/analysis/history/crash_signs.h"

/* Beyond either, every other checkpoint is dropped, and the next ones come twice as far apart. */
#define MAX_CHECKPOINTS	    512
#define MAX_CHECKPOINT_SIZE (32 * 1024 * 1024)

struct surveyor {
	struct survey *survey;
	struct walk walk;
	struct follower *follower;
	const struct program *program;
	u64 spacing; /* of the checkpoints, in batches */
	size_t size; /* of them all */
};

static void checkpoint_clear(void *item)
{
	struct checkpoint *checkpoint = item;

	g_free(checkpoint->where.mark);
	follower_free(checkpoint->follower);
}

static void thin_out(struct surveyor *surveyor)
{
	GArray *all = surveyor->survey->checkpoints;

	for (guint i = 1; i < all->len; i++) {
		surveyor->size -= follower_size(checkpoint_at(surveyor->survey, i)->follower);
		g_array_remove_index(all, i);
	}
	surveyor->spacing *= 2;
}

static void add_checkpoint(struct surveyor *surveyor, struct waypoint where)
{
	struct checkpoint checkpoint = { where, follower_copy(surveyor->follower) };
	GArray *all = surveyor->survey->checkpoints;

	if (all->len == MAX_CHECKPOINTS || surveyor->size > MAX_CHECKPOINT_SIZE)
		thin_out(surveyor);
	g_array_append_val(all, checkpoint);
	surveyor->size += follower_size(checkpoint.follower);
}

static struct thread_life *life_of(struct survey *survey, int tid)
{
	struct thread_life *life = g_hash_table_lookup(survey->threads, GINT_TO_POINTER(tid));

	if (!life) {
		life = g_new(struct thread_life, 1);
		*life = (struct thread_life){ .tid = tid };
		g_hash_table_insert(survey->threads, GINT_TO_POINTER(tid), life);
	}
	return life;
}

static void see_runs(struct surveyor *surveyor, struct followed *thread)
{
	const struct merged *merged = surveyor->walk.merged;
	const struct run *run = merged->ops->runs + merged->slice.first_run;
	const struct run *runs_end = run + merged->slice.run_count;
	u64 tick = surveyor->walk.tick, first = NO_TICK, end = 0;
	const struct program *program = surveyor->program;
	const struct trbe_location *last = NULL;
	struct thread_life *life;

	for (; run < runs_end; tick += run++->instructions) {
		u64 address = run->start ? run->start->location.address : KERNEL_START;

		if (G_UNLIKELY(address == program->entry)) {
			surveyor->survey->begin = tick;
			surveyor->survey->has_start = true;
		}
		follow_run(thread, run);
		if (!is_kernel_address(address)) {
			first = MIN(first, tick);
			end = tick + run->instructions;
			last = &run->start->location;
		}
	}
	if (!end)
		return;
	/* The program's first instruction may be lost, and older trace on another CPU still there. */
	if (!surveyor->survey->has_start && program_replaced(program, thread->time, last))
		surveyor->survey->begin = end;
	life = life_of(surveyor->survey, thread->tid);
	life->first_tick = life->end_tick ? life->first_tick : first;
	life->end_tick = end;
	life->time = thread->time;
	life->faulted = false;
}

static void see_slice(struct surveyor *surveyor)
{
	const struct walk *walk = &surveyor->walk;
	const struct slice *slice = &walk->merged->slice;
	struct followed *thread = follower_see(surveyor->follower, walk->merged);

	if (slice->type == TRBE_EVENT_RANGE)
		see_runs(surveyor, thread);
	else if (slice->type == TRBE_EVENT_EXCEPTION && !thread->in_kernel)
		life_of(surveyor->survey, thread->tid)->faulted = is_fault(slice->exception.type);
	else if (slice->type == TRBE_EVENT_GAP && !lacks_only_code(slice->gap.cause))
		surveyor->survey->last_loss = walk->next_tick;
}

struct survey *survey_new(const struct course *course, const struct program *program)
{
	struct survey *survey = g_new0(struct survey, 1);
	struct surveyor surveyor = { survey, .program = program, .spacing = 1 };
	struct walk *walk = &surveyor.walk;
	struct waypoint start = { 0 };

	survey->course = *course;
	survey->checkpoints = g_array_new(FALSE, FALSE, sizeof(struct checkpoint));
	g_array_set_clear_func(survey->checkpoints, checkpoint_clear);
	survey->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	survey->final = surveyor.follower = follower_new(course);
	add_checkpoint(&surveyor, start);

	walk_init(walk, &survey->course, DETAIL_CALLS, &start);
	while (walk_next(walk)) {
		const struct checkpoint *last = checkpoint_at(survey, survey->checkpoints->len - 1);

		if (walk->at_batch && walk->batches > last->where.batches + surveyor.spacing)
			add_checkpoint(&surveyor, walk_waypoint(walk));
		if (walk->ours)
			see_slice(&surveyor);
	}
	walk_clear(walk);
	survey->end = walk->tick;
	follower_finish(survey->final);
	if (walk->interrupted)
		g_clear_pointer(&survey, survey_free);
	return survey;
}

void survey_free(struct survey *survey)
{
	g_array_unref(survey->checkpoints);
	g_hash_table_unref(survey->threads);
	follower_free(survey->final);
	g_free(survey);
}

guint survey_find(const struct survey *survey, u64 tick)
{
	return count_while(i, survey->checkpoints->len,
			   checkpoint_at(survey, i)->where.tick <= tick) -
	       1;
}
