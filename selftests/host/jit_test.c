// SPDX-License-Identifier: GPL-2.0
/* JIT code from jitdump files, and the index that keeps a long history quick. */
#include "decode/image/history.h"
#include "selftests/lib/images.h"

static const u32 code_a[] = { BNE(1), SVC }, code_b[] = { NOP, NOP, BNE(1), SVC };

#define RAN_A "1000-1004 1004-1008 call:1008"
#define RAN_B "1000-100c 100c-1010 call:1010"
#define RUN_A "start:1000 N svc:1008"
#define RUN_B "start:1000 N svc:1010"

#define MANY 100000

static struct story *jit_story(void)
{
	struct story *story = story_new();

	story_mmap_size(story, "//anon", 0x1000, 0x10000000);
	story_mmap(story, "/jit-10.dump", 0x80000000);
	return story;
}

static void save(struct story *story, GByteArray *dump)
{
	story_file(story, "jit-10.dump", dump->data, dump->len);
	g_byte_array_unref(dump);
}

static void test_load_and_move(void)
{
	g_autoptr(story_t) story = jit_story();
	GByteArray *dump = jitdump_new(false);
	struct trbe_location first, moved;
	struct trbe_capture *capture;

	jitdump_lines(dump, 0x1000, 2, "a.js", 7);
	jitdump_load(dump, 1, 42, "a", 0x1000, code_a, 2);
	jitdump_move(dump, 2, 42, 0x2000);
	save(story, dump);
	story_trace(story, 0, RUN_A " on:2000 N svc:2008 on:3000 N");
	story_expect(story, RAN_A " 2000-2004 2004-2008 call:2008 !missing_image");

	capture = story_open(story, NULL);
	first = range_start(capture, 0);
	moved = range_start(capture, 3);
	g_assert_cmpstr(trbe_symbol_at(&first)->name, ==, "a");
	g_assert_true(trbe_symbol_at(&first) == trbe_symbol_at(&moved));
	g_assert_cmpstr(trbe_source_at(&moved)->file, ==, "a.js");
	g_assert_cmpuint(trbe_source_at(&moved)->line, ==, 8);
	trbe_close(capture);
}

static void test_reuse_inside_record(void)
{
	g_autoptr(story_t) story = jit_story();
	GByteArray *dump = jitdump_new(true);

	jitdump_load(dump, 1110, 1, "a", 0x1000, code_a, 2);
	jitdump_load(dump, 1150, 2, "b", 0x1000, code_b, 4);
	save(story, dump);
	story_mmap_size(story, "/memfd:jit (deleted)", 0x1000, 0x1000);
	story_trace(story, 0,
		    "start:1000 time:1120 N svc:1008 time:1130 on:1000 N svc:1010 time:1160 "
		    "on:1000 N svc:1010");
	story_expect(story, RAN_A " !ambiguous_image call:1010 " RAN_B);
}

/* CLOCK_MONOTONIC is a second ahead of perf's. */
static void test_monotonic(const void *paired)
{
	g_autoptr(story_t) story = jit_story();
	GByteArray *dump = jitdump_new(false);

	for (u64 time = 1000; paired && time < 200000; time += 190000)
		story_record(story, RECORD_OWN, 0,
			     &(struct clock_pair_body){ CLOCK_PAIR_MAGIC,
							.pair = { time, time + 1000000000 } },
			     sizeof(struct clock_pair_body), NULL);
	jitdump_load(dump, 1000010000, 1, "a", 0x1000, code_a, 2);
	jitdump_load(dump, 1000030000, 2, "b", 0x1000, code_b, 4);
	save(story, dump);

	story->time = 20000;
	story_trace(story, 0, RUN_A);
	story->time = 40000;
	story_start_record(story);
	story_trace(story, 0, RUN_B);
	story_expect(story, paired ? RAN_A " " RAN_B :
				     "!ambiguous_image call:1008 !ambiguous_image call:1010");
}

static void test_fork_and_exec(void)
{
	g_autoptr(story_t) story = jit_story();
	GByteArray *dump = jitdump_new(true);

	jitdump_load(dump, story->time - 1, 1, "a", 0x1000, code_a, 2);
	story_fork(story, 11, 11);
	jitdump_load(dump, story->time - 1, 2, "b", 0x1000, code_b, 4);
	save(story, dump);

	story->pid = story->tid = 11;
	story_start_record(story);
	story_trace(story, 0, RUN_A);
	story_exec(story, "other");
	story_mmap(story, "//anon", 0x1000);
	story_start_record(story);
	story_trace(story, 0, RUN_A);
	story_expect(story, "[11] " RAN_A " !missing_image call:1008");
}

static void test_cut_short(void)
{
	g_autoptr(story_t) story = jit_story();
	GByteArray *dump = jitdump_new(true);

	jitdump_load(dump, 1, 1, "a", 0x1000, code_a, 2);
	jitdump_load(dump, 2, 2, "b", 0x2000, code_b, 4);
	save(story, g_byte_array_set_size(dump, dump->len - 1));
	story_trace(story, 0, RUN_A " on:2000 N");
	story_expect(story, RAN_A " !missing_image");
	g_assert_nonnull(strstr(story->warnings->str, "jit-10.dump: the jitdump is cut short"));
}

static void test_missing_dump(void)
{
	g_autoptr(story_t) story = jit_story();
	struct trbe_capture *capture;
	struct trbe_counts *counts;

	story_trace(story, 0, RUN_A);
	capture = story_open(story, NULL);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	g_assert_cmpstr(trbe_image_name(trbe_counts_loss(counts, 0)->image), ==, "/jit-10.dump");
	trbe_counts_free(counts);
	trbe_close(capture);
}

/*
 * Each function is loaded after a change of protection, and runs once. A search that is linear in
 * either history takes hours here.
 */
static void test_many_loads(const void *reuse)
{
	g_autoptr(story_t) story = jit_story();
	g_autoptr(GByteArray) trace = g_byte_array_new();
	struct encoder encoder = { .bytes = trace, .tid = 10 };
	GByteArray *dump = jitdump_new(true);
	struct trbe_capture *capture;
	struct trbe_counts *counts;

	encode(&encoder, "start:1000 irq:1000");
	for (u64 i = 0; i < MANY; i++) {
		u64 address = 0x1000 + (reuse ? 0 : 16 * i), time = story->time;

		story_mmap(story, "//anon", address & ~0xfff);
		jitdump_load(dump, time + 10, i, "f", address, i % 2 ? code_b : code_a,
			     2 + i % 2 * 2);
		encode_timestamp(&encoder, time + 20);
		encode_address(&encoder, address);
		encode_atoms(&encoder, "N");
		encode_exception(&encoder, 2, address + 8 + i % 2 * 8, false);
		encode_timestamp(&encoder, time + 30);
	}
	save(story, dump);
	story_bytes(story, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, trace);

	capture = story_open(story, NULL);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	g_assert_cmpuint(trbe_counts_totals(counts)->gaps, ==, 0);
	g_assert_cmpuint(trbe_counts_totals(counts)->instructions, ==, 3 * MANY);
	g_assert_cmpuint(trbe_counts_function(counts, MANY - 1)->entries, ==, 1);
	trbe_counts_free(counts);
	trbe_close(capture);
}

static void check_index(const struct history *history, u64 address)
{
	struct cell cell = history_cell(history, address);
	guint count = history->mappings->len;

	g_assert_true(cell.start <= address && address < cell.end);
	for (guint i = count; i--;) {
		const struct mapping *map = history_item(history, i);

		if (map->start <= address && address < map->end) {
			g_assert_true(cell_previous(&cell, &count) == map);
			g_assert_true(map->start <= cell.start && cell.end <= map->end);
		} else if (map->start < map->end) {
			g_assert_true(map->end <= cell.start || cell.end <= map->start);
		}
	}
	g_assert_null(cell_previous(&cell, &count));
}

static void test_index_against_scan(void)
{
	struct history history;

	history_init(&history);
	for (int size = 0; size < 100; size++) {
		struct mapping map = { .start = g_random_int_range(1, 100) };

		for (u64 address = 0; address < 150; address++)
			check_index(&history, address);
		map.end = map.start + g_random_int_range(0, 40);
		history_add(&history, &map);
	}
	history_clear(&history);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/jit/load-and-move", test_load_and_move);
	g_test_add_func("/jit/reuse-inside-record", test_reuse_inside_record);
	g_test_add_data_func("/jit/monotonic-with-clock-pairs", "", test_monotonic);
	g_test_add_data_func("/jit/monotonic-without", NULL, test_monotonic);
	g_test_add_func("/jit/fork-and-exec", test_fork_and_exec);
	g_test_add_func("/jit/cut-short", test_cut_short);
	g_test_add_func("/jit/missing-dump", test_missing_dump);
	g_test_add_data_func("/jit/many-addresses", NULL, test_many_loads);
	g_test_add_data_func("/jit/many-loads-at-one-address", "", test_many_loads);
	g_test_add_func("/jit/index-against-scan", test_index_against_scan);
	return g_test_run();
}
