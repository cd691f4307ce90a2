// SPDX-License-Identifier: GPL-2.0
/* From perf's records to chunks: loss flags, framing, snapshots, metadata and live streams. */
#include "selftests/lib/story.h"

#define RAW	  PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
#define TRUNCATED PERF_AUX_FLAG_TRUNCATED
#define ONE_RANGE "start:1000 N"
#define RANGE	  "1000-1008"

static void add_program(struct story *story)
{
	PROGRAM(story, "/a", "main=0", NOP, BNE(2), NOP, RET);
	story_mmap(story, "/a", 0x1000);
}

static GByteArray *packets(const char *words)
{
	struct encoder encoder = { .bytes = g_byte_array_new() };

	encode(&encoder, words);
	return encoder.bytes;
}

static void add_frames(GByteArray *frames, u8 trace_id, const char *words)
{
	g_autoptr(GByteArray) raw = packets(words);

	encode_frames(frames, trace_id, raw->data, raw->len);
}

static void expect_counts(struct story *story, const char *line)
{
	struct trbe_capture *capture = story_open(story, NULL);
	g_autofree char *counts = describe_counts(capture, TRBE_ENGINE_AUTO, 1);

	g_assert_cmpstr(strstr(counts, line) ? line : counts, ==, line);
	trbe_close(capture);
}

/* The wrap cuts a packet, and the next record starts in mid-stream. That is still one gap. */
static void test_wrap(const void *flag)
{
	g_autoptr(story_t) story = story_new();

	add_program(story);
	story_trace(story, GPOINTER_TO_UINT(flag), "start:100c E raw:9a00");
	story_trace(story, 0, "NNN @1000 sync:1000 N");
	story_expect(story, "100c-1010 100c>? !wrap " RANGE);
	expect_counts(story, "loss wrap - CPU 0: 1, 4 bytes");
}

static void test_repeated_record(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) trace = packets(ONE_RANGE);
	g_autofree u8 *copy = NULL;
	guint start, size;

	add_program(story);
	start = story->records->len;
	story_aux(story, RAW, trace->len);
	size = story->records->len - start;
	copy = g_memdup2(story->records->data + start, size);
	story_auxtrace(story, 0, trace->data, trace->len);
	g_byte_array_append(story->records, copy, size);
	story_expect(story, RANGE);
}

static void test_other_losses(void)
{
	g_autoptr(story_t) story = story_new();

	add_program(story);
	story_aux(story, RAW | TRUNCATED, 0);
	story_trace(story, TRUNCATED | PERF_AUX_FLAG_PARTIAL, ONE_RANGE);
	story_record(story, PERF_RECORD_LOST, 0, (u64[]){ 0, 3 }, 16, NULL);
	story_aux(story, RAW, 64);
	story_trace(story, 0, ONE_RANGE);
	story_expect(story, "!ring_full " RANGE " !fault !lost_records !missing_trace " RANGE);
}

static void test_trace_without_record(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) bytes = packets(ONE_RANGE);

	add_program(story);
	story_auxtrace(story, 0, bytes->data, bytes->len);
	story->heads[0] = 64;
	story_trace(story, 0, ONE_RANGE);
	story_expect(story, "!lost_records " RANGE);
}

static void test_snapshot(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) tail = packets("NNN NNN sync:1000 N");

	add_program(story);
	story_aux(story, RAW | PERF_AUX_FLAG_OVERWRITE | TRUNCATED, 4096);
	story_aux(story, RAW | PERF_AUX_FLAG_OVERWRITE, 1000 + tail->len);
	/* Two snapshots hold the same bytes. */
	story_auxtrace(story, 5096, tail->data, tail->len);
	story_auxtrace(story, 5096, tail->data, tail->len);
	story_expect(story, RANGE);
	expect_counts(story, "overwritten 5098");
}

/* The thread goes from CPU 0 to CPU 1 and back, and only the second ring has been overwritten. */
static void test_snapshot_with_hole(const void *rounds)
{
	g_autoptr(story_t) story = story_new();

	add_program(story);
	story_trace(story, PERF_AUX_FLAG_OVERWRITE, ONE_RANGE);
	if (rounds)
		story_record(story, RECORD_FINISHED_ROUND, 0, NULL, 0, NULL);
	story->cpu = 1;
	story_aux(story, RAW | PERF_AUX_FLAG_OVERWRITE, 4096);
	story_aux(story, RAW | PERF_AUX_FLAG_OVERWRITE, 4096);
	story_trace(story, PERF_AUX_FLAG_OVERWRITE, ONE_RANGE);
	story_expect(story, rounds ? RANGE " " RANGE : RANGE " !overwritten " RANGE);
}

static void test_framed(const void *version)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) frames = g_byte_array_new();

	story->version = GPOINTER_TO_INT(version);
	for (int i = 0; i < STORY_CPUS; i++) {
		story->units[i].config.devarch = 0;
		story->units[i].config.idr1 = 0x4100f422;
	}
	add_program(story);
	add_frames(frames, 0x10, "start:1000");
	add_frames(frames, 0x12, "tid:10 start:100c E @1000");
	add_frames(frames, 0x10, "N");
	story_bytes(story, TRUNCATED, frames);
	story_expect(story, "!overrun " RANGE " 100c-1010 100c>1000");
}

/* Each sink numbers its sources from the same ID. These two differ in their context IDs. */
static void test_trace_ids_repeat(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) frames = g_byte_array_new();

	story->units[1].cpu = 70;
	story->units[1].config.configr = 0;
	add_program(story);
	story_fork(story, 10, 11);
	add_frames(frames, 1, "tid:11 " ONE_RANGE);
	for (story->cpu = 0; story->cpu < 2; story->cpu++) {
		u64 hw_id = BIT(56) | (u64)(story->cpu + 1) << 8 | 1;

		story_record(story, PERF_RECORD_AUX_OUTPUT_HW_ID, 0, &hw_id, sizeof(hw_id), NULL);
		story_record(story, PERF_RECORD_ITRACE_START, 0, &(u64){ 0 }, 8, NULL);
		story_bytes(story, 0, frames);
	}
	story_expect(story, "[11] " RANGE " [10] " RANGE);
}

static void test_sink_hands_over_twice(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) frames = g_byte_array_new();

	add_program(story);
	add_frames(frames, 0x10, ONE_RANGE);
	for (story->cpu = 0; story->cpu < 2; story->cpu++)
		story_bytes(story, 0, frames);
	story_expect(story, RANGE " !missing_trace");
}

/* WFE takes an atom on one CPU and none on the other. */
static void test_thread_moves_between_unlike_cpus(const void *version)
{
	g_autoptr(story_t) story = story_new();

	story->version = GPOINTER_TO_INT(version);
	story->per_thread = story->untimed = true;
	story->units[3].cpu = 200;
	story->units[3].config.idr2 &= ~BIT(31);
	PROGRAM(story, "/a", "main=0", WFE, BNE(2));
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "start:1000 EN");
	story->cpu = 3;
	story_trace(story, 0, "start:1000 N");
	story_expect(story, "1000-1004 1004-1008 " RANGE);
}

static void test_one_bad_cpu(void)
{
	g_autoptr(story_t) story = story_new();

	/* OpenCSD refuses data trace. */
	story->units[0].config.idr0 |= 0x1e;
	story->units[0].config.configr |= 0x30006;
	add_program(story);
	story_trace(story, 0, ONE_RANGE);
	story->cpu = 1;
	story_trace(story, 0, ONE_RANGE);
	story_expect(story, "!unsupported " RANGE);
}

static void test_cut_short(void)
{
	g_autoptr(story_t) story = story_new();

	add_program(story);
	story_trace(story, 0, ONE_RANGE " raw:70707070707070707070707070707070 " ONE_RANGE);
	g_byte_array_set_size(story->records, story->records->len - 40);
	story_expect(story, RANGE " !missing_trace !cut_short");
	g_assert_nonnull(strstr(story->warnings->str, "perf.data: the file is cut short"));
}

static void test_newer_metadata(void)
{
	g_autoptr(story_t) story = story_new();
	struct trbe_error err;

	story->version = 3;
	g_assert_null(story_open(story, &err));
	g_assert_cmpint(err.code, ==, -EBADMSG);
	g_assert_nonnull(strstr(err.message, "version 3"));
}

static void feed(struct trbe_capture *capture, struct story *story, const char *events)
{
	g_autofree char *found = NULL;

	story_record(story, RECORD_FINISHED_ROUND, 0, NULL, 0, NULL);
	g_assert_cmpint(trbe_feed(capture, story->records->data, story->records->len, NULL), ==, 0);
	g_byte_array_set_size(story->records, 0);
	found = describe_events(capture);
	g_assert_cmpstr(found, ==, events);
}

/* The mapping was made first, but another CPU's ring brings it a round after the trace. */
static void test_stream(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) head = story_pipe(story);
	struct trbe_open_opts opts = { .size = sizeof(opts), .symfs = story->folder };
	struct trbe_capture *capture = trbe_open_stream("live", &opts, NULL);
	g_autofree char *rest = NULL;

	g_byte_array_remove_range(head, 0, PERF_PIPE_HEADER_SIZE);
	g_assert_cmpint(trbe_feed(capture, head->data, head->len, NULL), ==, 0);
	story->time = 2000;
	story_trace(story, 0, ONE_RANGE);
	feed(capture, story, "");

	story->time = 1000;
	add_program(story);
	story->time = 3000;
	story_trace(story, 0, "start:100c E");
	feed(capture, story, RANGE);

	g_assert_cmpint(trbe_feed(capture, NULL, 0, NULL), ==, 0);
	rest = describe_events(capture);
	g_assert_cmpstr(rest, ==, "100c-1010 100c>?");
	trbe_close(capture);
}

static void test_options_of_other_releases(void)
{
	struct {
		struct trbe_open_opts known;
		u64 newer;
	} opts;
	struct trbe_capture *capture;
	struct trbe_error err;

	memset(&opts, 0, sizeof(opts));
	opts.known.size = sizeof(opts);
	opts.newer = 1;
	g_assert_null(trbe_open_stream("live", &opts.known, &err));
	g_assert_cmpint(err.code, ==, -EINVAL);

	opts.known.size = sizeof(size_t);
	opts.known.symfs = "/beyond/the/size";
	capture = trbe_open_stream("live", &opts.known, &err);
	g_assert_nonnull(capture);
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_data_func("/records/wrap-truncated", GUINT_TO_POINTER(TRUNCATED), test_wrap);
	g_test_add_data_func("/records/wrap-collision", GUINT_TO_POINTER(PERF_AUX_FLAG_COLLISION),
			     test_wrap);
	g_test_add_func("/records/repeated", test_repeated_record);
	g_test_add_func("/records/other-losses", test_other_losses);
	g_test_add_func("/records/trace-without-record", test_trace_without_record);
	g_test_add_func("/records/snapshot", test_snapshot);
	g_test_add_data_func("/records/snapshot-with-hole", NULL, test_snapshot_with_hole);
	g_test_add_data_func("/records/hole-between-snapshots", "", test_snapshot_with_hole);
	g_test_add_func("/records/sink-hands-over-twice", test_sink_hands_over_twice);
	g_test_add_data_func("/records/framed-version-0", GINT_TO_POINTER(0), test_framed);
	g_test_add_data_func("/records/framed-version-1", GINT_TO_POINTER(1), test_framed);
	g_test_add_func("/records/trace-ids-repeat", test_trace_ids_repeat);
	g_test_add_data_func("/records/unlike-cpus-version-1", GINT_TO_POINTER(1),
			     test_thread_moves_between_unlike_cpus);
	g_test_add_data_func("/records/unlike-cpus-version-2", GINT_TO_POINTER(2),
			     test_thread_moves_between_unlike_cpus);
	g_test_add_func("/records/one-bad-cpu", test_one_bad_cpu);
	g_test_add_func("/records/cut-short", test_cut_short);
	g_test_add_func("/records/newer-metadata", test_newer_metadata);
	g_test_add_func("/records/stream", test_stream);
	g_test_add_func("/records/options-of-other-releases", test_options_of_other_releases);
	return g_test_run();
}
