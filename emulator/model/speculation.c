// SPDX-License-Identifier: GPL-2.0
/*
 * An ETE that traces elements before it knows that they run, and commits or cancels them later.
 *
 * QEMU runs only the right path. So each wrong path is made up, traced and cancelled in one go,
 * and whatever is uncommitted between two calls did run.
 */
#include "qemu/osdep.h"
#include "hwtrace.h"

/* Long enough for every format of the Cancel packet. */
#define LONGEST_WRONG_PATH 8

/* From 0 to @bound - 1, in a sequence that is the same in every run: Knuth's MMIX generator. */
static unsigned int choose(struct speculation *s, unsigned int bound)
{
	s->random = s->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (s->random >> 33) % bound;
}

/* Drops the oldest elements, and returns how many of them are taken branches. */
static unsigned int pop(struct speculation *s, unsigned int count)
{
	unsigned int branches = 0;

	for (s->depth -= count; count; count--)
		branches += s->branches[s->oldest++ % ARRAY_SIZE(s->branches)];
	return branches;
}

/* An element beyond MAXSPEC commits the oldest one, and no packet says so. */
bool speculation_push(struct speculation *s, bool branch)
{
	s->branches[(s->oldest + s->depth++) % ARRAY_SIZE(s->branches)] = branch;
	return s->depth > s->max_depth && pop(s, 1);
}

static void trace_wrong_target(struct hwtrace *t, uint64_t near)
{
	packet_address(t, near ^ BIT(2 + choose(&t->speculation, 20)));
}

/*
 * Traces a wrong path for the caller to cancel, and returns its number of elements. It stays short
 * of MAXSPEC, so that the atom that led to it is not committed.
 */
static unsigned int trace_wrong_path(struct hwtrace *t, uint64_t near)
{
	struct speculation *s = &t->speculation;
	unsigned int length = choose(s, MIN(s->max_depth, LONGEST_WRONG_PATH + 1));

	for (unsigned int i = 0; i < length; i++) {
		bool taken = choose(s, 2);

		packet_atom(t, taken, speculation_push(s, false));
		if (taken && !choose(s, 4))
			trace_wrong_target(t, near);
	}
	return length;
}

/* Traces a conditional branch as going the other way, and then corrects it. */
void speculation_mispredict(struct hwtrace *t, const struct element *branch)
{
	struct speculation *s = &t->speculation;
	unsigned int length;

	packet_atom(t, !branch->taken, speculation_push(s, branch->taken));
	length = trace_wrong_path(t, branch->from);
	packet_mispredict(t, length, choose(s, 2));
	s->depth -= length;
}

/*
 * Comes before an indirect branch that was mispredicted, or an exception: a branch to the wrong
 * target is traced in its place, and cancelled with all that followed.
 */
void speculation_stray(struct hwtrace *t, const struct element *element)
{
	struct speculation *s = &t->speculation;
	unsigned int length;

	packet_atom(t, true, speculation_push(s, false));
	trace_wrong_target(t, element->from);
	length = 1 + trace_wrong_path(t, element->from);
	packet_cancel(t, length, false);
	s->depth -= length;
}

static void commit(struct hwtrace *t, unsigned int count)
{
	packets_credit(t, pop(&t->speculation, count));
	packet_commit(t, count);
}

/* Follows an element. The pause between commits is often long enough to reach MAXSPEC. */
void speculation_advance(struct hwtrace *t)
{
	struct speculation *s = &t->speculation;

	if (s->until_commit) {
		s->until_commit--;
	} else if (s->depth) {
		commit(t, 1 + choose(s, s->depth));
		s->until_commit = choose(s, 2 * s->max_depth);
	}
}

/* A cycle count belongs to a commit, which COMMOPT puts in its packet or in one before it. */
void speculation_count_cycles(struct hwtrace *t, int64_t above_threshold)
{
	struct speculation *s = &t->speculation;
	unsigned int count = s->depth ? 1 + choose(s, s->depth) : 0;

	if (s->commits_in_cycles)
		packets_credit(t, pop(s, count));
	else if (count)
		commit(t, count);
	packet_cycles(t, above_threshold, s->commits_in_cycles ? count : 0);
}

void speculation_commit_all(struct hwtrace *t)
{
	if (t->speculation.depth)
		commit(t, t->speculation.depth);
}
