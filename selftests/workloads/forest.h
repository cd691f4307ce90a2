/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The marks by which "forest" tells the model's branch log what it is doing, with no addresses or
 * thread IDs to pass on. A mark is three jumps in a row: two of fixed lengths, and one that spells it.
 */
#ifndef FOREST_H
#define FOREST_H

#define MARK_FIRST  2 /* instructions that the first jump passes over */
#define MARK_SECOND 4

enum mark {
	MARK_BORN = 1, /* the recording had begun when this thread was made */
	MARK_ON,       /* it has begun by now */
	MARK_OFF,      /* it may end from here on */

	/* Each of these is the first thing in a function that calls no other. */
	MARK_WORK,
	MARK_PLUG,
	MARK_START,
	MARK_STOP,
	MARK_DECOY, /* never asked for */
	MARKS
};

#define MARK(mark)                                                                             \
	asm volatile("b 1f; .skip 4 * %c0; 1: b 2f; .skip 4 * %c1; 2: b 3f; .skip 4 * %c2; 3:" \
		     :                                                                         \
		     : "i"(MARK_FIRST), "i"(MARK_SECOND), "i"(mark)                            \
		     : "memory")

/* Branches that depend on @x, so that a stretch of them fits the log in one place only. */
static inline __attribute__((always_inline)) void wander(unsigned int x, unsigned int steps)
{
	while (steps--) {
		x = x * 1664525 + 1013904223;
		if (x >> 31)
			asm volatile("nop");
		if (x >> 28 & 3)
			asm volatile("nop; nop");
	}
}

#endif
