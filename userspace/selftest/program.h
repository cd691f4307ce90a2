/* SPDX-License-Identifier: GPL-2.0 */
/* How the traced program is built. program.S asserts these lengths, and rounds.c adds them up. */
#ifndef TRBE_SELFTEST_PROGRAM_H
#define TRBE_SELFTEST_PROGRAM_H

/* Its functions. All but the last count their own calls. */
#define FN_ROUND     0
#define FN_SPELL     1
#define FN_ZERO	     2
#define FN_ONE	     3
#define FN_SPELT     4
#define FN_CHURN     5
#define FN_REST	     6
#define FN_ASK	     7
#define FN_MAIN	     8
#define NR_COUNTED   8
#define NR_FUNCTIONS 9

/* Lengths in instructions. A loop's is not part of its function's. */
#define ROUND_LENGTH	  15 /* and one more if it calls ask() */
#define SPELL_LENGTH	  7
#define SPELL_LOOP_LENGTH 6
#define DIGIT_LENGTH	  14
#define EMPTY_LENGTH	  4
#define CHURN_LENGTH	  4
#define CHURN_LOOP_LENGTH 7
#define ASK_LENGTH	  6

/* The binary digits of a round's number. */
#define DIGITS 20

/* The number times this has the choice of churn() in bit 31, and its turns less one below that. */
#define SCATTER	    0x9e3779b1
#define TURNS_SHIFT 26
#define TURNS_BITS  5

/* A round calls ask() if its number has none of these bits. */
#define ASK_MASK 0xff

/* The offsets in an answer, after the counters. */
#define ANSWER_BEGIN (8 * NR_COUNTED)
#define ANSWER_END   (ANSWER_BEGIN + 16)
#define ANSWER_SIZE  (ANSWER_END + 16)

#endif
