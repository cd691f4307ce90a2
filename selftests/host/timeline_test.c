// SPDX-License-Identifier: GPL-2.0
/* Times, cycles and waits in the timeline, and the costs of calls. */
#include <jansson.h>
#include <trbe/calls.h>
#include <trbe/latency.h>

#include "decode/run/capture.h"
#include "selftests/lib/story.h"

#define OPTS(...) \
	((struct trbe_timeline_opts){ .size = sizeof(struct trbe_timeline_opts), __VA_ARGS__ })
#define FUNCTION(f) (&(struct trbe_events_opts){ sizeof(struct trbe_events_opts), .function = (f) })

/* All of a story's trace lies between its first records and this time. */
#define END_TIME 900000

/*
 * 1000 main: bl f    1008 f: bl g      1014 g: b.ne 101c    1020 h: b.ne 1028
 * 1004       b main  100c    b.ne 1008 1018    svc          1024    bl h
 *                    1010    b h       101c    ret          1028    ret
 */
static struct story *new_story(void)
{
	struct story *story = story_new();

	PROGRAM(story, "/a", "main=0 f=2 g=5 h=8", BL(2), B(-1), BL(3), BNE(-1), B(4), BNE(2), SVC,
		RET, BNE(2), BL(-1), RET);
	story_mmap(story, "/a", 0x1000);
	for (int i = 0; i < STORY_CPUS; i++)
		story->units[i].config.configr |= CONFIGR_TIMESTAMP;
	return story;
}

/* An AUX record that is written at @time. */
static void trace_until(struct story *story, u64 time, const char *words)
{
	story->time = time;
	story_trace(story, 0, words);
}

static void switch_at(struct story *story, u64 time, u16 misc)
{
	story->time = time;
	story_record(story, PERF_RECORD_SWITCH, misc, NULL, 0, NULL);
}

static json_t *draw(struct story *story, struct trbe_timeline_opts opts)
{
	g_autofree char *path = g_build_filename(story->folder, "timeline.json", NULL);
	struct trbe_capture *capture = story_open(story, NULL);

	assert_engines_agree(capture, 1);
	g_assert_cmpint(trbe_write_timeline_opts(capture, &opts, path, NULL), ==, 0);
	trbe_close(capture);
	return json_load_file(path, 0, NULL);
}

/* NAME(TIME for a start, )TIME for an end, and NAME!TIME for an exception. */
static void expect_timeline(struct story *story, struct trbe_timeline_opts opts,
			    const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);
	json_auto_t *timeline = draw(story, opts);
	json_t *event;
	size_t i;

	json_array_foreach(json_object_get(timeline, "traceEvents"), i, event)
	{
		char phase = *json_string_value(json_object_get(event, "ph"));

		if (phase != 'M')
			g_string_append_printf(
				text, "%s%c%.0f ",
				json_string_value(json_object_get(event, "name")) ?: "",
				phase == 'B' ? '(' :
				phase == 'E' ? ')' :
					       '!',
				1000 * json_number_value(json_object_get(event, "ts")));
	}
	g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

/* Between the timestamps, one instruction runs in f, two in g, and two more in f. */
static void test_time_is_shared_by_instructions(void)
{
	g_autoptr(story_t) story = new_story();

	trace_until(story, END_TIME, "start:1000 E time:2000 EEE @100c NE time:2500");
	expect_timeline(story, OPTS(), "main(1999 f(2000 g(2100 )2300 )2500 )2500");
}

/* The same, but the first three of them take 90 cycles of the 100. */
static void test_time_is_shared_by_cycles(void)
{
	g_autoptr(story_t) story = new_story();

	trace_until(story, END_TIME,
		    "start:1000 E cycles:? time:2000+0 EEE cycles:90 @100c NE time:2500+10");
	expect_timeline(story, OPTS(), "main(1999 f(2000 g(2150 )2450 )2500 )2500");
}

/* What is not selected takes its share of the time all the same. */
static void test_selection_keeps_times(void)
{
	g_autoptr(story_t) story = new_story();

	trace_until(story, END_TIME, "start:1000 E time:2000 EEE @100c NE time:2500");
	expect_timeline(story, OPTS(FUNCTION("g")), "g(2100 )2300");
}

/* The thread blocks in g, and is woken on another CPU, where it is preempted at once. */
static struct story *sleeper(void)
{
	struct story *story = new_story();

	trace_until(story, 2600,
		    "start:1000 E time:2000 EN time:2200 svc:101c time:2300 time:2590");
	switch_at(story, 2700, PERF_RECORD_MISC_SWITCH_OUT);
	story->cpu = 1;
	switch_at(story, 50000, 0);
	switch_at(story, 51000, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	switch_at(story, 58000, 0);
	trace_until(story, END_TIME, "start:101c E time:60000 @100c NEEE time:60400 @1004 E");
	return story;
}

static void test_a_wait_goes_to_its_call(void)
{
	g_autoptr(story_t) story = sleeper();

	expect_timeline(story, OPTS(FUNCTION("g")),
			"g(2100 call!2300 [waiting](2700 )50000 [preempted](51000 )58000 )60000");
}

static void test_filters(void)
{
	g_autoptr(story_t) story = sleeper();

	expect_timeline(
		story, OPTS(.min_duration = 10000),
		"main(1999 f(2000 g(2100 call!2300 [waiting](2700 )50000 )60000 )60200 )60500");
	expect_timeline(
		story, OPTS(.max_depth = 1),
		"main(1999 call!2300 [waiting](2700 )50000 [preempted](51000 )58000 )60500");
}

struct measured {
	struct trbe_capture *capture;
	struct trbe_latency *latency;
	GString *calls; /* INDEX:INSTRUCTIONS of each, in the order of their ends */
};

static void note_call(void *calls, const struct trbe_call *call)
{
	g_string_append_printf(calls, "%" PRIu64 ":%" PRIu64 " ", call->index, call->instructions);
}

static struct measured measure(struct story *story, const char *function, const char *calls,
			       u64 cut)
{
	struct measured measured = { story_open(story, NULL), .calls = g_string_new(NULL) };

	measured.latency = trbe_latency_new(
		measured.capture,
		&(struct trbe_latency_opts){ sizeof(struct trbe_latency_opts), FUNCTION(function),
					     .slowest = 2, .visit = note_call,
					     .context = measured.calls },
		NULL);
	g_assert_cmpstr(g_strchomp(measured.calls->str), ==, calls);
	g_assert_cmpuint(trbe_latency_totals(measured.latency)->cut, ==, cut);
	return measured;
}

static void clear_measured(struct measured *measured)
{
	trbe_latency_free(measured->latency);
	trbe_close(measured->capture);
	g_string_free(measured->calls, TRUE);
}

#define MEASURED __attribute__((cleanup(clear_measured))) struct measured

/* A call of f that calls g once, and ends in h, with no exception. */
#define PLAIN_CALL "EEE @100c NEEE @1004 EE "

/* f ends by a tail call of h, which is part of the call. */
static void test_a_call_lasts_through_tail_calls(void)
{
	g_autoptr(story_t) story = sleeper();
	MEASURED m = measure(story, "f", "0:8", 0);
	const struct trbe_call *call = trbe_latency_slowest(m.latency, 0);

	g_assert_cmpuint(call->nanoseconds.value, ==, 58400);
	g_assert_cmpuint(call->waiting, ==, 47300);
	g_assert_cmpuint(call->preempted, ==, 7000);
	expect_timeline(
		story, OPTS(FUNCTION("f"), .one_call = true, .min_duration = 150, .max_depth = 1),
		"f(2000 call!2300 [waiting](2700 )50000 [preempted](51000 )58000 )60200 h(60200 )60400");
}

/* All that is known of either call is that it ran between two timestamps, 700 us apart. */
static void test_a_stall_has_wide_bounds(void)
{
	g_autoptr(story_t) story = new_story();
	const struct trbe_call *call;

	trace_until(story, END_TIME,
		    "start:1000 E time:2000 E time:2001 EE @100c NEEE @1004 EE " PLAIN_CALL
		    "time:702000");
	MEASURED m = measure(story, "g", "0:2 1:2", 0);

	call = trbe_latency_slowest(m.latency, 0);
	g_assert_cmpuint(call->nanoseconds.at_least, ==, 0);
	g_assert_cmpuint(call->nanoseconds.at_most, >=, 699999);
	g_assert_cmpuint(call->nanoseconds.at_most, <, 701000);
}

static void expect_cause(const char *trace, const char *calls, enum trbe_delay cause)
{
	g_autoptr(story_t) story = new_story();

	trace_until(story, END_TIME, trace);
	MEASURED m = measure(story, "f", calls, 0);

	g_assert_cmpint(trbe_latency_slowest(m.latency, 0)->cause, ==, cause);
}

#define TWO_QUICK_CALLS "start:1000 E time:2000 " PLAIN_CALL PLAIN_CALL "time:2018 "

/* The 50 us pass inside the last call, or else anywhere from before its start to after its end. */
static void test_only_bounds_show_a_stall(void)
{
	expect_cause(TWO_QUICK_CALLS "E time:2019 EE @100c time:52019 NEEE @1004 E time:52024",
		     "0:7 1:7 2:7", TRBE_DELAY_STALL);
	expect_cause(TWO_QUICK_CALLS "EEE @100c NEEE @1004 E time:52024", "0:7 1:7 2:7",
		     TRBE_DELAY_NONE);
}

#define LOOP	   "EEE @100c E "
#define FOUR_LOOPS LOOP LOOP LOOP LOOP

/* The last call goes round its loop once more than the others, at the same pace. */
static void test_a_little_more_work_is_no_stall(void)
{
	expect_cause("start:1000 E time:2000 " FOUR_LOOPS PLAIN_CALL FOUR_LOOPS PLAIN_CALL
			     FOUR_LOOPS LOOP PLAIN_CALL "time:81000",
		     "0:23 1:23 2:27", TRBE_DELAY_WORK);
}

/* The timestamp tells of 30 cycles that the count of 50 includes. Those in the kernel are not f's. */
static void test_cycles_are_counted_once(void)
{
	g_autoptr(story_t) story = new_story();

	trace_until(
		story, END_TIME,
		"start:1000 E cycles:? time:2000+0 E time:2100+30 N cycles:50 svc:101c time:2200+7 "
		"on:101c E cycles:? time:9000+0 @100c NEEE cycles:20 @1004");
	MEASURED m = measure(story, "f", "0:8", 0);

	g_assert_cmpuint(trbe_latency_slowest(m.latency, 0)->cycles, ==, 50 + 7 + 1 + 20);
}

static void test_recursion(void)
{
	g_autoptr(story_t) story = new_story();

	trace_until(story, END_TIME, "start:1020 NENEEE @1028 E @1028 E @1004 E");
	MEASURED m = measure(story, "h", "2:2 1:5 0:8", 0);
	const struct trbe_extra *extra = trbe_latency_slowest(m.latency, 0)->extras[0];

	g_assert_cmpuint(extra->instructions, ==, 3);
	g_assert_cmpuint(extra->total_instructions, ==, 3);
	g_assert_cmpuint(extra->count, ==, 1);
}

/* The first call lacks its start, the second its middle, and the last its end. */
static void test_cut_calls_are_apart(void)
{
	g_autoptr(story_t) story = new_story();

	trace_until(story, END_TIME,
		    "start:100c NEEE @1004 EE EE overflow start:1000 E " PLAIN_CALL "EE");
	MEASURED m = measure(story, "f", "1:7", 3);

	g_assert_cmpuint(trbe_latency_totals(m.latency)->gaps, ==, 1);
}

/* The first call is seen on both sides of the gap. */
static void test_a_cut_call_counts_once(void)
{
	g_autoptr(story_t) story = new_story();

	trace_until(story, END_TIME, "start:1000 EE overflow start:100c NEEE @1004 EE " PLAIN_CALL);
	MEASURED m = measure(story, "f", "1:7", 1);
}

/* Without times, the call that goes round its loop three more times comes first. */
static void test_extra_work(void)
{
	g_autoptr(story_t) story = new_story();
	const struct trbe_bucket *bucket;
	const struct trbe_call *call;

	story->units[0].config.configr &= ~CONFIGR_TIMESTAMP;
	story_trace(story, 0,
		    "start:1000 E " PLAIN_CALL
		    "EEE @100c E EEE @100c E EEE @100c E " PLAIN_CALL PLAIN_CALL);
	MEASURED m = measure(story, "f", "0:7 1:19 2:7", 0);

	g_assert_cmpint(trbe_latency_totals(m.latency)->ranked_by, ==, TRBE_COST_INSTRUCTIONS);
	call = trbe_latency_slowest(m.latency, 0);
	g_assert_cmpuint(call->index, ==, 1);
	g_assert_cmpint(call->cause, ==, TRBE_DELAY_WORK);
	g_assert_cmpstr(call->extras[0]->name, ==, "g");
	g_assert_cmpuint(call->extras[0]->instructions, ==, 6);
	g_assert_cmpuint(call->extras[0]->count, ==, 3);
	g_assert_null(call->extras[2]);
	g_assert_null(trbe_latency_slowest(m.latency, 1)->extras[0]);

	g_assert_cmpuint(trbe_latency_percentile(m.latency, TRBE_COST_INSTRUCTIONS, 66).value, ==,
			 7);
	g_assert_cmpuint(trbe_latency_percentile(m.latency, TRBE_COST_INSTRUCTIONS, 67).value, ==,
			 19);
	bucket = trbe_latency_bucket(m.latency, TRBE_COST_INSTRUCTIONS, 0);
	g_assert_true(bucket->from == 5 && bucket->until == 10 && bucket->calls == 2);
}

static void add_clocks(struct story *story, u64 counter, u64 monotonic, u64 wall)
{
	struct clock_pair_body body = { CLOCK_PAIR_MAGIC, { counter, monotonic }, .wall = wall };

	story_record(story, RECORD_OWN, 0, &body, sizeof(body), NULL);
}

/* CLOCK_MONOTONIC runs a hundredth faster than the counter. */
static void test_other_clocks(void)
{
	g_autoptr(story_t) story = new_story();
	struct trbe_capture *capture;

	trace_until(story, END_TIME, "start:1000 E time:2000 EEE @100c NE time:2500");
	capture = story_open(story, NULL);
	g_assert_cmpint(trbe_check_clock(capture, TRBE_CLOCK_MONOTONIC, NULL), ==, -ENOTSUP);
	trbe_close(capture);

	add_clocks(story, 1000, 500000, 7500000);
	add_clocks(story, 100001000, 101500000, 108500000);
	expect_timeline(story, OPTS(FUNCTION("g"), .clock = TRBE_CLOCK_MONOTONIC),
			"g(501111 )501313");
	expect_timeline(story, OPTS(FUNCTION("g"), .clock = TRBE_CLOCK_WALL), "g(7501111 )7501313");
	capture = story_open(story, NULL);
	g_assert_cmpuint(trbe_time_from(capture, TRBE_CLOCK_WALL, 7501313), ==, 2300);
	trbe_close(capture);
}

static void test_idle_tasks_have_a_track_each(void)
{
	g_autoptr(story_t) story = new_story();
	json_auto_t *timeline = NULL;
	g_autofree char *text = NULL;

	story->cpu_wide = true;
	story->pid = story->tid = 0;
	story_mmap(story, "/a", 0x1000);
	for (story->cpu = 0; story->cpu < 2; story->cpu++)
		story_trace(story, 0, "tid:4294967296 start:1000 EE");
	timeline = draw(story, OPTS());
	text = json_dumps(timeline, JSON_COMPACT);
	g_assert_nonnull(strstr(text, "\"tid\":536870912,"));
	g_assert_nonnull(strstr(text, "\"tid\":536870913,"));
}

static void expect_timestamps(struct story *story, bool expected)
{
	struct trbe_capture *capture = story_open(story, NULL);

	g_assert_cmpint(has_timestamps(capture->recording), ==, expected);
	trbe_close(capture);
}

static void test_all_trace_needs_timestamps(void)
{
	g_autoptr(story_t) story = story_new();

	story_trace(story, 0, "start:1000 E");
	expect_timestamps(story, false);
	story->units[0].config.configr |= CONFIGR_TIMESTAMP;
	expect_timestamps(story, true);
	story->cpu = 1;
	story_trace(story, 0, "start:1000 E");
	expect_timestamps(story, false);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/timeline/time-is-shared-by-instructions",
			test_time_is_shared_by_instructions);
	g_test_add_func("/timeline/time-is-shared-by-cycles", test_time_is_shared_by_cycles);
	g_test_add_func("/timeline/selection-keeps-times", test_selection_keeps_times);
	g_test_add_func("/timeline/a-wait-goes-to-its-call", test_a_wait_goes_to_its_call);
	g_test_add_func("/timeline/filters", test_filters);
	g_test_add_func("/timeline/other-clocks", test_other_clocks);
	g_test_add_func("/timeline/idle-tasks-have-a-track-each",
			test_idle_tasks_have_a_track_each);
	g_test_add_func("/latency/a-call-lasts-through-tail-calls",
			test_a_call_lasts_through_tail_calls);
	g_test_add_func("/latency/a-stall-has-wide-bounds", test_a_stall_has_wide_bounds);
	g_test_add_func("/latency/only-bounds-show-a-stall", test_only_bounds_show_a_stall);
	g_test_add_func("/latency/a-little-more-work-is-no-stall",
			test_a_little_more_work_is_no_stall);
	g_test_add_func("/latency/cycles-are-counted-once", test_cycles_are_counted_once);
	g_test_add_func("/latency/recursion", test_recursion);
	g_test_add_func("/latency/cut-calls-are-apart", test_cut_calls_are_apart);
	g_test_add_func("/latency/a-cut-call-counts-once", test_a_cut_call_counts_once);
	g_test_add_func("/latency/extra-work", test_extra_work);
	g_test_add_func("/timeline/all-trace-needs-timestamps", test_all_trace_needs_timestamps);
	return g_test_run();
}
