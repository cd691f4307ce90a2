// SPDX-License-Identifier: GPL-2.0
/* Call stacks and selections. */
#include <sys/mman.h>
#include <trbe/calls.h>

#include "selftests/lib/story.h"

#define SELECT(...) (&(struct trbe_events_opts){ sizeof(struct trbe_events_opts), __VA_ARGS__ })
#define IDS(id)	    { (const int[]){ id }, 1 }

/*
 * 1000 main:    bl f          100c f: bl g     1014 g: b.ne 101c    1020 h:       ret
 * 1004          blr           1010    b h      1018    br           1024 handler: ret
 * 1008          b main                         101c    ret          1028 back:    svc; nop
 *                                                                   1030 vector:  bl h; eret
 */
static struct story *new_story(void)
{
	struct story *story = story_new();

	PROGRAM(story, "/a", "main=0 f=3 g=5 h=8 handler=9 back=10 vector=12", BL(3), BLR, B(-2),
		BL(2), B(4), BNE(2), BR, RET, RET, RET, SVC, NOP, BL(-4), ERET);
	story_mmap(story, "/a", 0x1000);
	return story;
}

/* NAME( is a call, and other entries have a sign before them; | is an end that was not seen. */
static void expect_calls(struct story *story, const struct trbe_events_opts *opts,
			 const char *expected)
{
	static const char *const signs[] = { "", ">", "~", "^", "*", "?", "", "+" };
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_calls *calls = trbe_calls_new(capture, opts, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	const struct trbe_step *step;

	while ((step = trbe_calls_next(calls))) {
		if (step->type == TRBE_STEP_ENTER)
			g_string_append_printf(text, "%s%s(",
					       step->cut ? "<" : signs[step->frame->entry],
					       step->frame->symbol->name);
		else if (step->type == TRBE_STEP_LEAVE)
			g_string_append(text, step->cut ? "|" : ")");
		else if (step->event && step->event->type == TRBE_EVENT_GAP)
			g_string_append_printf(text, "!%s ",
					       trbe_cause_name(step->event->gap.cause));
	}
	g_assert_cmpstr(text->str, ==, expected);
	trbe_calls_free(calls);
	trbe_close(capture);
}

struct tale {
	const char *name, *trace, *calls;
};

static const struct tale tales[] = {
	{ "tail-call", "start:1008 E EEEE @1010 EE @1004 E @1020", "?main(f(g())>h()|" },
	{ "start-in-mid-stack", "start:101c E @1010 EE @1004 E @1020", "?g()?f()>h()?main(|" },
	{ "longjmp", "start:1008 E EENE @1004 E @1020 E @1008", "?main(f(g())h()|" },
	{ "interrupt-between-call-and-callee", "start:1008 EE irq:100c on:100c EE",
	  "?main(f(g(|||" },
	{ "signal-between-call-and-callee",
	  "start:1008 EE irq:100c on:1024 E @1028 svc:102c on:100c EE",
	  "?main(^handler()>back()f(g(|||" },
	{ "fault-on-a-handlers-first-instruction",
	  "start:1008 EE irq:100c on:1024 irq:1024 on:1024 E @1028 svc:102c on:100c E",
	  "?main(^handler()>back()f(||" },
	{ "traced-kernel", "start:1008 EE irq:100c @1030 EE @1034 E @100c E",
	  "?main(^vector(h())f(||" },
	{ "signal-through-a-traced-kernel",
	  "start:1008 EE irq:100c @1030 EE @1034 E @1024 E @1028 svc:102c @1030 EE @1034 E @100c E",
	  "?main(^vector(h())^handler()>back(^vector(h()))f(||" },
	{ "callee-filtered-out", "start:1008 EE on:1004 E @1020 E @1008", "?main(h()|" },
	{ "callback-from-untraced-code",
	  "start:1004 E @9000 on:1020 E @9004 on:1020 E @9004 on:1008 E", "?main(?h()?h()|" },
	{ "unreadable-callee", "start:1004 E @9000 E @1008 EE E", "?main(!unmapped f(||" },
	{ "loss-ends-every-frame", "start:1008 EEE overflow start:101c E @1010 E",
	  "?main(f(||!overflow ?g()?f(|" },
	{ "threads-keep-their-stacks",
	  "start:1008 EEE tid:11 on:1020 E @1008 tid:10 on:1014 EE @1010 E", "?main(f(?h(g()|||" },
};

static void test_tale(const void *data)
{
	const struct tale *tale = data;
	g_autoptr(story_t) story = new_story();

	story_fork(story, 10, 11);
	story_trace(story, 0, tale->trace);
	expect_calls(story, NULL, tale->calls);
}

/* A function that calls itself for ever. */
static struct story *recursion(int calls)
{
	g_autofree char *atoms = g_strnfill(calls, 'E');
	g_autofree char *words = g_strconcat("start:1000 ", atoms, NULL);
	struct story *story = story_new();

	story->units[0].config.configr |= CONFIGR_TIMESTAMP;
	PROGRAM(story, "/a", "r=0", BL(0));
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, words);
	return story;
}

static void test_depth_is_bounded(void)
{
	g_autoptr(story_t) story = recursion(TRBE_MAX_DEPTH + 10);
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_calls *calls = trbe_calls_new(capture, NULL, NULL);
	unsigned int counts[TRBE_STEP_EVENT + 1] = { 0 }, deepest = 0;
	const struct trbe_step *step;

	while ((step = trbe_calls_next(calls))) {
		counts[step->type]++;
		deepest = MAX(deepest, step->depth);
	}
	g_assert_cmpuint(deepest, ==, TRBE_MAX_DEPTH - 1);
	g_assert_cmpuint(counts[TRBE_STEP_ENTER], ==, TRBE_MAX_DEPTH + 10);
	g_assert_cmpuint(counts[TRBE_STEP_LEAVE], ==, TRBE_MAX_DEPTH + 10);
	g_assert_nonnull(strstr(story->warnings->str, "beyond 4096 frames"));
	trbe_calls_free(calls);
	trbe_close(capture);
}

static void test_selected_calls(void)
{
	g_autoptr(story_t) story = new_story();

	story_trace(story, 0,
		    "start:1008 E time:1010 EE time:1020 EE @1010 time:1030 EE @1004 E @1020");
	expect_calls(story, SELECT(.function = "f"), "f(g())");
	expect_calls(story, SELECT(.function = "?"), "f(g())>h()");
	expect_calls(story, SELECT(.from = 1020, .until = 1030), "<main(<f(g()||");
	expect_calls(story, SELECT(.tids = IDS(11)), "");
}

static void expect_selected(struct story *story, const struct trbe_events_opts *opts,
			    const char *expected)
{
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_events *events = trbe_events_new(capture, opts, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	const struct trbe_event *event;

	while ((event = trbe_events_next(events))) {
		if (event->type == TRBE_EVENT_RANGE)
			g_string_append_printf(text, "%" PRIx64 " ", event->range.start.address);
		else if (event->type == TRBE_EVENT_GAP)
			g_string_append_printf(text, "!%s ", trbe_cause_name(event->gap.cause));
	}
	g_assert_cmpstr(g_strchomp(text->str), ==, expected);
	trbe_events_free(events);
	trbe_close(capture);
}

static void test_gaps_that_touch_a_selection(void)
{
	g_autoptr(story_t) story = new_story();

	story_trace(story, 0, "start:1008 E time:1010 overflow start:100c E time:1050 E");
	story->cpu = 1;
	story->tid = 11;
	story_trace(story, 0, "start:1004 E time:1150 @9000 E @1020 E");

	expect_selected(story, SELECT(.cpus = IDS(1)), "1004 !unmapped 1020");
	expect_selected(story, SELECT(.tids = IDS(10)), "1008 !overflow 100c 1014");
	expect_selected(story, SELECT(.tids = IDS(11)), "!overflow 1004 !unmapped 1020");
	expect_selected(story, SELECT(.function = "g"), "!overflow 1014 !unmapped");
	expect_selected(story, SELECT(.from = 1020, .until = 1030), "!overflow");
	expect_selected(story, SELECT(.from = 1020, .until = 1100), "!overflow 100c 1014");
	expect_selected(story, SELECT(.from = 1100), "1004 !unmapped 1020");
}

/* The code at 2000 may be written while it runs, so nobody knows what it was. */
static struct story *changed_story(const char *trace)
{
	struct story *story = new_story();
	struct mmap2_body body = {
		.map = { story->pid, story->tid, 0x2000, 0x1000, CODE_OFFSET },
		.prot = PROT_READ | PROT_WRITE | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};

	PROGRAM(story, "/b", "patched=0", RET);
	story_record(story, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &body, sizeof(body), "/b");
	story_fork(story, 10, 11);
	story_trace(story, 0, trace);
	return story;
}

static void test_changed_code_that_returns(void)
{
	g_autoptr(story_t) story = changed_story("start:1004 E @2000 E @1008 EE E");

	expect_calls(story, NULL, "?main(!changed_code f(||");
}

/* It may have left main for good, by a longjmp. */
static void test_changed_code_that_goes_elsewhere(void)
{
	g_autoptr(story_t) story = changed_story("start:1004 E @2000 E @1020 E @1008");

	expect_calls(story, NULL, "?main(!changed_code |?h(|");
}

static void test_changed_code_is_one_threads(void)
{
	g_autoptr(story_t) story =
		changed_story("start:1004 E @2000 E @1008 tid:11 on:1020 E @1008");

	expect_selected(story, SELECT(.tids = IDS(10)), "1004 !changed_code");
	expect_selected(story, SELECT(.tids = IDS(11)), "1020");
}

/* More events than may wait for a timestamp, and far deeper than Perfetto allows. */
static void test_long_deep_timeline(void)
{
	g_autoptr(story_t) story = recursion(140000);
	g_autofree char *path = g_build_filename(story->folder, "timeline.json", NULL);
	struct trbe_capture *capture = story_open(story, NULL);
	int depth = 0, deepest = 0, slices = 0;
	double last = 0;
	char line[256];
	FILE *file;

	g_assert_cmpint(trbe_write_timeline(capture, NULL, path, NULL), ==, 0);
	g_assert_nonnull(strstr(story->warnings->str, "interpolated"));
	trbe_close(capture);

	file = fopen(path, "re");
	while (fgets(line, sizeof(line), file)) {
		const char *time = strstr(line, "\"ts\":");
		bool begins = strstr(line, "\"B\"");

		if (!time)
			continue;
		g_assert_cmpfloat(g_ascii_strtod(time + 5, NULL), >=, last);
		last = g_ascii_strtod(time + 5, NULL);
		slices += begins;
		depth += begins ? 1 : -1;
		deepest = MAX(deepest, depth);
	}
	fclose(file);
	g_assert_cmpint(slices, ==, 140000);
	g_assert_cmpint(depth, ==, 0);
	g_assert_cmpint(deepest, ==, 251);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	for (size_t i = 0; i < G_N_ELEMENTS(tales); i++) {
		g_autofree char *name = g_strconcat("/calls/", tales[i].name, NULL);

		g_test_add_data_func(name, &tales[i], test_tale);
	}
	g_test_add_func("/calls/changed-code-that-returns", test_changed_code_that_returns);
	g_test_add_func("/calls/changed-code-that-goes-elsewhere",
			test_changed_code_that_goes_elsewhere);
	g_test_add_func("/calls/changed-code-is-one-threads", test_changed_code_is_one_threads);
	g_test_add_func("/calls/depth-is-bounded", test_depth_is_bounded);
	g_test_add_func("/selection/calls-start-with-the-true-stack", test_selected_calls);
	g_test_add_func("/selection/gaps-that-touch-it", test_gaps_that_touch_a_selection);
	g_test_add_func("/timeline/long-and-deep", test_long_deep_timeline);
	return g_test_run();
}
