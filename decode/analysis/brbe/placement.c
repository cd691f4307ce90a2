// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/brbe/placement.h"

/*
 * BRBE freezes when the PMU's counter overflows, and the program runs on until the interrupt
 * arrives. No core lets nearly this many branches pass meanwhile. Branches in the kernel do not
 * count, since it may keep interrupts masked for any number of them.
 */
#define MAX_SKID 512

unsigned int recorded_kinds(u64 type)
{
	static const struct {
		u64 type;
		unsigned int kinds;
	} filters[] = {
		{ PERF_SAMPLE_BRANCH_ANY, ~0U },
		{ PERF_SAMPLE_BRANCH_ANY_CALL,
		  BIT(TRBE_BRANCH_CALL) | BIT(TRBE_BRANCH_INDIRECT_CALL) },
		{ PERF_SAMPLE_BRANCH_ANY_RETURN, BIT(TRBE_BRANCH_RETURN) },
		{ PERF_SAMPLE_BRANCH_IND_CALL, BIT(TRBE_BRANCH_INDIRECT_CALL) },
		{ PERF_SAMPLE_BRANCH_COND, BIT(TRBE_BRANCH_CONDITIONAL) },
		{ PERF_SAMPLE_BRANCH_IND_JUMP, BIT(TRBE_BRANCH_INDIRECT_JUMP) },
		{ PERF_SAMPLE_BRANCH_CALL, BIT(TRBE_BRANCH_CALL) },
	};
	unsigned int kinds = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
		if (type & filters[i].type)
			kinds |= filters[i].kinds;
	return kinds & ~BIT(TRBE_BRANCH_EXCEPTION_RETURN);
}

/* Steps back to the last branch that would have been recorded. Returns NULL at a hole. */
static const struct history_step *previous(const struct branch_history *history, u64 *at,
					   const struct pattern *pattern)
{
	for (;;) {
		const struct history_step *step = branch_history_before(history, *at);

		if (step->type == STEP_HOLE)
			return NULL;
		--*at;
		if (step->type == STEP_BRANCH && pattern->kinds & BIT(step->kind) &&
		    pattern->levels & level_of(step->from))
			return step;
	}
}

/* A stack that reaches back into a hole fits if all the rest does. */
static bool ends_at(const struct branch_history *history, u64 at, const struct pattern *pattern)
{
	for (size_t i = 0; i < pattern->count; i++) {
		const struct perf_branch_entry *entry = &pattern->entries[i];
		const struct history_step *step;

		if (!(pattern->levels & level_of(entry->from)))
			continue;
		step = previous(history, &at, pattern);
		if (!step)
			break;
		if (!step_is(step, entry->from, entry->to))
			return false;
	}
	return true;
}

void search_history(const struct branch_history *history, u64 at, const struct pattern *pattern,
		    struct findings *findings)
{
	findings->searched = true;
	/* With no record to go by, it fits anywhere. */
	if (!pattern->levels)
		findings->places = 2;

	for (unsigned int skid = 0; skid <= MAX_SKID && findings->places < 2;) {
		const struct history_step *step = previous(history, &at, pattern);

		if (at < pattern->floor)
			return;
		if (!step) {
			findings->hole = true;
			return;
		}
		skid += level_of(step->from) == LEVEL_USER;
		if (ends_at(history, at + 1, pattern) &&
		    (!findings->places || findings->at != at + 1)) {
			findings->places++;
			findings->at = at + 1;
		}
	}
}
