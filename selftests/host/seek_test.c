// SPDX-License-Identifier: GPL-2.0
/* A selection by time, or of the last branches, is that part of the whole, and decodes little. */
#include "selftests/lib/story.h"

#define SEGMENTS 2000
#define FILLER	 1000 /* bytes of Ignore packets in each, which make it large but cheap */
#define SPACING	 10   /* between their timestamps */

enum form {
	RAW,
	FRAMED,
	UNSTAMPED
};

/* Two CPUs run a loop side by side, and each has two AUX buffers with a wrap between them. */
static struct story *long_story(enum form form)
{
	struct story *story = story_new();
	u64 begin = 0;

	PROGRAM(story, "/a", "main=0", BNE(0), B(-1));
	story_mmap(story, "/a", 0x1000);
	story_fork(story, 10, 11);
	for (int n = 0; n < 4; n++) {
		g_autoptr(GByteArray) trace = g_byte_array_new(), frames = g_byte_array_new();
		struct encoder encoder = { .bytes = trace, .tid = 10 + n % 2 };

		story->cpu = n % 2;
		story->tid = encoder.tid;
		if (!story->cpu)
			begin = story->time + 200;
		for (int i = 0; i < SEGMENTS / 2; i++) {
			encode(&encoder, i ? "sync:1000 E" : "start:1000 E");
			if (form != UNSTAMPED)
				encode_timestamp(&encoder, begin + SPACING * i + story->cpu);
			encode(&encoder, "ENE");
			for (int filled = 0; filled < FILLER; filled++)
				encode_byte(&encoder, 0x70);
		}
		if (!story->cpu)
			story->time = begin + SPACING * SEGMENTS / 2;
		encode_frames(frames, story->units[story->cpu].trace_id, trace->data, trace->len);
		if (form == FRAMED)
			story_bytes(story, 0, frames);
		else
			story_bytes(story,
				    PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW |
					    (n < 2 ? PERF_AUX_FLAG_TRUNCATED : 0),
				    trace);
	}
	return story;
}

/* Progress counts the bytes that are handed to a decoder. */
struct meter {
	u64 last, sum;
};

static void add_progress(void *context, uint64_t done, uint64_t total G_GNUC_UNUSED)
{
	struct meter *meter = context;

	meter->sum += done > meter->last ? done - meter->last : done;
	meter->last = done;
}

static struct trbe_capture *open_metered(struct story *story, struct meter *meter,
					 unsigned int jobs)
{
	g_autoptr(GByteArray) file = story_pipe(story);
	struct trbe_open_opts opts = {
		.size = sizeof(opts),
		.symfs = story->folder,
		.progress = add_progress,
		.context = meter,
		.jobs = jobs,
	};

	return trbe_open(story_file(story, "perf.data", file->data, file->len), &opts, NULL);
}

static u64 time_of(const char *line)
{
	return g_ascii_strtoull(strstr(line, "time ") + strlen("time "), NULL, 10);
}

static void test_time(const void *form)
{
	g_autoptr(story_t) story = long_story(GPOINTER_TO_INT(form));
	struct meter meter = { 0 };
	struct trbe_capture *capture = open_metered(story, &meter, 1);
	g_autofree char *whole = dump_events(capture, NULL);
	g_auto(GStrv) lines = g_strsplit_set(whole, "\n", -1);
	u64 all = meter.sum;

	for (u64 from = 3000; from < SPACING * SEGMENTS; from += 4001) {
		struct trbe_events_opts opts = { sizeof(opts), .from = from, .until = from + 100 };
		g_autoptr(GString) expected = g_string_new(NULL);
		g_autofree char *found = NULL;

		for (char **line = lines; **line; line++)
			if (time_of(*line) >= opts.from && time_of(*line) < opts.until)
				g_string_append_printf(expected, "%s\n", *line);
		meter = (struct meter){ 0 };
		found = dump_events(capture, &opts);
		g_assert_cmpuint(expected->len, >, 0);
		g_assert_cmpstr(found, ==, expected->str);
		g_assert_cmpuint(meter.sum, <, all / 8);
	}
	trbe_close(capture);
}

static void test_last(const void *form)
{
	static const u64 counts[] = { 1, 7, 500, 3 * SEGMENTS + 1, 6 * SEGMENTS, UINT64_MAX };
	g_autoptr(story_t) story = long_story(GPOINTER_TO_INT(form));
	struct meter meter = { 0 };
	struct trbe_capture *capture = open_metered(story, &meter, 2);
	g_autofree char *whole = dump_events(capture, NULL);
	u64 all = meter.sum;

	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
		struct trbe_events_opts opts = { sizeof(opts), .last = counts[i] };
		g_autofree char *found = NULL;
		g_auto(GStrv) lines = NULL;
		u64 branches = 0;

		meter = (struct meter){ 0 };
		found = dump_events(capture, &opts);
		lines = g_strsplit_set(found, "\n", -1);
		for (char **line = lines; *line; line++)
			branches += g_str_has_prefix(*line, "type 1 ");
		g_assert_true(g_str_has_suffix(whole, found));
		g_assert_cmpuint(branches, ==, MIN(counts[i], 6 * SEGMENTS));
		if (counts[i] < 10)
			g_assert_cmpuint(meter.sum, <, all / 4);
	}
	trbe_close(capture);
}

/* CPU 1 loses its trace early and for good, which may hide branches later than all of CPU 0's. */
static void test_open_gap(void)
{
	g_autoptr(story_t) story = long_story(RAW);
	struct meter meter = { 0 };
	struct trbe_capture *capture;

	story->cpu = 1;
	story_aux(story, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, 0);
	story->cpu = 0;
	story->tid = 10;
	for (int i = 0; i < 20; i++)
		story_trace(story, 0, "start:1000 EEEEEE");
	capture = open_metered(story, &meter, 1);

	for (int timed = 0; timed < 2; timed++) {
		struct trbe_events_opts opts = { sizeof(opts), .last = 2,
						 .from = timed ? story->time - 1500 : 0 };
		struct trbe_events *events = trbe_events_new(capture, &opts, NULL);
		const struct trbe_event *event;
		int gaps = 0, branches = 0;

		while ((event = trbe_events_next(events))) {
			branches += event->type == TRBE_EVENT_BRANCH;
			gaps += event->type == TRBE_EVENT_GAP;
		}
		g_assert_cmpint(branches, ==, 2);
		g_assert_cmpint(gaps, ==, 1);
		trbe_events_free(events);
	}
	trbe_close(capture);
}

static unsigned int count_threads(void)
{
	g_autoptr(GDir) tasks = g_dir_open("/proc/self/task", 0, NULL);
	unsigned int count = 0;

	while (g_dir_read_name(tasks))
		count++;
	return count;
}

/* A program that knows nothing of .jobs may fork in the middle of a walk. */
static void test_threads_between_calls(void)
{
	g_autoptr(story_t) story = long_story(RAW);
	unsigned int before = count_threads();

	for (unsigned int jobs = 0; jobs < 3; jobs++) {
		struct meter meter = { 0 };
		struct trbe_capture *capture = open_metered(story, &meter, jobs);
		struct trbe_events *events = trbe_events_new(capture, NULL, NULL);

		g_assert_nonnull(trbe_events_next(events));
		g_assert_cmpuint(count_threads(), ==, before + (jobs == 2));
		trbe_events_free(events);
		trbe_close(capture);
	}
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/seek/threads-between-calls", test_threads_between_calls);
	g_test_add_func("/seek/gap-open-at-the-end", test_open_gap);
	g_test_add_data_func("/seek/time", GINT_TO_POINTER(RAW), test_time);
	g_test_add_data_func("/seek/time-in-frames", GINT_TO_POINTER(FRAMED), test_time);
	g_test_add_data_func("/seek/last", GINT_TO_POINTER(RAW), test_last);
	g_test_add_data_func("/seek/last-in-frames", GINT_TO_POINTER(FRAMED), test_last);
	g_test_add_data_func("/seek/last-without-timestamps", GINT_TO_POINTER(UNSTAMPED),
			     test_last);
	return g_test_run();
}
