/* SPDX-License-Identifier: GPL-2.0 */
/* What the traced program must have run, and whether a decode agrees. */
#ifndef TRBE_SELFTEST_ROUNDS_H
#define TRBE_SELFTEST_ROUNDS_H

#include <glib.h>
#include <trbe/trbe.h>

#include "userspace/selftest/program.h"

#define MAX_ROUNDS (1U << DIGITS)

#define FUNCTION(name) (1U << FN_##name)
#define ALL_COUNTED    ((1U << NR_COUNTED) - 1)

extern const char *const function_names[NR_FUNCTIONS];

struct tally {
	uint64_t calls[NR_FUNCTIONS];
	uint64_t instructions[NR_FUNCTIONS];
};

/* What the rounds from @first up to @limit run, by construction. */
struct tally tally_of_rounds(uint32_t first, uint32_t limit);

/* The instructions of a set of FUNCTION()s. */
uint64_t tally_sum(const struct tally *tally, unsigned int functions);

/*
 * The functions in @inside must be in @decoded as they are in @ran, and those in @outside not at
 * all. Returns a sentence on the first that is wrong, or NULL.
 */
char *tally_difference(const struct tally *decoded, const struct tally *ran, unsigned int inside,
		       unsigned int outside);

/*
 * Follows a decode round by round. A round with no gap in it is whole, and must be exact. Rounds
 * may be missing only where there is a gap.
 */
struct follower {
	char *problem;	     /* the first, as a sentence; or NULL */
	GArray *wrap_losses; /* the instructions lost at each wrap between two whole rounds */

	bool in_round; /* one has begun, and has had no gap */
	uint32_t number;
	struct tally round;

	/* Since the last whole round. */
	uint32_t next;
	uint64_t instructions;
	unsigned int gaps, wraps;
};

void follower_init(struct follower *follower);
void follower_clear(struct follower *follower);

/* @entered says that the instructions began with the function's first. */
void follow_run(struct follower *follower, int function, bool entered, uint32_t instructions);
void follow_gap(struct follower *follower, enum trbe_cause cause);
void follow_end(struct follower *follower, uint32_t rounds);

#endif
