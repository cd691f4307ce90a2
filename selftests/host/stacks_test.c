// SPDX-License-Identifier: GPL-2.0
/* Callers that are learnt late, stacks that are switched, and the history that rests on them. */
#include <trbe/calls.h>
#include <trbe/history.h>

#include "decode/base/a64.h"
#include "selftests/lib/story.h"

#define CLEAR_FP 0xd280001dU /* mov x29, #0 */
#define LOAD_SP	 0x9100003fU /* mov sp, x1 */

/*
 * 1000 main: bl a      100c a: bl work    101c work: bl leaf      1028 leaf:  ret
 * 1004       bl b      1010    ret        1020       b.ne work    102c start: mov x29, #0
 * 1008       b main    1014 b: bl work    1024       ret          1030        bl main
 *                      1018    ret
 *
 * 1034 flip:  mov sp, x1    1044 loop: bl yield     1054 x: bl loop    105c y: bl loop
 * 1038        ret           1048       bl leaf      1058    blr        1060    br
 * 103c yield: bl flip       104c       b.ne loop                       1064 home: bl flip
 * 1040        ret           1050       ret                             1068       b home
 *                                                                      106c vector: eret
 */
static const u32 code[] = {
	BL(3), BL(4),	 B(-2),	  BL(4),   RET, BL(2),	 RET,	BL(3),	BNE(-1), RET,
	RET,   CLEAR_FP, BL(-12), LOAD_SP, RET, BL(-2),	 RET,	BL(-2), BL(-8),	 BNE(-2),
	RET,   BL(-4),	 BLR,	  BL(-6),  BR,	BL(-12), B(-1), ERET,
};

static struct story *new_story(void)
{
	struct story *story = story_new();

	story_program(story, "/a",
		      "main=0 a=3 b=5 work=7 leaf=10 start=11 flip=13 yield=15 loop=17 x=21 y=23 "
		      "home=25 vector=27",
		      code, G_N_ELEMENTS(code));
	story_mmap(story, "/a", 0x1000);
	return story;
}

static GStrv folded_lines(struct story *story, struct trbe_capture *capture)
{
	const char *path = story_file(story, "/folded", "", 0);
	g_autofree char *text = NULL;

	g_assert_cmpint(trbe_write_folded(capture, NULL, path, NULL), ==, 0);
	g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return g_strsplit(g_strchomp(text), "\n", 0);
}

/* The stacks on which leaf ran, each with how often; ? stands for unknown callers. */
static void expect_leaves(struct story *story, const char *expected)
{
	struct trbe_capture *capture = story_open(story, NULL);
	g_auto(GStrv) lines = folded_lines(story, capture);
	g_autoptr(GString) text = g_string_new(NULL);

	for (char **line = lines; *line; line++)
		if (strstr(*line, ";leaf "))
			g_string_append_printf(text, "%s%s", text->len ? ", " : "",
					       strchr(*line, ';') + 1);
	g_string_replace(text, "[unknown callers]", "?", 0);
	g_assert_cmpstr(text->str, ==, expected);
	trbe_close(capture);
}

/* From the start to the end of a first call of leaf, by way of a. */
#define INTO_A "start:102c EEEEE @1020 "

/* One more call of leaf, as the first thing after a gap. */
#define IN_WORK "start:101c EE @1020 "

struct tale {
	const char *name, *trace, *leaves;
};

static const struct tale tales[] = {
	{ "returns-name-callers", IN_WORK "NE @1018 E @1008 E", "?;main;b;work;leaf 1" },
	{ "brief-gap-keeps-outer-frames", INTO_A "overflow " IN_WORK "E",
	  "start;main;a;work;leaf 2" },
	{ "returns-outweigh-earlier-frames", INTO_A "overflow " IN_WORK "NE @1018 E @1008 E",
	  "start;main;a;work;leaf 1, start;main;b;work;leaf 1" },
	{ "returns-reach-back-over-brief-gaps",
	  IN_WORK "overflow " IN_WORK "overflow " IN_WORK "NE @1010 E @1004 E",
	  "?;main;a;work;leaf 3" },
	{ "return-to-no-call-names-no-caller", IN_WORK "NE @1044 E", "?;work;leaf 1" },
	{ "exception-return-names-a-caller", "start:106c E @101c EE @1020 NE @1010 E",
	  "?;a;work;leaf 1" },
	{ "frames-do-not-outlast-a-time-untraced", INTO_A "E irq:101c on:1020 EEE @1020 NE @1018 E",
	  "?;b;work;leaf 1, start;main;a;work;leaf 1" },
	{ "frames-outlast-an-exception-in-unread-code",
	  INTO_A "EEE @9000 E irq:9004 on:9004 E @1024 E @1010 E @1004 EEEE @1020",
	  "start;main;a;work;leaf 2, start;main;b;work;leaf 1" },
	{ "only-parked-stack", "start:1064 EE @1054 EEEE @1068 EEE @1040 E @1048 EE @104c E",
	  "x;loop;leaf 1" },
	{ "parked-stacks-told-apart-by-a-return",
	  "start:1064 EE @1054 EEEE @1068 EEE @105c EEEE @1068 EEE @1040 E @1048 EE @104c NE @1060 E",
	  "y;loop;leaf 1" },
	{ "parked-stacks-never-told-apart",
	  "start:1064 EE @1054 EEEE @1068 EEE @105c EEEE @1068 EEE @1040 E @1048 EE @104c EEEE @1068 "
	  "EEE @1040 E @1048 EE @104c NE @1058 E",
	  "?;loop;leaf 1, x;loop;leaf 1" },
};

static void test_tale(const void *data)
{
	const struct tale *tale = data;
	g_autoptr(story_t) story = new_story();

	story_trace(story, 0, tale->trace);
	expect_leaves(story, tale->leaves);
}

/* Any amount may have run in it, but main() is called only once. */
static void test_long_gap_keeps_only_main(void)
{
	g_autoptr(story_t) story = new_story();

	story_trace(story, 0, INTO_A);
	story_aux(story, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, 0);
	story_trace(story, 0, IN_WORK "E");
	story_aux(story, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, 0);
	story_trace(story, 0, IN_WORK "NE @1018 E @1008 E");
	expect_leaves(story, "?;work;leaf 1, start;main;a;work;leaf 1, start;main;b;work;leaf 1");
}

static void describe_stack(GString *text, const struct trbe_stack *stack)
{
	const struct trbe_stack_frame *frame;

	for (size_t i = 0; (frame = trbe_stack_frame(stack, i)); i++)
		g_string_append_printf(text, "%s%s%" PRIx64, i ? "<" : "",
				       frame->after_hole ? "?" : "", frame->location.address);
	g_string_append(text, trbe_stack_is_whole(stack) ? "" : "<?");
}

/* The stack, each misstep with its own, and the branches. */
static char *describe_history(struct trbe_capture *capture, size_t last)
{
	struct trbe_history *history = trbe_history_new(capture, NULL, NULL);
	const struct trbe_history_thread *thread = trbe_history_thread(history, 0);
	const struct trbe_history_branch *entry;
	const struct trbe_misstep *misstep;
	GString *text = g_string_new(NULL);

	describe_stack(text, thread->stack);
	if (thread->gap)
		g_string_append_printf(text, " !%s", trbe_cause_name(thread->gap->cause));
	for (size_t i = 0; (misstep = trbe_history_misstep(history, i)); i++) {
		g_string_append_printf(text, " %s:", trbe_misstep_name(misstep->kind));
		describe_stack(text, misstep->stack);
	}
	for (size_t i = 0; i < last && (entry = trbe_history_branch(history, i)); i++) {
		if (entry->loop_size)
			g_string_append_printf(text, " %u*%" PRIu64, entry->loop_size,
					       entry->repeats);
		g_string_append_printf(text, " %" PRIx64 "%s", entry->branch.from.address,
				       entry->gap ? " !" : "");
	}
	trbe_history_free(history);
	return g_string_free(text, FALSE);
}

static void expect_history(const char *trace, size_t last, const char *expected)
{
	g_autoptr(story_t) story = new_story();
	g_autofree char *text = NULL;
	struct trbe_capture *capture;

	story_trace(story, 0, trace);
	capture = story_open(story, NULL);
	text = describe_history(capture, last);
	g_assert_cmpstr(text, ==, expected);
	trbe_close(capture);
}

static void test_loops_fold(void)
{
	expect_history(INTO_A "EEE @1020 EEE @1020 EEE @1020 NE @1010 irq:1010", 7,
		       "1010<1000<1030 1024 3*3 1028 101c 1020 1028 101c 100c");
}

static void test_loops_end_at_gaps(void)
{
	expect_history(INTO_A "EEE @1020 overflow start:1020 EEE @1020 EEE @1020 irq:1020", 4,
		       "1020<100c<1000<1030 3*2 1028 101c 1020 ! 1028");
}

/* The crash comes later, and the stack at the return is kept. */
static void test_bad_return_into_code(void)
{
	expect_history(INTO_A "NE @1044 E irq:103c", 0,
		       "103c<1044<?100c<1000<1030 bad_return:1024<100c<1000<1030");
}

static void test_trace_that_ends_in_a_gap(void)
{
	expect_history(INTO_A "overflow", 0, "1020<100c<1000<1030 !overflow");
}

static void test_missing_file_is_named(void)
{
	g_autoptr(story_t) story = new_story();
	struct trbe_capture *capture;

	story_mmap(story, "/absent", 0x9000);
	story_trace(story, 0, INTO_A "NE @9000 E");
	capture = story_open(story, NULL);
	g_free(describe_history(capture, 0));
	g_assert_nonnull(strstr(story->warnings->str, "/absent: "));
	trbe_close(capture);
}

static void test_no_trace_has_no_history(void)
{
	g_autoptr(story_t) story = new_story();
	struct trbe_capture *capture;
	struct trbe_error err;

	story_trace(story, 0, "start:9000 E");
	capture = story_open(story, NULL);
	g_assert_null(trbe_history_new(capture, NULL, &err));
	g_assert_cmpint(err.code, ==, -ENODATA);
	trbe_close(capture);
}

static u64 any_address(GRand *random)
{
	return 0x1000 + A64_SIZE * g_rand_int_range(random, 0, G_N_ELEMENTS(code));
}

/* Most returns go to where they should, and all else goes anywhere. */
static void take_step(GRand *random, GString *trace, GArray *links, u64 *pc)
{
	struct a64_instruction next = a64_decode(code[(*pc - 0x1000) / A64_SIZE], *pc);
	bool taken = next.kind != TRBE_BRANCH_CONDITIONAL || g_rand_boolean(random);

	*pc += A64_SIZE;
	if (!next.kind)
		return;
	g_string_append(trace, taken ? " E" : " N");
	if (is_call(next.kind))
		g_array_append_val(links, *pc);
	if (is_indirect(next.kind))
		next.target = any_address(random);
	if (next.kind == TRBE_BRANCH_RETURN && links->len && g_rand_int_range(random, 0, 8)) {
		next.target = g_array_index(links, u64, links->len - 1);
		g_array_set_size(links, links->len - 1);
	}
	if (is_indirect(next.kind))
		g_string_append_printf(trace, " @%" PRIx64, next.target);
	if (taken)
		*pc = next.target;
}

static char *wander(u32 seed)
{
	g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(u64));
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	GString *trace = g_string_new("start:102c E");
	u64 pc = 0x1000;

	for (int i = 0; i < 1500; i++) {
		guint choice = g_rand_int_range(random, 0, 10 << seed % 5);
		u64 from = pc;

		if (choice > 2) {
			take_step(random, trace, links, &pc);
		} else if (choice == 2) {
			pc = any_address(random);
			g_string_append_printf(trace, " irq:%" PRIx64 " on:%" PRIx64, from, pc);
		} else {
			pc = any_address(random);
			g_string_append_printf(trace, " %s:%" PRIx64,
					       choice ? "on" : "overflow start", pc);
		}
	}
	return g_string_free(trace, FALSE);
}

/* However the fragments of the tree are put together, no instruction is lost or counted twice. */
static void test_wandering(void)
{
	for (u32 seed = 0; seed < 100; seed++) {
		g_autoptr(story_t) story = new_story();
		g_autofree char *trace = wander(seed);
		struct trbe_capture *capture;
		struct trbe_counts *counts;
		g_auto(GStrv) lines = NULL;
		u64 sum = 0;

		story_trace(story, 0, trace);
		capture = story_open(story, NULL);
		lines = folded_lines(story, capture);
		for (char **line = lines; *line; line++)
			sum += g_ascii_strtoull(strrchr(*line, ' '), NULL, 10);
		counts = trbe_counts_new(capture, NULL, NULL);
		trbe_counts_update(counts);
		g_assert_cmpuint(sum, >, 500);
		g_assert_cmpuint(sum, ==, trbe_counts_totals(counts)->instructions);
		trbe_counts_free(counts);
		g_free(describe_history(capture, 1000));
		trbe_close(capture);
	}
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	for (size_t i = 0; i < G_N_ELEMENTS(tales); i++) {
		g_autofree char *name = g_strconcat("/stacks/", tales[i].name, NULL);

		g_test_add_data_func(name, &tales[i], test_tale);
	}
	g_test_add_func("/stacks/long-gap-keeps-only-main", test_long_gap_keeps_only_main);
	g_test_add_func("/stacks/wandering", test_wandering);
	g_test_add_func("/history/loops-fold", test_loops_fold);
	g_test_add_func("/history/loops-end-at-gaps", test_loops_end_at_gaps);
	g_test_add_func("/history/bad-return-into-code", test_bad_return_into_code);
	g_test_add_func("/history/trace-that-ends-in-a-gap", test_trace_that_ends_in_a_gap);
	g_test_add_func("/history/missing-file-is-named", test_missing_file_is_named);
	g_test_add_func("/history/no-trace", test_no_trace_has_no_history);
	return g_test_run();
}
