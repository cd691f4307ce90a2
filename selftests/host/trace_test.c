// SPDX-License-Identifier: GPL-2.0
/* From packets to events: branches, exceptions, syncs and damage. */
#include "selftests/lib/story.h"

struct row {
	const char *name;
	const char *packets;
	const char *events;
	u32 configr;
};

static const struct row rows[] = {
	{ "taken", "start:1000 E svc:1010", "1000-1008 1004>100c 100c-1010 call:1010", 0 },
	{ "not-taken", "start:1000 N svc:1010", "1000-1008 1008-1010 call:1010", 0 },
	{ "call-and-return", "start:1010 EE @1014 svc:1018",
	  "1010-1014 1010>1020 1020-1028 1024>1014 1014-1018 call:1018", 0 },
	{ "isb-is-no-branch", "start:1028 E svc:1030", "1028-102c 102c-1030 call:1030", 0 },
	{ "branch-broadcast", "start:1000 E @100c svc:1010",
	  "1000-1008 1004>100c 100c-1010 call:1010", 0 },

	/* The same edges as without the interrupt, and none to or from its handler. */
	{ "irq-after-taken", "start:1000 E irq:100c on:100c svc:1010",
	  "1000-1008 1004>100c irq:100c 100c-1010 call:1010", 0 },
	{ "irq-after-not-taken", "start:1000 N irq:1008 on:1008 svc:1010",
	  "1000-1008 irq:1008 1008-1010 call:1010", 0 },
	{ "irq-after-indirect", "start:1020 E irq@1014 on:1014 svc:1018",
	  "1020-1028 1024>1014 irq:1014 1014-1018 call:1018", 0 },
	{ "irq-into-traced-handler", "start:1000 E irq:100c @1030 E @100c svc:1010",
	  "1000-1008 1004>100c irq:100c 1030-1034 1030>100c 100c-1010 call:1010", 0 },

	{ "target-unknown-at-end", "start:1020 E", "1020-1028 1024>?", 0 },
	{ "target-known-at-end", "start:1020 E @1014", "1020-1028 1024>1014", 0 },
	{ "no-branch-across-pause", "start:1020 E on:1000 N", "1020-1028 1024>? 1000-1008", 0 },
	{ "target-in-next-sync", "start:1020 E sync:1000 N", "1020-1028 1024>1000 1000-1008", 0 },
	{ "restart-is-no-target", "start:1020 E start:1000 N", "1020-1028 1024>? 1000-1008", 0 },

	{ "return-stack", "start:1010 EE svc:1018",
	  "1010-1014 1010>1020 1020-1028 1024>1014 1014-1018 call:1018", CONFIGR_RETURN_STACK },
	{ "return-stack-miss", "start:1010 EE @1000 N",
	  "1010-1014 1010>1020 1020-1028 1024>1000 1000-1008", CONFIGR_RETURN_STACK },
	{ "return-stack-after-unseen-calls", "start:1010 EE @9000 EE @1020 EN sync:1000 N",
	  "1010-1014 1010>1020 1020-1028 1024>9000 !unmapped 1000-1008", CONFIGR_RETURN_STACK },
	{ "return-stack-empty-at-irq", "start:1020 E irq@1014 on:1014 svc:1018",
	  "1020-1028 1024>1014 irq:1014 1014-1018 call:1018", CONFIGR_RETURN_STACK },
	{ "return-stack-kept-at-irq", "start:1010 EE irq@1020 @1030 E @1020 E svc:1018",
	  "1010-1014 1010>1020 1020-1028 1024>1020 irq:1020 1030-1034 1030>1020 "
	  "1020-1028 1024>1014 1014-1018 call:1018",
	  CONFIGR_RETURN_STACK },
	{ "return-stack-empty", "start:1020 E svc:1018 sync:1000 N", "!inconsistent 1000-1008",
	  CONFIGR_RETURN_STACK },
	{ "mispredict-without-speculation", "start:1020 E @1000 raw:30 sync:1000 N",
	  "1020-1028 1024>1000 !bad_packet 1000-1008", 0 },
	{ "cycle-counts", "start:1000 raw:0e8101 N raw:0c05 raw:13 raw:0f raw:03057f svc:1010",
	  "1000-1008 1008-1010 call:1010", 0 },

	/* An atom between a sync and its address goes on from before the sync. */
	{ "atom-after-sync", "start:1010 E info E context:1014 svc:1018",
	  "1010-1014 1010>1020 1020-1028 1024>1014 1014-1018 call:1018", 0 },
	{ "atom-before-trace-info",
	  "start:1000 raw:000000000000000000000080 E raw:0100 raw:85030800000000000030 svc:1010",
	  "1000-1008 1004>100c 100c-1010 call:1010", 0 },
	{ "atom-after-first-sync", "info E context:1000 N", "!no_sync 1000-1008", 0 },
	{ "return-before-sync", "start:1010 EE info E context:1000 N",
	  "1010-1014 1010>1020 1020-1028 1024>1014 1014-1028 1024>1000 1000-1008",
	  CONFIGR_RETURN_STACK },
	{ "sync-in-filtered-code", "start:1000 N info @9000 on:1000 N", "1000-1008 1000-1008", 0 },
	{ "sync-with-context-in-filtered-code", "start:1020 E sync:9000 on:1000 N",
	  "1020-1028 1024>? 1000-1008", 0 },
	{ "syncs-in-filtered-code", "start:1000 N sync:9000 sync:9100 on:1000 N info @9000",
	  "1000-1008 1000-1008", 0 },

	{ "source-address", "start:1000 source:1010 source:1024 @1014 svc:1018",
	  "1000-1014 1010>1020 1020-1028 1024>1014 1014-1018 call:1018", 0 },
	{ "source-address-after-return", "start:1010 EE source:1024 @1000 N",
	  "1010-1014 1010>1020 1020-1028 1024>1014 1014-1028 1024>1000 1000-1008",
	  CONFIGR_RETURN_STACK },
	{ "source-address-after-missing-code", "start:9000 source:9010 source:1024 @1000 N",
	  "!unmapped 1024-1028 1024>1000 1000-1008", 0 },
	{ "source-address-past-a-call", "start:1000 source:1024 sync:1000 N",
	  "!inconsistent 1000-1008", 0 },
	{ "source-address-without-target", "start:1020 E source:1004 svc:1010",
	  "!inconsistent 1004-1008 1004>100c 100c-1010 call:1010", 0 },

	{ "discard", "start:1020 E raw:0003 start:1000 N", "1020-1028 1024>? 1000-1008", 0 },
	{ "padding", "raw:707070 start:1000 N raw:7070 raw:00000000000000000000000000 start:1000 N",
	  "1000-1008 1000-1008", 0 },
	{ "mid-stream", "EEN @1000 N sync:1000 N", "!no_sync 1000-1008", 0 },
	{ "overflow", "start:1020 E overflow start:1000 N", "1020-1028 1024>? !overflow 1000-1008",
	  0 },
	{ "bad-packet", "start:1000 N raw:97 EEE sync:1000 N", "1000-1008 !bad_packet 1000-1008",
	  0 },
	{ "packet-cut-by-sync", "start:1020 E raw:9d00 start:1000 N",
	  "1020-1028 1024>? !bad_packet 1000-1008", 0 },
	{ "packet-cut-by-end", "start:1020 E raw:9d00", "1020-1028 1024>? !cut_short", 0 },
	{ "last-address", "start:fffffffffffffffc EE sync:1000 N", "!inconsistent 1000-1008", 0 },
	{ "exception-without-address", "start:1000 N raw:061d raw:2d01 sync:1000 N",
	  "1000-1008 !bad_packet 1000-1008", 0 },

	/* OpenCSD alone invents instructions here, or drops them unreported. */
	{ "exception-from-unknown-address", "start:1020 E svc:1030 on:1000 N",
	  "!inconsistent call:1030 1000-1008", 0 },
	{ "atoms-without-target", "start:1020 EEN @1000 N", "!inconsistent 1000-1008", 0 },
	{ "atoms-without-handler", "start:1000 irq:1004 N @1000 N",
	  "1000-1004 irq:1004 !inconsistent 1000-1008", 0 },
	{ "exception-past-a-branch", "start:1000 irq:100c sync:1000 N", "!inconsistent 1000-1008",
	  0 },
	{ "call-not-taken", "start:1010 NE sync:1000 N", "!inconsistent 1000-1008", 0 },
	{ "sync-elsewhere", "start:1000 N sync:1000 N", "!inconsistent 1000-1008", 0 },

	/* A contradiction takes back all since the trace last confirmed the path. */
	{ "target-confirms-nothing", "start:1010 EE @1000 N @1020 E @1000",
	  "!inconsistent 1020-1028 1024>1000", 0 },
	{ "repeated-target-confirms-nothing", "start:1020 E @1000 @1000 N sync:1000 N",
	  "!inconsistent 1000-1008", 0 },
	{ "return-confirms-nothing", "start:1010 EEEE sync:1000 N", "!inconsistent 1000-1008",
	  CONFIGR_RETURN_STACK },
	{ "sync-confirms", "start:1000 N sync:1008 E sync:1000 N",
	  "1000-1008 !inconsistent 1000-1008", 0 },
	{ "broadcast-confirms", "start:1000 E @100c E @1000 N",
	  "1000-1008 1004>100c !inconsistent 1000-1008", 0 },
	{ "exception-confirms", "start:1000 N irq:100c @1030 EE sync:1000 N",
	  "1000-1008 1008-100c irq:100c !inconsistent 1000-1008", 0 },
	{ "source-confirms-with-its-branch", "start:1020 source:1024 @1000 N sync:1000 N",
	  "1020-1028 1024>1000 !inconsistent 1000-1008", 0 },
	{ "pause-ends-the-doubt", "start:1000 N on:1000 N sync:1000 N",
	  "1000-1008 !inconsistent 1000-1008", 0 },
	{ "gap-ends-the-doubt", "start:1020 E @9000 E @1000 N sync:1000 N",
	  "1020-1028 1024>9000 !unmapped !inconsistent 1000-1008", 0 },
	{ "contradiction-straight-after-gap", "start:1020 E @9000 E @1010 N sync:1000 N",
	  "1020-1028 1024>9000 !unmapped !inconsistent 1000-1008", 0 },
	{ "contradictions-make-one-gap", "start:1000 N @1000 N @1000 N @1000 N svc:1010",
	  "!inconsistent 1000-1008 1008-1010 call:1010", 0 },

	{ "unmapped", "start:1020 E @9000 EEN @9100 E @1000 N",
	  "1020-1028 1024>9000 !unmapped 1000-1008", 0 },
	{ "end-of-code", "start:1034 E @1000 N", "1034-1038 !mismatched_image 1000-1008", 0 },
};

static void test_row(const void *data)
{
	g_autoptr(story_t) story = story_new();
	const struct row *row = data;
	bool accelerated;

	story->units[0].config.configr |= row->configr;
	PROGRAM(story, "/a", "main=0 leaf=8",
		/* 1000 */ NOP, BNE(2), NOP, SVC,
		/* 1010 */ BL(4), SVC, NOP, NOP,
		/* 1020 */ NOP, RET, ISB, SVC,
		/* 1030 */ ERET, NOP);
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, row->packets);
	accelerated = story_expect(story, row->events);

	/* Only damage and contradictions are left to OpenCSD. */
	g_assert_cmpint(
		accelerated, ==,
		!g_regex_match_simple("!(bad_packet|inconsistent|cut_short)", row->events, 0, 0));
}

static void test_aarch32(void)
{
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;
	struct trbe_counts *counts;

	/* A32: mov; blx 1008.  T32: nop; nop.w; bx lr.  A32: svc. */
	PROGRAM(story, "/a", "arm=0 thumb=2 back=4", 0xe1a00000, 0xfaffffff, 0xf3afbf00, 0x47708000,
		0xef000000);
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "a32 start:1000 EE @1010 svc:1014");
	story_expect(story, "1000-1008 1004>1008 1008-1010 100e>1010 1010-1014 call:1014");

	capture = story_open(story, NULL);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	g_assert_cmpstr(trbe_counts_function(counts, 0)->symbol->name, ==, "thumb");
	g_assert_cmpuint(trbe_counts_function(counts, 0)->instructions, ==, 3);
	g_assert_cmpuint(trbe_counts_totals(counts)->instructions, ==, 6);
	trbe_counts_free(counts);
	trbe_close(capture);
}

static void test_fall_into_function(void)
{
	g_autoptr(story_t) story = story_new();
	const struct trbe_function *function;
	struct trbe_capture *capture;
	struct trbe_counts *counts;

	PROGRAM(story, "/a", "first=0 _Z6secondi=1", NOP, NOP, NOP, BNE(-1));
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "start:1000 EEN");

	capture = story_open(story, NULL);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	function = trbe_counts_function(counts, 0);
	g_assert_cmpstr(function->symbol->name, ==, "second(int)");
	g_assert_cmpuint(function->instructions, ==, 7);
	g_assert_cmpuint(function->entries, ==, 1);
	g_assert_cmpuint(trbe_counts_function(counts, 1)->instructions, ==, 1);
	g_assert_null(trbe_counts_function(counts, 2));
	trbe_counts_free(counts);
	trbe_close(capture);
}

/* The unit adds the threshold, here 16, to each count. 0x0f is a count that it does not know. */
static void test_cycle_counts(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GString) found = g_string_new(NULL);
	const struct trbe_event *event;
	struct trbe_capture *capture;
	struct trbe_events *events;

	PROGRAM(story, "/a", "main=0", BNE(1), RET);
	story_mmap(story, "/a", 0x1000);
	story_trace(
		story, 0,
		"raw:00000000000000000000008001090110 on:1000 N raw:0f E raw:0e8101 @1000 N raw:13 raw:0d05 E");
	capture = story_open(story, NULL);
	assert_engines_agree(capture, 1);
	events = trbe_events_new(capture, NULL, NULL);
	while ((event = trbe_events_next(events)))
		g_string_append_printf(found, "%" PRIu64 " ", event->cycles);
	g_assert_cmpstr(found->str, ==, "0 0 145 0 40 0 0 ");
	trbe_events_free(events);
	trbe_close(capture);
}

/* The calls go far deeper than any return stack, and the unit predicts the last 16 returns. */
static void test_deep_returns(void)
{
	g_autoptr(GString) packets = g_string_new("start:1000 ");
	g_autoptr(story_t) story = story_new();
	const struct trbe_totals *totals;
	struct trbe_capture *capture;
	struct trbe_counts *counts;
	u32 code[2 * 200 + 1];

	/* Each of 200 functions calls the next and returns. */
	for (size_t i = 0; i < G_N_ELEMENTS(code); i++)
		code[i] = i % 2 || i == 400 ? RET : BL(2);
	story->units[0].config.configr |= CONFIGR_RETURN_STACK;
	story_program(story, "/a", "main=0", code, G_N_ELEMENTS(code));
	story_mmap(story, "/a", 0x1000);
	for (int i = 0; i < 200; i++)
		g_string_append(packets, "E");
	for (int depth = 199; depth >= 0; depth--)
		g_string_append_printf(packets, depth >= 200 - 16 ? " E" : " E @%x",
				       0x1004 + 8 * depth);
	story_trace(story, 0, packets->str);

	capture = story_open(story, NULL);
	assert_engines_agree(capture, 1);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	totals = trbe_counts_totals(counts);
	g_assert_cmpuint(totals->instructions, ==, 400);
	g_assert_cmpuint(totals->gaps, ==, 0);
	g_assert_cmpuint(totals->accelerated_bytes, ==, totals->trace_bytes);
	trbe_counts_free(counts);
	trbe_close(capture);
}

/* The gap starts when and where the doubt did, and the cycles that it took are not lost. */
static void test_taken_back_time(void)
{
	g_autoptr(story_t) story = story_new();
	const struct trbe_event *event;
	struct trbe_capture *capture;
	struct trbe_events *events;
	u64 end;

	PROGRAM(story, "/a", "main=0", BNE(1), RET);
	story_mmap(story, "/a", 0x1000);
	story->time = 2000;
	story_trace(story, 0, "start:1000 time:1500 NE @1000 time:1700 raw:13 N @1000 N");
	capture = story_open(story, NULL);
	events = trbe_events_new(capture, NULL, NULL);

	event = trbe_events_next(events);
	g_assert_cmpint(event->type, ==, TRBE_EVENT_GAP);
	g_assert_cmpuint(event->time, ==, 1500);
	end = event->position + event->gap.bytes;

	/* It ends at the contradicting address, which takes one byte. */
	event = trbe_events_next(events);
	g_assert_cmpint(event->type, ==, TRBE_EVENT_RANGE);
	g_assert_cmpuint(event->time, ==, 1700);
	g_assert_cmpuint(event->cycles, ==, 3);
	g_assert_cmpuint(event->position, ==, end + 1);
	trbe_events_free(events);
	trbe_close(capture);
}

static void test_taken_back_threads(void)
{
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;
	struct trbe_events *events;

	PROGRAM(story, "/a", "main=0", BNE(1), RET);
	story_mmap(story, "/a", 0x1000);
	story_fork(story, 10, 11);
	story_trace(story, 0, "start:1000 NE tid:11 context:1000 N @1000 N");
	story_expect(story, "!inconsistent !inconsistent [11] 1000-1004");
	capture = story_open(story, NULL);
	events = trbe_events_new(capture, NULL, NULL);
	g_assert_cmpint(trbe_events_next(events)->tid, ==, 10);
	g_assert_cmpint(trbe_events_next(events)->tid, ==, 11);
	trbe_events_free(events);
	trbe_close(capture);
}

/* With the return stack, missing code costs all up to the next sync, whoever ran there. */
static void test_threads_in_gap(void)
{
	g_autoptr(GString) found = g_string_new(NULL);
	g_autoptr(story_t) story = story_new();
	const struct trbe_event *event;
	struct trbe_capture *capture;
	struct trbe_events *events;

	story->units[0].config.configr |= CONFIGR_RETURN_STACK;
	PROGRAM(story, "/a", "main=0", BNE(1), SVC);
	story_mmap(story, "/a", 0x1000);
	story_fork(story, 10, 11);
	story_fork(story, 12, 12);
	story->time = 2000;
	story_trace(story, 0,
		    "start:9000 time:1500 E tid:11 on:1000 N time:1600 on:1000 N time:1700 "
		    "tid:12 on:1000 N time:1800 tid:10 sync:1000 N");
	g_assert_true(story_expect(story, "!unmapped !unmapped !unmapped !unmapped 1000-1004"));
	capture = story_open(story, NULL);
	events = trbe_events_new(capture, NULL, NULL);
	while ((event = trbe_events_next(events)) && event->type == TRBE_EVENT_GAP)
		g_string_append_printf(found, "%d/%d@%" PRIu64 " ", event->pid, event->tid,
				       event->time);
	g_assert_cmpstr(found->str, ==, "10/10@1500 10/11@1600 10/11@1700 12/12@1800 ");
	trbe_events_free(events);
	trbe_close(capture);
}

/* With no sync, the ops are handed out in parts. None may end between a step and its contradiction. */
static void test_taken_back_in_parts(void)
{
	for (int shift = 0; shift < 3; shift++) {
		g_autoptr(GString) packets = g_string_new("start:1000 raw:");
		g_autoptr(story_t) story = story_new();
		struct trbe_capture *capture;
		struct trbe_counts *counts;

		PROGRAM(story, "/a", "main=0", BNE(1), BNE(1), RET);
		story_mmap(story, "/a", 0x1000);
		for (int i = 0; i < 128 * 1024 - 100 + shift; i++)
			g_string_append(packets, "70");
		for (int i = 0; i < 100; i++)
			g_string_append(packets, " N N @1000");
		story_trace(story, 0, packets->str);
		capture = story_open(story, NULL);
		counts = trbe_counts_new(capture, NULL, NULL);
		trbe_counts_update(counts);
		g_assert_cmpuint(trbe_counts_totals(counts)->trace_bytes, >, 128 * 1024);
		g_assert_cmpuint(trbe_counts_totals(counts)->instructions, ==, 0);
		g_assert_cmpint(trbe_counts_loss(counts, 0)->cause, ==, TRBE_CAUSE_INCONSISTENT);
		trbe_counts_free(counts);
		trbe_close(capture);
	}
}

/* Without speculation it is damage, whether or not the wrap has cut off its count. */
static void test_cancel_at_wrap(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", BNE(1), RET);
	story_mmap(story, "/a", 0x1000);
	story_trace(story, PERF_AUX_FLAG_TRUNCATED, "start:1000 N raw:2eb4");
	story_expect(story, "1000-1004 !bad_packet !wrap");
}

/* A timestamp after a switch says nothing of the thread before, even if the new one has a gap. */
static void test_timestamp_in_gap(void)
{
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;
	struct trbe_events *events;

	PROGRAM(story, "/a", "main=0", BNE(1), SVC);
	story_mmap(story, "/a", 0x1000);
	story_fork(story, 11, 11);
	story->time = 2000;
	story_trace(story, 0, "start:1000 N svc:1008 tid:11 context:9000 E time:1900");
	capture = story_open(story, NULL);
	assert_engines_agree(capture, 1);
	events = trbe_events_new(capture, NULL, NULL);
	g_assert_cmpuint(trbe_events_next(events)->time, <, 1900);
	trbe_events_free(events);
	trbe_close(capture);
}

/* The unit's last timestamp comes when it is stopped, long after the thread has left the CPU. */
static void test_gap_before_migration(void)
{
	g_autoptr(story_t) story = story_new();

	story->cpu_wide = true;
	for (int cpu = 0; cpu < STORY_CPUS; cpu++)
		story->units[cpu].config.configr |= CONFIGR_RETURN_STACK;
	PROGRAM(story, "/a", "main=0", RET, SVC);
	story_mmap(story, "/a", 0x1000);
	story->time = 2000;
	story_trace(story, 0, "tid:10 start:1000 time:1500 E @9000 E svc:9008 time:1600 time:1900");
	story->cpu = 1;
	story_trace(story, 0, "tid:10 start:1004 time:1700 svc:1008");
	story_expect(story, "1000-1004 1000>9000 !unmapped 1004-1008 call:1008");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *path = g_strconcat("/trace/", rows[i].name, NULL);

		g_test_add_data_func(path, &rows[i], test_row);
	}
	g_test_add_func("/trace/cycles-in-events", test_cycle_counts);
	g_test_add_func("/trace/deep-returns", test_deep_returns);
	g_test_add_func("/trace/taken-back-time", test_taken_back_time);
	g_test_add_func("/trace/taken-back-threads", test_taken_back_threads);
	g_test_add_func("/trace/taken-back-in-parts", test_taken_back_in_parts);
	g_test_add_func("/trace/threads-in-gap", test_threads_in_gap);
	g_test_add_func("/trace/cancel-at-wrap", test_cancel_at_wrap);
	g_test_add_func("/trace/timestamp-in-gap", test_timestamp_in_gap);
	g_test_add_func("/trace/gap-before-migration", test_gap_before_migration);
	g_test_add_func("/trace/aarch32", test_aarch32);
	g_test_add_func("/trace/fall-into-function", test_fall_into_function);
	return g_test_run();
}
