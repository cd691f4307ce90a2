// SPDX-License-Identifier: GPL-2.0
/* The timeline's model, fed with steps directly, and which captures count as timed. */
#include "decode/analysis/timeline/timeline.h"
#include "decode/run/capture.h"
#include "selftests/lib/story.h"

static const struct trbe_symbol symbol = { .name = "f", .end = 4 };
static const struct trbe_frame frame = { .symbol = &symbol };

struct notes {
	struct timeline_sink sink;
	struct timeline *timeline;
	GString *text;
	u64 marks, last_time;
};

static void note_track(struct timeline_sink *sink, const struct timeline_track *track,
		       const struct trbe_step *first G_GNUC_UNUSED)
{
	g_string_append_printf(container_of(sink, struct notes, sink)->text, "track:%x ",
			       track->tid);
}

static void note_label(struct timeline_sink *sink, const struct timeline_label *label)
{
	g_string_append_printf(container_of(sink, struct notes, sink)->text, "label:%s ",
			       label->symbol->name);
}

/* As TRACK(TIME for a start, and TRACK)TIME for an end. */
static void note_mark(struct timeline_sink *sink, const struct timeline_track *track,
		      const struct timeline_mark *mark)
{
	struct notes *notes = container_of(sink, struct notes, sink);

	if (notes->marks++ < 10)
		g_string_append_printf(notes->text, "%u%c%" PRIu64 " ", track->index,
				       mark->type == MARK_END ? ')' : '(', mark->time);
	notes->last_time = mark->time;
}

static void start(struct notes *notes)
{
	*notes = (struct notes){ .sink = { note_track, note_label, note_mark },
				 .text = g_string_new(NULL) };
	notes->timeline = timeline_new(&notes->sink, true, 10);
}

/* A call of 10 instructions. */
static void call(struct notes *notes, int cpu, int tid, u64 time)
{
	static const enum trbe_step_type types[] = { TRBE_STEP_ENTER, TRBE_STEP_RUN,
						     TRBE_STEP_LEAVE };

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		timeline_add(notes->timeline,
			     &(struct trbe_step){ types[i], cpu, tid, tid, time, .instructions = 10,
						  .frame = &frame });
}

static void finish(struct notes *notes, const char *expected)
{
	timeline_finish(notes->timeline);
	timeline_free(notes->timeline);
	g_assert_cmpstr(g_strchomp(notes->text->str), ==, expected);
	g_string_free(notes->text, TRUE);
}

/* Two calls share the 100 ns between the timestamps, and the third keeps their pace. */
static void test_interpolates(void)
{
	struct notes notes;

	start(&notes);
	call(&notes, 0, 7, 1000);
	call(&notes, 0, 7, 1000);
	call(&notes, 1, 7, 1100);
	finish(&notes, "track:7 label:f 0(1000 0)1050 0(1050 0)1100 0(1100 0)1150");
}

static void test_idle_tasks(void)
{
	struct notes notes;

	start(&notes);
	call(&notes, 0, 0, 1000);
	call(&notes, 1, 0, 1005);
	finish(&notes, "track:20000000 label:f track:20000001 0(1000 0)1010 1(1005 1)1015");
}

/* Marks do not wait for ever for a timestamp, and none is lost when their room is used again. */
static void test_no_more_timestamps(void)
{
	struct notes notes;

	start(&notes);
	for (int i = 0; i < 300000; i++)
		call(&notes, 0, 7, 1000);
	g_assert_cmpuint(notes.marks, >, 500000);
	finish(&notes,
	       "track:7 label:f 0(1000 0)1010 0(1010 0)1020 0(1020 0)1030 0(1030 0)1040 0(1040 0)1050");
	g_assert_cmpuint(notes.marks, ==, 600000);
	g_assert_cmpuint(notes.last_time, ==, 3001000);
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
	g_test_add_func("/timeline/interpolates", test_interpolates);
	g_test_add_func("/timeline/idle-tasks", test_idle_tasks);
	g_test_add_func("/timeline/no-more-timestamps", test_no_more_timestamps);
	g_test_add_func("/timeline/all-trace-needs-timestamps", test_all_trace_needs_timestamps);
	return g_test_run();
}
