// SPDX-License-Identifier: GPL-2.0
#include "userspace/selftest/rounds.h"

#include <inttypes.h>

const char *const function_names[NR_FUNCTIONS] = {
	[FN_ROUND] = "round", [FN_SPELL] = "spell", [FN_ZERO] = "zero",
	[FN_ONE] = "one",     [FN_SPELT] = "spelt", [FN_CHURN] = "churn",
	[FN_REST] = "rest",   [FN_ASK] = "ask",	    [FN_MAIN] = "_start",
};

static void add_calls(struct tally *tally, int function, uint64_t calls, uint64_t length)
{
	tally->calls[function] += calls;
	tally->instructions[function] += calls * length;
}

static void add_round(struct tally *tally, uint32_t number)
{
	uint32_t scattered = number * SCATTER;
	uint32_t turns = 1 + (scattered >> TURNS_SHIFT) % (1 << TURNS_BITS);
	bool asks = !(number & ASK_MASK), churns = scattered >> 31;
	int ones = __builtin_popcount(number);

	add_calls(tally, FN_ROUND, 1, ROUND_LENGTH + asks);
	add_calls(tally, FN_SPELL, 1, SPELL_LENGTH + DIGITS * SPELL_LOOP_LENGTH);
	add_calls(tally, FN_ZERO, DIGITS - ones, DIGIT_LENGTH);
	add_calls(tally, FN_ONE, ones, DIGIT_LENGTH);
	add_calls(tally, FN_SPELT, 1, EMPTY_LENGTH);
	add_calls(tally, FN_CHURN, churns, CHURN_LENGTH + turns * CHURN_LOOP_LENGTH);
	add_calls(tally, FN_REST, !churns, EMPTY_LENGTH);
	add_calls(tally, FN_ASK, asks, ASK_LENGTH);
}

struct tally tally_of_rounds(uint32_t first, uint32_t limit)
{
	struct tally tally = { 0 };

	for (uint32_t number = first; number < limit; number++)
		add_round(&tally, number);
	return tally;
}

uint64_t tally_sum(const struct tally *tally, unsigned int functions)
{
	uint64_t sum = 0;

	for (int i = 0; i < NR_FUNCTIONS; i++)
		sum += functions >> i & 1 ? tally->instructions[i] : 0;
	return sum;
}

char *tally_difference(const struct tally *decoded, const struct tally *ran, unsigned int inside,
		       unsigned int outside)
{
	for (int i = 0; i < NR_FUNCTIONS; i++) {
		if ((outside >> i & 1) && decoded->instructions[i])
			return g_strdup_printf("the filter let %" PRIu64
					       " instructions of %s() through",
					       decoded->instructions[i], function_names[i]);
		if (!(inside >> i & 1))
			continue;
		if (decoded->calls[i] != ran->calls[i])
			return g_strdup_printf("%s() was called %" PRIu64
					       " times, but the trace has %" PRIu64,
					       function_names[i], ran->calls[i], decoded->calls[i]);
		if (decoded->instructions[i] != ran->instructions[i])
			return g_strdup_printf(
				"%s() ran %" PRIu64 " instructions, but the trace has %" PRIu64,
				function_names[i], ran->instructions[i], decoded->instructions[i]);
	}
	return NULL;
}

void follower_init(struct follower *follower)
{
	*follower = (struct follower){ .wrap_losses = g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
}

void follower_clear(struct follower *follower)
{
	g_clear_pointer(&follower->problem, g_free);
	g_clear_pointer(&follower->wrap_losses, g_array_unref);
}

/* Accounts for the rounds between the last whole one and @number. Returns what is lost of them. */
static uint64_t catch_up(struct follower *f, uint32_t number)
{
	struct tally between = tally_of_rounds(f->next, number);
	uint64_t ran = tally_sum(&between, ALL_COUNTED);

	if (number < f->next || f->instructions > ran)
		f->problem = g_strdup_printf("the trace has more before round %u than ran", number);
	else if (!f->gaps && number > f->next)
		f->problem = g_strdup_printf("rounds %u to %u are missing, and no gap says so",
					     f->next, number - 1);
	return ran - f->instructions;
}

static void end_round(struct follower *f)
{
	struct tally ran = tally_of_rounds(f->number, f->number + 1);
	g_autofree char *difference = tally_difference(&f->round, &ran, ALL_COUNTED, 0);
	uint64_t lost;

	f->in_round = false;
	if (difference) {
		f->problem = g_strdup_printf("round %u or a later one is wrong, and has no gap",
					     f->next);
		return;
	}
	lost = catch_up(f, f->number);
	if (!f->problem && f->gaps == 1 && f->wraps == 1)
		g_array_append_val(f->wrap_losses, lost);
	f->next = f->number + 1;
	f->instructions = f->gaps = f->wraps = 0;
}

void follow_run(struct follower *f, int function, bool entered, uint32_t instructions)
{
	bool begins = function == FN_ROUND && entered;

	if (!f->problem && f->in_round && (begins || function == FN_MAIN))
		end_round(f);
	if (f->problem || function == FN_MAIN)
		return;
	if (begins) {
		f->in_round = true;
		f->number = 0;
		f->round = (struct tally){ 0 };
	}
	if (!f->in_round) {
		f->instructions += instructions;
		return;
	}
	f->round.calls[function] += entered;
	f->round.instructions[function] += instructions;
	if (entered && (function == FN_ZERO || function == FN_ONE))
		f->number = (2 * f->number + (function == FN_ONE)) % MAX_ROUNDS;
}

void follow_gap(struct follower *f, enum trbe_cause cause)
{
	if (f->in_round)
		f->instructions += tally_sum(&f->round, ALL_COUNTED);
	f->in_round = false;
	f->gaps++;
	f->wraps += cause == TRBE_CAUSE_WRAP;
}

void follow_end(struct follower *f, uint32_t rounds)
{
	if (!f->problem && f->in_round)
		end_round(f);
	if (!f->problem)
		catch_up(f, rounds);
}
