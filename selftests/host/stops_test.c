// SPDX-License-Identifier: GPL-2.0
/* The records of stops, and the parts of timing a slow call that need no kernel. */
#include "decode/export/stop_records.h"
#include "selftests/lib/story.h"
#include "userspace/aux-reader/drain/withheld.h"
#include "userspace/aux-reader/records.h"
#include "userspace/aux-reader/slow/exits.h"
#include "userspace/aux-reader/slow/stopwatch.h"

/* Reads all the records but the one at the index @skipped. */
static GPtrArray *read_back(const GByteArray *bytes, int skipped)
{
	GPtrArray *stops = stops_new();
	struct perf_event_header header;

	for (guint at = 0; at < bytes->len; at += header.size) {
		memcpy(&header, bytes->data + at, sizeof(header));
		if (skipped--)
			stops_read(stops, bytes->data + at + sizeof(header),
				   header.size - sizeof(header));
	}
	return stops;
}

static void test_deep_stack(void)
{
	g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(u64));
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(GPtrArray) whole = NULL, damaged = NULL;
	struct kept_thread thread = {
		.tid = 7, .known = BIT(REGISTER_PC), .callers = callers, .whole_stack = true
	};
	const struct kept_thread *read;

	thread.registers[REGISTER_PC] = 0x1234;
	for (u64 address = 0; callers->len < 2 * CALLERS_PER_RECORD + 1; address += 4)
		g_array_append_val(callers, address);
	append_stop(bytes, 3, &(struct trbe_stop){ .kind = TRBE_STOP_CRASH, .pid = 5, .tid = 7 });
	append_kept_thread(bytes, 3, &thread);

	whole = read_back(bytes, -1);
	g_assert_cmphex(stops_final(whole)->public.pc, ==, 0x1234);
	read = stop_thread(stops_final(whole), 7);
	g_assert_true(read->whole_stack);
	g_assert_cmpmem(read->callers->data, read->callers->len * sizeof(u64), callers->data,
			callers->len * sizeof(u64));

	/* What follows a missing part must not be joined to what came before it. */
	damaged = read_back(bytes, 2);
	read = stop_thread(stops_final(damaged), 7);
	g_assert_false(read->whole_stack);
	g_assert_cmpuint(read->callers->len, ==, CALLERS_PER_RECORD);
}

static void test_final_stop(void)
{
	static const struct trbe_stop written[] = {
		{ .kind = TRBE_STOP_ATTACH, .time = 1 },
		{ .kind = TRBE_STOP_EXIT, .time = 4 },
		{ .kind = TRBE_STOP_CRASH,
		  .time = 3,
		  .pid = 5,
		  .tid = 7,
		  .signal = 7,
		  .code = 1,
		  .fault_address = 0x11 },
		{ .kind = TRBE_STOP_CRASH, .time = 2 },
	};
	static const int finals[] = { -1, 4, 3, 3 };
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autofree char *text = trbe_stop_text(&written[2], "a\nb");

	for (size_t i = 0; i < G_N_ELEMENTS(written); i++) {
		g_autoptr(GPtrArray) stops = NULL;

		append_stop(bytes, i, &written[i]);
		stops = read_back(bytes, -1);
		g_assert_cmpint(stops_final(stops) ? (int)stops_final(stops)->public.time : -1, ==,
				finals[i]);
	}
	g_assert_cmpstr(
		text, ==,
		"thread 7 (a\\x0ab) of process 5 crashed with SIGBUS (misaligned address 0x11)");
}

#define EXITS(...) \
	exits_find((const u8 *)(const u32[]){ __VA_ARGS__ }, sizeof((const u32[]){ __VA_ARGS__ }))

static void test_exits(void)
{
	struct exits two = EXITS(BNE(2), RET, BL(0x100), RET);

	g_assert_cmpuint(two.count, ==, 2);
	g_assert_cmpuint(two.offsets[1], ==, 12);
	g_assert_false(two.loops_to_start);
	g_assert_true(EXITS(NOP, BNE(-1), RET).loops_to_start);
	g_assert_cmpuint(EXITS(BNE(2), RET, B(1)).count, ==, 0);
	g_assert_cmpuint(EXITS(NOP, BNE(-2), RET).count, ==, 0);
	g_assert_cmpuint(EXITS(BNE(2), RET, BR).count, ==, 0);
	g_assert_cmpuint(EXITS(NOP, RET, RET, RET, RET, RET, RET).count, ==, 0);
}

#define HIT(time_, pid_, sp_, lr_) \
	(&(struct hit){ .time = (time_), .pid = (pid_), .sp = (sp_), .lr = (lr_) })

static void test_stopwatch(void)
{
	struct stopwatch watch;
	u64 begin;

	stopwatch_init(&watch, false);
	/* This call is left by longjmp(), and the next takes its place. */
	stopwatch_start(&watch, HIT(1, 5, 0x800, 0x40));
	stopwatch_start(&watch, HIT(2, 5, 0x800, 0x40));
	stopwatch_start(&watch, HIT(3, 5, 0x700, 0x80));
	stopwatch_start(&watch, HIT(4, 6, 0x800, 0x40));
	g_assert_false(stopwatch_stop(&watch, HIT(5, 5, 0x700, 0x84), &begin));
	g_assert_true(stopwatch_stop(&watch, HIT(6, 5, 0x700, 0x80), &begin) && begin == 3);
	g_assert_true(stopwatch_stop(&watch, HIT(7, 5, 0x800, 0x40), &begin) && begin == 2);
	g_assert_false(stopwatch_stop(&watch, HIT(8, 5, 0x800, 0x40), &begin));
	stopwatch_forget(&watch);
	g_assert_false(stopwatch_stop(&watch, HIT(9, 6, 0x800, 0x40), &begin));
	stopwatch_clear(&watch);
}

static void add_timed(GByteArray *batch, u32 type, u64 time)
{
	append_record(batch, type, 0, &(struct aux_body){ .size = 100 }, sizeof(struct aux_body),
		      NULL, &(struct record_id){ .time = time });
}

/* One ring is read before another, so the second round has a record that is older than the first's. */
static void test_withheld(void)
{
	g_autoptr(GByteArray) batch = g_byte_array_new();
	g_autoptr(GString) story = g_string_new(NULL);
	struct withheld withheld = { .limit = 200 };
	struct perf_event_header header;

	add_timed(batch, PERF_RECORD_AUX, 10);
	add_timed(batch, PERF_RECORD_FORK, 11);
	add_timed(batch, PERF_RECORD_AUX, 14);
	withheld_add(&withheld, batch);
	g_assert_cmpuint(batch->len, ==, 0);
	add_timed(batch, PERF_RECORD_AUX, 13);
	add_timed(batch, PERF_RECORD_AUX, 15);
	withheld_add(&withheld, batch);
	withheld_release(&withheld, batch);

	for (const u8 *at = batch->data; at < batch->data + batch->len; at += header.size) {
		const struct mark_body *mark = (const void *)(at + sizeof(header));

		memcpy(&header, at, sizeof(header));
		if (header.type == RECORD_OWN)
			g_string_append_printf(story, "dropped:%d:%d ", (int)mark->time,
					       (int)mark->bytes);
		else
			g_string_append_printf(story, "%d ", (int)load64(at + header.size - 24));
	}
	g_assert_cmpstr(story->str, ==, "dropped:10:0 11 15 dropped:14:300 ");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/stops/deep-stack", test_deep_stack);
	g_test_add_func("/stops/final", test_final_stop);
	g_test_add_func("/stops/exits", test_exits);
	g_test_add_func("/stops/stopwatch", test_stopwatch);
	g_test_add_func("/stops/withheld", test_withheld);
	return g_test_run();
}
