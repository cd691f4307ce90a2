// SPDX-License-Identifier: GPL-2.0
/* Both engines, and any number of threads, on seeded random programs. */
#include <stdlib.h>
#include <trbe/calls.h>

#include "decode/run/capture.h"
#include "selftests/lib/random_run.h"

/* TRBE_SEEDS raises this, for a longer search. */
static u32 seeds = 32;

static struct random_run run_of(u32 seed, size_t trace_size)
{
	return (struct random_run){
		.seed = seed,
		.trace_size = trace_size,
		.return_stack = seed % 4 == 1,
		.broadcast = seed % 4 == 2,
		.cycles = seed & 4,
		.sources = seed % 3 == 1,
	};
}

static void add_trace(struct story *story, const GByteArray *trace, bool framed, u64 flags)
{
	g_autoptr(GByteArray) frames = g_byte_array_new();

	if (framed)
		encode_frames(frames, story->units[0].trace_id, trace->data, trace->len);
	story_bytes(story, flags | (framed ? 0 : PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW),
		    framed ? frames : trace);
}

/* Agreement means little if OpenCSD did the work, so this also checks who did. */
static void check_whole_run(struct random_run *run, bool framed, unsigned int jobs)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) trace = random_run(story, run);
	struct trbe_counts_opts opts = { .size = sizeof(opts), .jobs = jobs };
	const struct trbe_totals *totals;
	struct trbe_capture *capture;
	struct trbe_counts *counts;

	add_trace(story, trace, framed, 0);
	capture = story_open(story, NULL);
	g_test_message("seed %u", run->seed);
	assert_engines_agree(capture, jobs);

	counts = trbe_counts_new(capture, &opts, NULL);
	trbe_counts_update(counts);
	totals = trbe_counts_totals(counts);
	g_assert_cmpuint(totals->accelerated_bytes, ==, totals->trace_bytes);
	g_assert_cmpuint(totals->exceptions, ==, run->exceptions);
	if (run->missing_library) {
		g_assert_cmpuint(totals->gaps, >, 0);
		g_assert_cmpuint(totals->instructions, <, run->instructions);
	} else {
		g_assert_cmpuint(totals->gaps, ==, 0);
		g_assert_cmpuint(totals->instructions, ==, run->instructions);
		g_assert_cmpuint(totals->taken_branches, ==, run->taken_branches);
	}
	trbe_counts_free(counts);
	trbe_close(capture);
}

static void test_whole(void)
{
	for (u32 seed = 0; seed < seeds; seed++) {
		struct random_run run = run_of(seed, 8000);

		run.missing_library = (seed & 16) && !run.return_stack;
		check_whole_run(&run, seed & 8, 1);
	}
}

static void test_threads(void)
{
	for (u32 seed = 0; seed < 2; seed++) {
		struct random_run run = run_of(seed, 200000);

		check_whole_run(&run, seed & 1, 3);
	}
}

static char *page_of(struct story *story, bool count_first)
{
	const char *path = story_file(story, "/page.html", "", 0);
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_counts *counts;
	char *page;

	capture->settings = decode_settings(TRBE_ENGINE_AUTO, 3);
	counts = trbe_counts_new(capture, NULL, NULL);
	if (count_first)
		trbe_counts_update(counts);
	g_assert_cmpint(trbe_write_html(counts, path, NULL), ==, 0);
	g_assert_cmpuint(trbe_counts_totals(counts)->accelerated_bytes, ==,
			 trbe_counts_totals(counts)->trace_bytes);
	g_assert_true(g_file_get_contents(path, &page, NULL, NULL));
	trbe_counts_free(counts);
	trbe_close(capture);
	return page;
}

/* A page counts while it follows the calls, unless the counts are there already. */
static void test_counting_in_order(void)
{
	for (u32 seed = 0; seed < 2; seed++) {
		struct random_run run = run_of(4, 150000);
		g_autoptr(story_t) story = story_new();
		g_autoptr(GByteArray) trace = NULL;
		g_autofree char *apart = NULL, *together = NULL;

		run.missing_library = true;
		run.one_sync = seed;
		trace = random_run(story, &run);
		add_trace(story, trace, false, PERF_AUX_FLAG_TRUNCATED);
		apart = page_of(story, true);
		together = page_of(story, false);
		g_assert_nonnull(strstr(apart, "<h3>wrap</h3>"));
		g_assert_cmpstr(apart, ==, together);
	}
}

/* With no sync after the first, the trace is handed out in parts. */
static void test_long_segment(void)
{
	for (u32 seed = 0; seed < 2; seed++) {
		struct random_run run = run_of(seed, 150000);

		run.one_sync = true;
		check_whole_run(&run, seed & 1, 2);
	}
}

static void damage(GByteArray *trace, GRand *random)
{
	guint at = g_rand_int_range(random, 0, (int)trace->len - 20);

	switch (g_rand_int_range(random, 0, 4)) {
	case 0:
		trace->data[at] ^= BIT(g_rand_int_range(random, 0, 8));
		break;
	case 1:
		trace->data[at] = g_rand_int(random);
		break;
	case 2:
		g_byte_array_remove_range(trace, at, g_rand_int_range(random, 1, 20));
		break;
	default:
		memset(trace->data + at, 0, g_rand_int_range(random, 1, 20));
	}
}

static void test_damaged(void)
{
	for (u32 seed = 0; seed < 2 * seeds; seed++) {
		struct random_run run = run_of(seed, 8000);
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(story_t) story = story_new();
		g_autoptr(GByteArray) trace = NULL;
		struct trbe_capture *capture;

		run.missing_library = seed & 16;
		trace = random_run(story, &run);
		for (int i = 0; i < 8; i++)
			damage(trace, random);
		g_byte_array_set_size(trace, trace->len - g_rand_int_range(random, 0, 40));
		add_trace(story, trace, seed & 8, seed & 32 ? PERF_AUX_FLAG_TRUNCATED : 0);

		capture = story_open(story, NULL);
		g_test_message("seed %u", seed);
		assert_engines_agree(capture, 1);
		trbe_close(capture);
	}
}

/* One bad byte costs at most the rest of its segment, which is under a tenth of this trace. */
static void test_damage_is_local(void)
{
	struct random_run run = run_of(0, 8000);
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) trace = random_run(story, &run);
	struct trbe_capture *capture;
	struct trbe_counts *counts;

	memset(trace->data + 2000, 0x97, 16);
	add_trace(story, trace, false, 0);
	capture = story_open(story, NULL);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	g_assert_cmpuint(trbe_counts_totals(counts)->gaps, >, 0);
	g_assert_cmpuint(trbe_counts_totals(counts)->instructions, >, run.instructions * 9 / 10);
	trbe_counts_free(counts);
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	if (getenv("TRBE_SEEDS"))
		seeds = g_ascii_strtoull(getenv("TRBE_SEEDS"), NULL, 10);
	g_test_add_func("/engines/whole", test_whole);
	g_test_add_func("/engines/threads", test_threads);
	g_test_add_func("/engines/long-segment", test_long_segment);
	g_test_add_func("/engines/counting-in-order", test_counting_in_order);
	g_test_add_func("/engines/damaged", test_damaged);
	g_test_add_func("/engines/damage-is-local", test_damage_is_local);
	return g_test_run();
}
