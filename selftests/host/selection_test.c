// SPDX-License-Identifier: GPL-2.0
/* A selection of several periods keeps each gap that reaches into one of them, once. */
#include "selftests/lib/story.h"

#define PERIODS(...)                                              \
	(&(struct trbe_events_opts){                              \
		.size = sizeof(struct trbe_events_opts),          \
		.periods = (struct trbe_period[]){ __VA_ARGS__ }, \
		.nr_periods = G_N_ELEMENTS(((struct trbe_period[]){ __VA_ARGS__ })) })

static void expect(struct story *story, const struct trbe_events_opts *opts, const char *expected)
{
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_events *events = trbe_events_new(capture, opts, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	const struct trbe_event *event;

	while ((event = trbe_events_next(events))) {
		if (event->type == TRBE_EVENT_RANGE)
			g_string_append_printf(text, "%" PRIx64 " ", event->range.start.address);
		else if (event->type == TRBE_EVENT_GAP)
			g_string_append(text, "! ");
	}
	g_assert_cmpstr(g_strchomp(text->str), ==, expected);
	trbe_events_free(events);
	trbe_close(capture);
}

/* Trace is lost from 1020 to 1050. */
static void test_gaps(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", B(1), B(1), B(1), B(1), B(0));
	story_mmap(story, "/a", 0x1000);
	story_trace(
		story, 0,
		"start:1000 time:1010 E time:1020 E overflow start:1008 time:1050 E time:1060 E");

	expect(story, PERIODS({ 0, 1011 }, { 1060, 0 }), "1000 100c");
	expect(story, PERIODS({ 0, 1011 }, { 1050, 0 }), "1000 ! 1008 100c");
	expect(story, PERIODS({ 0, 1011 }, { 1030, 1040 }), "1000 !");
	expect(story, PERIODS({ 1060, 0 }, { 1030, 1035 }, { 1040, 1045 }), "! 100c");
	expect(story, PERIODS({ 1020, 1021 }, { 1030, 1051 }), "1004 ! 1008");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/selection/gaps-between-periods", test_gaps);
	return g_test_run();
}
