// SPDX-License-Identifier: GPL-2.0
/* Branch records on a live stream. bridge_test.c and correlate_test.c run their stories on one too. */
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <trbe/correlate.h>

#include "decode/input/perf/branch_samples.h"
#include "selftests/lib/maze.h"
#include "selftests/lib/profiles.h"
#include "selftests/lib/streams.h"

static const struct trbe_correlation_opts samples_only = { .size = sizeof(samples_only),
							   .samples_only = true };

static char *captures;

/* The branch from room a to room c is taken six times, and was mispredicted in one sample of two. */
static struct story *sampled_story(void)
{
	struct story *story = maze_new();

	story_sample(story, 0, "1008>1020!");
	story_trace(story, 0, WORDS("start:1000", maze_trace("acacacacacaca")));
	story_sample(story, 0, "1008>1020");
	return story;
}

/* Counts the trace as it comes if there is a @feeder, and returns BOLT's profile of @binary. */
static char *bolt_profile(struct story *story, struct trbe_capture *capture, struct feeder *feeder,
			  const char *binary)
{
	struct trbe_profile_opts opts = {
		.size = sizeof(opts),
		.output = story_path(story, "profile"),
		.format = TRBE_PROFILE_BOLT,
		.binary = binary,
	};
	struct trbe_profile *profile = trbe_profile_new(&opts, NULL);
	struct trbe_counts *counts = trbe_counts_new(capture, NULL, NULL);
	char *text;

	do
		trbe_counts_update(counts);
	while (feeder && feed_round(feeder));
	g_assert_cmpint(trbe_profile_add_counts(profile, counts, NULL), ==, 0);
	g_assert_nonnull(trbe_profile_write(profile, NULL));
	trbe_counts_free(counts);
	trbe_profile_free(profile);
	g_assert_true(g_file_get_contents(opts.output, &text, NULL, NULL));
	return text;
}

static void test_profile(void)
{
	g_autoptr(story_t) story = sampled_story();
	const char *binary = story_path(story, "maze");
	struct trbe_capture *capture = story_open(story, NULL);
	struct feeder feeder = feeder_of_story(story);
	g_autofree char *from_file = bolt_profile(story, capture, NULL, binary);
	g_autofree char *live = bolt_profile(story, feeder.capture, &feeder, binary);

	g_assert_nonnull(strstr(live, "B 1008 1020 6 3\n"));
	g_assert_cmpstr(live, ==, from_file);
	feeder_clear(&feeder);
	trbe_close(capture);
}

static u64 count_samples(struct trbe_capture *capture)
{
	struct trbe_correlation *correlation = trbe_correlate(capture, &samples_only, NULL);
	u64 samples = correlation ? trbe_correlation_totals(correlation)->samples : 0;

	trbe_correlation_free(correlation);
	return samples;
}

static void expect_failure(struct trbe_capture *capture, const struct trbe_correlation_opts *opts,
			   int code, const char *message)
{
	struct trbe_error err;

	g_assert_null(trbe_correlate(capture, opts, &err));
	g_assert_cmpint(err.code, ==, code);
	g_assert_nonnull(strstr(err.message, message));
}

static void test_needs_whole_trace(void)
{
	g_autoptr(story_t) story = sampled_story();
	struct feeder feeder = feeder_of_story(story);

	while (!count_samples(feeder.capture))
		g_assert_true(feed_round(&feeder));
	g_assert_cmpuint(count_samples(feeder.capture), ==, 1);
	expect_failure(feeder.capture, NULL, -EINVAL, "once the stream has ended");

	feed_all(&feeder);
	g_free(describe_events(feeder.capture));
	expect_failure(feeder.capture, NULL, -EINVAL, "has been decoded already");
	g_assert_cmpuint(count_samples(feeder.capture), ==, 2);
	feeder_clear(&feeder);
}

static void feed_with_limit(struct feeder *feeder, int resource, rlim_t limit)
{
	struct rlimit before;

	getrlimit(resource, &before);
	setrlimit(resource, &(struct rlimit){ limit, before.rlim_max });
	feed_all(feeder);
	setrlimit(resource, &before);
}

/* The temporary file cannot be created, or has room for the first sample alone. */
static void test_cannot_keep(void)
{
	static const struct {
		int resource, limit, code;
	} cases[] = { { RLIMIT_NOFILE, 0, -EMFILE }, { RLIMIT_FSIZE, 150, -EFBIG } };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(story_t) story = sampled_story();
		struct feeder feeder = feeder_of_story(story);
		g_autofree char *profile = NULL;

		feed_with_limit(&feeder, cases[i].resource, cases[i].limit);
		g_assert_nonnull(strstr(story->warnings->str, "cannot keep the branch records"));
		expect_failure(feeder.capture, &samples_only, cases[i].code, "set TMPDIR");

		profile = bolt_profile(story, feeder.capture, NULL, story_path(story, "maze"));
		g_assert_nonnull(strstr(profile, "B 1008 1020 6 0\n"));
		g_assert_nonnull(strstr(story->warnings->str, "mispredicts are left out"));
		feeder_clear(&feeder);
	}
}

static void test_cannot_keep_snapshots(void)
{
	struct trbe_events_opts opts = { .size = sizeof(opts), .bridge = true };
	g_autoptr(story_t) story = maze_new();
	const struct trbe_event *event;
	struct trbe_events *events;
	struct trbe_error err;
	struct feeder feeder;
	int open_gaps = 0;

	story_trace(story, PERF_AUX_FLAG_TRUNCATED, WORDS("start:1000", maze_trace("acegikmoqs")));
	story_snapshot(story, story->heads[0], WRAP_USER, maze_records("acegikmoqs"));
	feeder = feeder_of_story(story);
	events = trbe_events_new(feeder.capture, &opts, NULL);
	feed_with_limit(&feeder, RLIMIT_FSIZE, 100);
	while ((event = trbe_events_next(events)))
		open_gaps += event->type == TRBE_EVENT_GAP && !event->gap.bridged;
	g_assert_cmpint(open_gaps, ==, 1);
	g_assert_nonnull(strstr(story->warnings->str, "gaps are no longer bridged"));
	trbe_events_free(events);

	g_assert_null(trbe_events_new(feeder.capture, &opts, &err));
	g_assert_cmpint(err.code, ==, -EFBIG);
	feeder_clear(&feeder);
}

static size_t heap_size(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

/* The samples come to more than 13 MB. */
static void test_heap(void)
{
	g_autoptr(story_t) story = maze_new();
	struct feeder feeder;
	size_t before;

	for (int i = 0; i < 20000; i++)
		story_sample(story, 0, maze_records("abcdefghijklmnopqrstuvwxyz"));
	feeder = feeder_of_story(story);
	before = heap_size();
	feed_all(&feeder);
	g_assert_cmpuint(count_samples(feeder.capture), ==, 20000);
	if (before)
		g_assert_cmpuint(heap_size(), <, before + 100000);
	else
		g_test_skip("a sanitizer has replaced the allocator");
	feeder_clear(&feeder);
}

static void describe_sample(void *text, const struct trbe_sample *sample)
{
	g_string_append_printf(text, "%d %d %" PRIu64 " %d %" PRIu64 "\n", sample->cpu, sample->tid,
			       sample->time, sample->placement, sample->branch_index);
}

static char *describe_correlation(struct trbe_capture *capture)
{
	GString *text = g_string_new(NULL);
	struct trbe_correlation_opts opts = { .size = sizeof(opts),
					      .visit = describe_sample,
					      .context = text };
	struct trbe_correlation *correlation = trbe_correlate(capture, &opts, NULL);
	const struct trbe_branch_cost *cost;

	g_assert_cmpuint(trbe_correlation_totals(correlation)->samples, ==, 91);
	g_assert_cmpuint(trbe_correlation_totals(correlation)->taken_branches, >, 39460);
	for (size_t i = 0; (cost = trbe_correlation_branch(correlation, i)); i++)
		g_string_append_printf(
			text,
			"%" PRIx64 ">%" PRIx64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
			cost->branch.from.address, cost->branch.to.address, cost->taken,
			cost->sampled, cost->mispredicted, cost->cycles);
	trbe_correlation_free(correlation);
	return g_string_free(text, FALSE);
}

static void expect_same(char *live, char *from_file)
{
	g_assert_cmpstr(live, ==, from_file);
	g_free(live);
	g_free(from_file);
}

/* Stock perf made this capture. It has 91 samples, and 39,460 calls of one function alone. */
static void test_perfs_capture(void)
{
	g_autofree char *path = g_build_filename(captures, "perf/brbe.data", NULL);
	g_autofree char *symfs = g_build_filename(captures, "perf/sysroot", NULL);
	g_autofree char *binary = g_build_filename(symfs, "w/work", NULL);
	struct trbe_open_opts opts = { .size = sizeof(opts), .symfs = symfs };
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;
	struct feeder feeder;

	if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
		g_test_skip("no reference captures");
		return;
	}
	capture = trbe_open(path, &opts, NULL);
	feeder = feeder_of_file(path, &opts);
	feed_all(&feeder);
	expect_same(describe_correlation(feeder.capture), describe_correlation(capture));
	feeder_clear(&feeder);

	feeder = feeder_of_file(path, &opts);
	expect_same(bolt_profile(story, feeder.capture, &feeder, binary),
		    bolt_profile(story, capture, NULL, binary));
	feeder_clear(&feeder);
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	captures = g_canonicalize_filename(g_getenv("TRBE_CAPTURES") ?: "../shared/captures", NULL);
	test_init(&argc, &argv);
	signal(SIGXFSZ, SIG_IGN);
	g_test_add_func("/live-branches/profile", test_profile);
	g_test_add_func("/live-branches/needs-whole-trace", test_needs_whole_trace);
	g_test_add_func("/live-branches/cannot-keep", test_cannot_keep);
	g_test_add_func("/live-branches/cannot-keep-snapshots", test_cannot_keep_snapshots);
	g_test_add_func("/live-branches/heap", test_heap);
	g_test_add_func("/live-branches/perfs-capture", test_perfs_capture);
	return g_test_run();
}
