// SPDX-License-Identifier: GPL-2.0
/* What trbe selftest makes of decodes that no working machine gives, such as loss without a gap. */
#include "selftests/lib/story.h"
#include "userspace/selftest/rounds.h"

/* Counted in program.S. Rounds 2, 4 and 5 call rest(), and not ask(). */
#define RESTING_ROUND (15 + 127 + 20 * 14 + 4 + 4)

/* The first @digits digits of a round, and with all of them the rest of it. */
static void play(struct follower *follower, uint32_t number, int digits)
{
	struct tally round = tally_of_rounds(number, number + 1);

	follow_run(follower, FN_ROUND, true, round.instructions[FN_ROUND]);
	follow_run(follower, FN_SPELL, true, round.instructions[FN_SPELL]);
	for (int i = 1; i <= digits; i++)
		follow_run(follower, number >> (DIGITS - i) & 1 ? FN_ONE : FN_ZERO, true,
			   DIGIT_LENGTH);
	for (int i = FN_SPELT; digits == DIGITS && i < NR_COUNTED; i++)
		if (round.calls[i])
			follow_run(follower, i, true, round.instructions[i]);
}

/*
 * In @decode a digit is that round, and "<" the beginning of round 4. "w" is a wrap, "f" a full ring,
 * "." the main loop and "+" one more instruction. Six rounds ran.
 */
static void expect(const char *decode, const char *problem, const char *losses)
{
	g_autoptr(GString) measured = g_string_new(NULL);
	struct follower follower;

	follower_init(&follower);
	for (const char *step = decode; *step; step++) {
		if (g_ascii_isdigit(*step))
			play(&follower, *step - '0', DIGITS);
		else if (*step == '<')
			play(&follower, 4, 3);
		else if (*step == '.' || *step == '+')
			follow_run(&follower, *step == '.' ? FN_MAIN : FN_SPELL, false, 1);
		else
			follow_gap(&follower,
				   *step == 'w' ? TRBE_CAUSE_WRAP : TRBE_CAUSE_RING_FULL);
	}
	follow_end(&follower, 6);
	for (guint i = 0; i < follower.wrap_losses->len; i++)
		g_string_append_printf(measured, "%s%" PRIu64, i ? " " : "",
				       g_array_index(follower.wrap_losses, uint64_t, i));
	g_assert_cmpstr(follower.problem, ==, problem);
	g_assert_cmpstr(measured->str, ==, losses);
	follower_clear(&follower);
}

static void test_flagged_loss(void)
{
	g_autofree char *whole = g_strdup_printf("%d 0", RESTING_ROUND);
	g_autofree char *part = g_strdup_printf("%d", RESTING_ROUND - (15 + 127 + 3 * 14) - 2);

	expect(".0.1.2.3.4.5.", NULL, "");
	expect("01.w3.w45", NULL, whole);
	expect("0123<w++5", NULL, part);
	expect("f23.f", NULL, "");
	expect("0.wf45", NULL, "");
}

static void test_silent_loss(void)
{
	expect("01245", "rounds 3 to 3 are missing, and no gap says so", "");
	expect("2345", "rounds 0 to 1 are missing, and no gap says so", "");
	expect("0123", "rounds 4 to 5 are missing, and no gap says so", "");
	expect("", "rounds 0 to 5 are missing, and no gap says so", "");
	expect("0.f245", "rounds 3 to 3 are missing, and no gap says so", "");
	expect("0123<5", "round 4 or a later one is wrong, and has no gap", "");
}

static void test_too_much(void)
{
	expect("012.w2345", "the trace has more before round 2 than ran", "");
	expect("0123456", "the trace has more before round 6 than ran", "");
	expect("01.+2345", "the trace has more before round 2 than ran", "");
	expect("01+2345", "round 1 or a later one is wrong, and has no gap", "");
}

static void expect_filtered(const struct tally *decoded, const char *problem)
{
	struct tally ran = { .calls[FN_CHURN] = 2, .instructions[FN_CHURN] = 22 };
	g_autofree char *difference = tally_difference(decoded, &ran, FUNCTION(CHURN),
						       ~(FUNCTION(CHURN) | FUNCTION(SPELT)));

	g_assert_cmpstr(difference, ==, problem);
}

static void test_filters(void)
{
	struct tally decoded = { 0 };

	expect_filtered(&decoded, "churn() was called 2 times, but the trace has 0");
	decoded.calls[FN_CHURN] = 2;
	decoded.instructions[FN_CHURN] = 15;
	expect_filtered(&decoded, "churn() ran 22 instructions, but the trace has 15");
	decoded.instructions[FN_CHURN] = 22;
	decoded.instructions[FN_SPELT] = 4;
	expect_filtered(&decoded, NULL);
	decoded.instructions[FN_MAIN] = 1;
	expect_filtered(&decoded, "the filter let 1 instructions of _start() through");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/selftest/flagged-loss", test_flagged_loss);
	g_test_add_func("/selftest/silent-loss", test_silent_loss);
	g_test_add_func("/selftest/too-much", test_too_much);
	g_test_add_func("/selftest/filters", test_filters);
	return g_test_run();
}
