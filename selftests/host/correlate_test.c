// SPDX-License-Identifier: GPL-2.0
/* Placing branch-stack samples in the trace. maze.h explains the letters. */
#include <trbe/correlate.h>

#include "selftests/lib/images.h"
#include "selftests/lib/maze.h"
#include "selftests/lib/streams.h"

#define KERNEL "ffff800000001000"

static struct story *stamped_maze(void)
{
	struct story *story = maze_new();

	for (int cpu = 0; cpu < STORY_CPUS; cpu++)
		story->units[cpu].config.configr |= CONFIGR_TIMESTAMP;
	return story;
}

/* The thread takes @path, and at @time an interrupt that user-only trace does not see into. */
static const char *until_interrupt(const char *path, u64 time)
{
	u64 last = room(path[strlen(path) - 1]);
	g_autofree char *interrupt =
		g_strdup_printf("irq:%" PRIx64 " time:%" PRIu64 " on:%" PRIx64 " time:%" PRIu64,
				last, time - 10, last, time + 10);

	return WORDS(maze_trace(path), interrupt);
}

static void sample_at(struct story *story, u64 time, char ip, const char *records)
{
	story->time = time;
	story_sample(story, room(ip), records);
}

/* The trace starts in room a. */
static void run(struct story *story, u64 flags, const char *words)
{
	story->time = MAX(story->time, 9000);
	story_trace(story, flags, WORDS("start:1000 time:1500", words, "N"));
}

static char letter_at(u64 address)
{
	return (char)('a' + (address - room('a')) / 16);
}

static void describe_sample(void *text, const struct trbe_sample *sample)
{
	static const char *const names[] = { "matched", "ambiguous", "outside", "conflict" };

	g_string_append(text, names[sample->placement]);
	if (sample->placement == TRBE_MATCHED)
		g_string_append_printf(text, ":%" PRIu64 ":", sample->branch_index);
	for (size_t i = sample->history_length; i--;)
		g_string_append_c(text, letter_at(sample->history[i].to.address));
	if (sample->placement == TRBE_CONFLICTING)
		g_string_append_printf(text, ":%" PRIx64, sample->conflict.from.address);
	g_string_append_c(text, ' ');
}

/* A matched sample is written with its index, and the rooms that its last six branches led to. */
static void expect_in(struct trbe_capture *capture, const char *placements)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct trbe_correlation_opts opts = {
		.size = sizeof(opts), .history = 6, .visit = describe_sample, .context = text
	};

	trbe_correlation_free(trbe_correlate(capture, &opts, NULL));
	g_assert_cmpstr(g_strchomp(text->str), ==, placements);
}

/* A stream must give what the file gives. */
static void expect(struct story *story, const char *placements)
{
	struct trbe_capture *capture = story_open(story, NULL);
	struct feeder feeder = feeder_of_story(story);

	expect_in(capture, placements);
	trbe_close(capture);
	feed_all(&feeder);
	expect_in(feeder.capture, placements);
	feeder_clear(&feeder);
}

/* A first sample, which gives the search for the next one an end that is no hole. */
static const char *opening(struct story *story)
{
	sample_at(story, 2000, 'a', "");
	return until_interrupt("aza", 2000);
}

static void test_history_and_skid(void)
{
	g_autoptr(story_t) story = stamped_maze();
	const char *first = opening(story);

	sample_at(story, 3000, 'x', maze_records("kmp"));
	run(story, 0, WORDS(first, until_interrupt("acegikmprx", 3000)));
	expect(story, "ambiguous matched:8:egikmp");
}

static void test_loop(void)
{
	g_autoptr(story_t) story = stamped_maze();
	const char *first = opening(story);

	sample_at(story, 3000, 'c', maze_records("acac"));
	run(story, 0, WORDS(first, until_interrupt("acacacac", 3000)));
	expect(story, "ambiguous ambiguous");
}

static void test_time_narrows(void)
{
	g_autoptr(story_t) story = stamped_maze();
	const char *first = opening(story);

	sample_at(story, 3000, 'a', maze_records("ceg"));
	sample_at(story, 4000, 'a', maze_records("ceg"));
	run(story, 0, WORDS(first, until_interrupt("acega", 3000), until_interrupt("acega", 4000)));
	expect(story, "ambiguous matched:4:zaceg matched:8:egaceg");
}

static void test_threads_apart(void)
{
	g_autoptr(story_t) story = stamped_maze();
	const char *first = opening(story);

	story_fork(story, 10, 11);
	story->tid = 11;
	sample_at(story, 3000, 'g', maze_records("ceg"));
	story->tid = 10;
	run(story, 0, WORDS(first, until_interrupt("aceg", 3000)));
	expect(story, "ambiguous outside");
}

static void test_filter(void)
{
	g_autoptr(story_t) story = stamped_maze();
	const char *first = opening(story);

	story->branch_filter = PERF_SAMPLE_BRANCH_COND;
	sample_at(story, 3000, 'z', WORDS(maze_records("cd"), maze_records("mn")));
	run(story, 0, WORDS(first, until_interrupt("abxcdkmnsz", 3000)));
	expect(story, "ambiguous matched:8:xcdkmn");
}

/* An ISB, both halves of an exception, and a branch at a level that is not traced. */
static void test_other_records(void)
{
	g_autoptr(story_t) story = stamped_maze();
	const char *first = opening(story);

	sample_at(story, 3000, 'g',
		  WORDS(maze_records("ace"), "104c>1050 1040>0",
			"ffff800000001008>ffff800000001000 0>1040", maze_records("eg")));
	run(story, 0, WORDS(first, until_interrupt("aceg", 3000)));
	expect(story, "ambiguous matched:4:zaceg");
}

static void test_conflicts(void)
{
	g_autoptr(story_t) story = stamped_maze();
	const char *first = opening(story);

	/* A path that did not run; a branch from a NOP; a direct branch to the wrong place. */
	sample_at(story, 3000, 'a', maze_records("cxa"));
	sample_at(story, 4000, 'a', WORDS("1020>1040", maze_records("ea")));
	sample_at(story, 5000, 'a', "1024>1040");
	run(story, 0,
	    WORDS(first, until_interrupt("acea", 3000), until_interrupt("acea", 4000),
		  until_interrupt("acea", 5000)));
	expect(story, "ambiguous conflict:1178 conflict:1020 conflict:1024");
}

/* The stack may have ended in the gap, whether it also fits after it or not. */
static void test_gap(void)
{
	static const char *const cases[][2] = { { "ace", "ambiguous" }, { "xyz", "outside" } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(story_t) story = stamped_maze();

		story_trace(story, PERF_AUX_FLAG_TRUNCATED, WORDS("start:1000", maze_trace("akq")));
		sample_at(story, 3000, 'g', maze_records(cases[i][0]));
		run(story, 0, until_interrupt("aceg", 3000));
		expect(story, cases[i][1]);
	}
}

/* The thread goes to sleep on CPU 0, and wakes at the same place; meanwhile CPU 1 loses trace. */
static void test_hidden_on_another_cpu(void)
{
	enum {
		NO_LOSS,
		RING_FULL,
		WRAP
	};

	for (int loss = NO_LOSS; loss <= WRAP; loss++) {
		g_autoptr(story_t) story = stamped_maze();
		const char *first = opening(story);

		story->cpu_wide = true;
		story->cpu = 1;
		story->time = 3500;
		if (loss == WRAP)
			story_trace(story, PERF_AUX_FLAG_TRUNCATED, "tid:10 start:1000");
		if (loss == RING_FULL)
			story_aux(story,
				  PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, 0);
		sample_at(story, 4000, 'g', maze_records("ceg"));
		story->cpu = 0;
		story->time = 9000;
		story_trace(story, 0,
			    WORDS("tid:10 start:1000 time:1500", first, maze_trace("ace"),
				  "time:2500", maze_trace("eg"),
				  "irq:1060 time:3000 on:1060 time:5000 E"));
		expect(story, loss ? "ambiguous outside" : "ambiguous matched:4:zaceg");
	}
}

/* BRBE froze long before the interrupt, or only during its entry. */
static void test_kernel(void)
{
	g_autoptr(story_t) story = stamped_maze();
	g_autoptr(GString) masked = g_string_new(NULL);
	struct trbe_capture *capture;

	story_kernel_mmap(story, "[kernel.kallsyms]_text", 0xffff800000001000, MAZE_WORDS * 4);
	story_kcore(story, 0xffff800000001000, maze_code(), MAZE_WORDS, KERNEL " T _text\n");
	for (int i = 0; i < 600; i++)
		g_string_append(masked, "NE @ffff800000001040 ");
	story->time = 2000;
	story_sample(story, 0xffff800000001000, "");
	story->time = 3000;
	story_sample(story, 0xffff800000001040, "ffff800000001008>ffff800000001040");
	story->time = 4000;
	story_sample(story, 0xffff800000001040, "ffff800000001064>ffff800000001070");
	story->time = 9000;
	story_trace(story, 0,
		    WORDS("el:1 start:" KERNEL " NE @" KERNEL " time:1500 irq:" KERNEL " @" KERNEL,
			  "time:2010 NE @ffff800000001040", g_strchomp(masked->str),
			  "irq:ffff800000001040 @ffff800000001040 time:3010 NE @ffff800000001040",
			  "irq:ffff800000001040 @ffff800000001060 time:3990 E time:4010 E"));
	capture = story_open_folder(story, NULL);
	expect_in(capture, "ambiguous matched:1:ae matched:603:eeeeeh");
	trbe_close(capture);
}

/* Without timestamps, every interrupt at the sample's address is a candidate. */
static void test_untimed(void)
{
	g_autoptr(story_t) story = maze_new();
	g_autoptr(GString) far = g_string_new("a");

	for (int i = 0; i < 300; i++)
		g_string_append(far, "za");
	story_sample(story, room('a'), maze_records("cega"));
	story_sample(story, room('a'), maze_records("kma"));
	story_trace(story, 0,
		    WORDS("start:1000", maze_trace(far->str), maze_trace("acega"),
			  "irq:1000 on:1000", maze_trace("akma"), "irq:1000 on:1000",
			  maze_trace("akma"), "irq:1000"));
	expect(story, "matched:603:zacega ambiguous");
}

static void test_costs(void)
{
	g_autoptr(story_t) story = maze_new();
	struct trbe_correlation *correlation;
	const struct trbe_branch_cost *cost;
	g_autoptr(GString) text = g_string_new(NULL);
	struct trbe_capture *capture;

	/* c>a has the worse rate, but a>c costs more. */
	story_sample(story, 0, "1008>1020!/10 1028>1040/3 1048>1000 1008>1020/20 1028>1000!");
	story_trace(story, 0, WORDS("start:1000", maze_trace("aceaceaceaceaceaca")));
	capture = story_open(story, NULL);
	correlation = trbe_correlate(capture, NULL, NULL);
	for (size_t i = 0; (cost = trbe_correlation_branch(correlation, i)); i++)
		g_string_append_printf(text, "%c%c:%d,%d,%d,%d,%d ",
				       letter_at(cost->branch.from.address),
				       letter_at(cost->branch.to.address), (int)cost->taken,
				       (int)cost->sampled, (int)cost->mispredicted,
				       (int)cost->cycles, (int)trbe_estimated_mispredicts(cost));
	g_assert_cmpstr(text->str, ==, "ac:6,2,1,30,3 ca:1,1,1,0,1 ce:5,1,0,3,0 ea:5,1,0,0,0 ");

	cost = trbe_correlation_at(correlation,
				   &trbe_correlation_branch(correlation, 1)->branch.from);
	g_assert_true(cost->taken == 6 && cost->sampled == 2 && cost->mispredicted == 1);
	trbe_correlation_free(correlation);
	trbe_close(capture);
}

static void test_damaged_sample(void)
{
	g_autoptr(story_t) story = maze_new();
	struct trbe_capture *capture;
	struct trbe_error err;

	story_sample(story, room('a'), "1008>1020");
	/* The top byte of its number of records. */
	story->records->data[story->records->len - sizeof(struct perf_branch_entry) - 1] = 0xff;
	story_trace(story, 0, "start:1000 E");
	capture = story_open(story, NULL);
	g_assert_null(trbe_correlate(capture, NULL, &err));
	g_assert_cmpint(err.code, ==, -ENODATA);
	g_assert_nonnull(strstr(story->warnings->str, "1 damaged branch samples"));
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/correlate/history-and-skid", test_history_and_skid);
	g_test_add_func("/correlate/loop", test_loop);
	g_test_add_func("/correlate/time-narrows", test_time_narrows);
	g_test_add_func("/correlate/threads-apart", test_threads_apart);
	g_test_add_func("/correlate/filter", test_filter);
	g_test_add_func("/correlate/other-records", test_other_records);
	g_test_add_func("/correlate/conflicts", test_conflicts);
	g_test_add_func("/correlate/gap", test_gap);
	g_test_add_func("/correlate/hidden-on-another-cpu", test_hidden_on_another_cpu);
	g_test_add_func("/correlate/kernel", test_kernel);
	g_test_add_func("/correlate/untimed", test_untimed);
	g_test_add_func("/correlate/costs", test_costs);
	g_test_add_func("/correlate/damaged-sample", test_damaged_sample);
	return g_test_run();
}
