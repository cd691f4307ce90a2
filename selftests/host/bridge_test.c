// SPDX-License-Identifier: GPL-2.0
/* Filling the gap at a wrap from a snapshot. maze.h explains the letters. */
#include "decode/input/perf/branch_samples.h"
#include "selftests/lib/maze.h"
#include "selftests/lib/images.h"
#include "selftests/lib/streams.h"

/* Enough of a thread's past for a sequence that is new to be believed. */
#define PAST 3000

#define OVERLAP "acegikmoqs"

/* A path from room a to room a that keeps to the rooms t to z, and so never meets OVERLAP. */
static const char *wander(unsigned int length)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(length);
	g_autoptr(GString) path = g_string_new("a");

	while (path->len < length)
		g_string_append_c(path, (char)g_rand_int_range(random, 't', 'z' + 1));
	return g_intern_string(g_string_append_c(path, 'a')->str);
}

/* The trace wanders, goes on with @words, and wraps. */
static void wrap_after(struct story *story, const char *words, u32 state, const char *records)
{
	story_trace(story, PERF_AUX_FLAG_TRUNCATED,
		    WORDS("start:1000", maze_trace(wander(PAST)), words));
	story_snapshot(story, story->heads[story->cpu], state, records);
}

static void wrap(struct story *story, const char *traced, const char *snapshot)
{
	wrap_after(story, maze_trace(traced), WRAP_USER, maze_records(snapshot));
}

/* Wraps that lose nothing, and end in sequences that are new. All end where wander() starts. */
static const char *const fresh[] = { "abdfhjlnpa", "acfilorbea", "adgjmpsbfa", "aeimqbfjna" };

/* A maze in which those wraps have shown that the snapshots reach back to the trace. */
static struct story *proven_maze(void)
{
	struct story *story = maze_new();

	for (size_t i = 0; i < G_N_ELEMENTS(fresh); i++)
		wrap(story, fresh[i], fresh[i]);
	return story;
}

static const struct trbe_events_opts bridging = { .size = sizeof(bridging), .bridge = true };

/* Each gap as "open" or "bridged", and what was inferred, as story.h writes events. */
static void describe(GString *text, struct trbe_events *events)
{
	const struct trbe_event *event;

	while ((event = trbe_events_next(events))) {
		if (event->type == TRBE_EVENT_GAP)
			g_string_append(text, event->gap.bridged ? "bridged " : "open ");
		else if (event->inferred && event->type == TRBE_EVENT_RANGE)
			g_string_append_printf(text, "%" PRIx64 "-%" PRIx64 " ",
					       event->range.start.address, event->range.end);
		else if (event->inferred)
			g_string_append_printf(text, "%" PRIx64 ">%" PRIx64 " ",
					       event->branch.from.address,
					       event->branch.to.address);
	}
}

/* The walk starts before the first record, and goes as far as it can after each. */
static void expect_live(struct story *story, const char *expected)
{
	struct feeder feeder = feeder_of_story(story);
	struct trbe_events *events = trbe_events_new(feeder.capture, &bridging, NULL);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_truncate(story->warnings, 0);
	while (feed_round(&feeder))
		describe(text, events);
	trbe_events_free(events);
	feeder_clear(&feeder);
	g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

/* A stream must give the same warnings as the file. */
static void expect_apart(struct story *story, const char *expected, const char *live)
{
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_events *events = trbe_events_new(capture, &bridging, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *warnings = NULL;

	describe(text, events);
	trbe_events_free(events);
	trbe_close(capture);
	g_assert_cmpstr(g_strchomp(text->str), ==, expected);

	g_string_replace(story->warnings, story_path(story, "perf.data"), "live", 0);
	warnings = g_strdup(story->warnings->str);
	expect_live(story, live);
	g_assert_cmpstr(story->warnings->str, ==, warnings);
}

/* What follows the wraps of proven_maze(). A stream can believe only the last of those. */
static void expect(struct story *story, const char *expected)
{
	expect_apart(story, WORDS("bridged bridged bridged bridged", expected),
		     WORDS("open open open bridged", expected));
}

static void test_filled(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap(story, OVERLAP, OVERLAP "bc");
	story_trace(story, 0, "start:1024 E");
	expect(story, "bridged 1120-1128 1128-112c 1128>1010 1010-1018 1014>1020 1020-1024");
}

static void test_nothing_lost(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap(story, OVERLAP, OVERLAP);
	story_trace(story, 0, "start:1120 E");
	expect(story, "bridged");
}

static void test_target_cut_off(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap_after(story, WORDS(maze_trace(OVERLAP), "NE"), WRAP_USER, maze_records(OVERLAP "bc"));
	story_trace(story, 0, "start:1020 E");
	expect(story, "bridged 1010-1018 1014>1020");
}

static void test_resumes_on_another_cpu(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap(story, OVERLAP, OVERLAP "t");
	story->cpu = 1;
	story_trace(story, 0, "start:1130 E");
	expect(story, "bridged 1120-1128 1124>1130");
}

/* Each would be bridged but for one thing. The trace resumes in room c. */
static void test_left_open(void)
{
	static const struct {
		const char *why, *traced, *snapshot, *extra;
		u32 state;
	} cases[] = {
		{ "a short one", OVERLAP, "gikmoqsbc", "", WRAP_USER },
		{ "two", "akmkmkmkmkmkm", "mkmkmkmkmkmkmc", "", WRAP_USER },
		{ "it leads elsewhere", OVERLAP, OVERLAP "bd", "", WRAP_USER },
		{ "past an indirect branch", OVERLAP, OVERLAP "b", "", WRAP_USER },
		{ "a branch from a NOP", OVERLAP, OVERLAP "b", "1010>1020", WRAP_USER },
		{ "frozen", OVERLAP, OVERLAP "bc", "", WRAP_USER | WRAP_FROZEN },
		{ "filtered", OVERLAP, OVERLAP "bc", "", WRAP_USER | WRAP_FILTERED },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(story_t) story = proven_maze();

		g_test_message("%s", cases[i].why);
		wrap_after(story, maze_trace(cases[i].traced), cases[i].state,
			   WORDS(maze_records(cases[i].snapshot), cases[i].extra));
		story_trace(story, 0, "start:1020 E");
		expect(story, "open");
	}
}

static void test_another_threads_records(void)
{
	g_autoptr(story_t) story = proven_maze();

	story_fork(story, 10, 11);
	story_trace(story, PERF_AUX_FLAG_TRUNCATED,
		    WORDS("start:1000", maze_trace(wander(PAST)), maze_trace(OVERLAP)));
	story->tid = 11;
	story_snapshot(story, story->heads[0], WRAP_USER, maze_records(OVERLAP "bc"));
	story->tid = 10;
	story_trace(story, 0, "start:1020 E");
	expect(story, "open");
}

static void test_full_ring_follows(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap(story, OVERLAP, OVERLAP "bc");
	story_aux(story, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, 0);
	story_trace(story, 0, "start:1020 E");
	expect(story, "open open");
}

static void test_never_resumes(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap(story, OVERLAP, OVERLAP "bc");
	expect(story, "open");
}

/* One overlap proves nothing, however new its sequence: it may have run again within the gap. */
static void test_too_few_wraps(void)
{
	g_autoptr(story_t) story = maze_new();

	for (size_t i = 1; i < G_N_ELEMENTS(fresh); i++)
		wrap(story, fresh[i], fresh[i]);
	story_trace(story, 0, "start:1000 E");
	expect_apart(story, "open open open", "open open open");
}

/* One gap outran its snapshot, so each overlap may be a coincidence, before that gap or after. */
static void test_gap_out_of_reach(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap(story, "afkpbglqca", "zyxwvutsrqponmlkjihga");
	wrap(story, OVERLAP, OVERLAP "bc");
	story_trace(story, 0, "start:1020 E");
	expect_apart(story, "open open open open open open", "open open open bridged open open");
}

/* A sample emptied BRBE just before a wrap. That says nothing of longer snapshots. */
static void test_short_snapshot(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap(story, "afkpbglqca", "zxvtrpnla");
	wrap(story, OVERLAP, OVERLAP);
	story_trace(story, 0, "start:1120 E");
	expect(story, "open bridged");
}

/* The true overlap is all of the snapshot, but begins in the gap before. A shorter one fits too. */
static void test_short_trace(void)
{
	g_autoptr(story_t) story = proven_maze();

	story_trace(story, PERF_AUX_FLAG_TRUNCATED, WORDS("start:1000", maze_trace(OVERLAP)));
	story_snapshot(story, story->heads[0], WRAP_USER, maze_records(OVERLAP OVERLAP));
	story_trace(story, 0, "start:1120 E");
	expect(story, "open");
}

static void test_common_sequence(void)
{
	g_autoptr(story_t) story = proven_maze();
	g_autoptr(GString) path = g_string_new(NULL);

	for (int i = 0; i < 100; i++)
		g_string_append(path, OVERLAP);
	wrap(story, path->str, OVERLAP "bc");
	story_trace(story, 0, "start:1020 E");
	expect(story, "open");
}

static void test_empty_snapshots(void)
{
	g_autoptr(story_t) story = maze_new();

	wrap_after(story, "E", 0, "");
	expect_apart(story, "open", "open");
	g_assert_nonnull(
		strstr(story->warnings->str, "BRBE runs only beside a branch-stack event"));
}

static void test_without_snapshots(void)
{
	g_autoptr(story_t) story = maze_new();
	struct trbe_capture *capture;
	struct trbe_error err;

	story_sample(story, room('a'), maze_records("ac"));
	story_trace(story, 0, "start:1000 E");
	expect_apart(story, "", "");

	story_trace(story, PERF_AUX_FLAG_TRUNCATED, "start:1000 E");
	capture = story_open(story, NULL);
	g_assert_null(trbe_events_new(capture, &bridging, &err));
	g_assert_cmpint(err.code, ==, -ENODATA);
	trbe_close(capture);

	expect_live(story, "open");
	g_assert_nonnull(strstr(story->warnings->str, "there are no BRBE snapshots"));
}

/* Two gaps wait at once, and their snapshots have the same offset in different rings. */
static void test_two_threads(void)
{
	g_autoptr(story_t) story = proven_maze();

	story_fork(story, 10, 11);
	wrap(story, OVERLAP, OVERLAP "t");
	story->cpu = 1;
	story->tid = 11;
	wrap(story, OVERLAP, OVERLAP "bc");
	story_trace(story, 0, "start:1020 E");
	story->cpu = 0;
	story->tid = 10;
	story_start_record(story);
	story_trace(story, 0, "start:1130 E");
	expect(story,
	       "bridged 1120-1128 1128-112c 1128>1010 1010-1018 1014>1020 bridged 1120-1128 1124>1130");
}

/* The driver writes the snapshot first, so that a stream may get it rounds before the wrap. */
static void test_snapshot_first(void)
{
	g_autoptr(story_t) rehearsal = proven_maze(), story = proven_maze();

	wrap(rehearsal, OVERLAP, "a");
	story_snapshot(story, rehearsal->heads[0], WRAP_USER, maze_records(OVERLAP "t"));
	story_fork(story, 10, 11);
	story_fork(story, 10, 12);
	story_trace(story, PERF_AUX_FLAG_TRUNCATED,
		    WORDS("start:1000", maze_trace(wander(PAST)), maze_trace(OVERLAP)));
	story_trace(story, 0, "start:1130 E");
	expect(story, "bridged 1120-1128 1124>1130");
}

/* Some cores record an ISB as a branch to the next instruction. The trace has no such branch. */
static void test_barrier(void)
{
	g_autoptr(story_t) story = proven_maze();

	wrap_after(story, maze_trace(OVERLAP), WRAP_USER,
		   WORDS(maze_records("aceg"), "104c>1050", maze_records("gikmoqst")));
	story_trace(story, 0, "start:1130 E");
	expect(story, "bridged 1120-1128 1124>1130");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/bridge/filled", test_filled);
	g_test_add_func("/bridge/nothing-lost", test_nothing_lost);
	g_test_add_func("/bridge/target-cut-off", test_target_cut_off);
	g_test_add_func("/bridge/resumes-on-another-cpu", test_resumes_on_another_cpu);
	g_test_add_func("/bridge/left-open", test_left_open);
	g_test_add_func("/bridge/another-threads-records", test_another_threads_records);
	g_test_add_func("/bridge/full-ring-follows", test_full_ring_follows);
	g_test_add_func("/bridge/never-resumes", test_never_resumes);
	g_test_add_func("/bridge/too-few-wraps", test_too_few_wraps);
	g_test_add_func("/bridge/gap-out-of-reach", test_gap_out_of_reach);
	g_test_add_func("/bridge/short-snapshot", test_short_snapshot);
	g_test_add_func("/bridge/short-trace", test_short_trace);
	g_test_add_func("/bridge/common-sequence", test_common_sequence);
	g_test_add_func("/bridge/two-threads", test_two_threads);
	g_test_add_func("/bridge/snapshot-first", test_snapshot_first);
	g_test_add_func("/bridge/barrier", test_barrier);
	g_test_add_func("/bridge/empty-snapshots", test_empty_snapshots);
	g_test_add_func("/bridge/without-snapshots", test_without_snapshots);
	return g_test_run();
}
