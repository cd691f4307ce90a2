// SPDX-License-Identifier: GPL-2.0
/* Files beyond 4 GiB, and the heap that more trace takes. */
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "selftests/lib/random_run.h"

#define HOLE (5ULL << 30)

static void write_at(int fd, const GByteArray *bytes, off_t offset)
{
	g_assert_cmpint(pwrite(fd, bytes->data, bytes->len, offset), ==, bytes->len);
}

/* One read of the ring, as long as the hole, with a record's trace at each end. */
static void test_sparse_file(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) trace = g_byte_array_new();
	g_autoptr(GByteArray) head = NULL;
	g_autofree char *events = NULL;
	struct trbe_open_opts opts = { .size = sizeof(opts), .symfs = story->folder };
	struct auxtrace_body read = { .tid = story->tid };
	const char *path = story_file(story, "sparse.data", "", 0);
	struct trbe_capture *capture;
	int fd = open(path, O_WRONLY);

	PROGRAM(story, "/a", "main=0", NOP, BNE(2));
	story_mmap(story, "/a", 0x1000);
	encode(&(struct encoder){ .bytes = trace }, "start:1000 N");
	story_aux(story, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, trace->len);
	story->heads[0] = HOLE;
	story_aux(story, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, trace->len);
	read.size = HOLE + trace->len;
	story_record(story, RECORD_AUXTRACE, 0, &read, sizeof(read), NULL);

	head = story_pipe(story);
	g_assert_cmpint(fd, >=, 0);
	write_at(fd, head, 0);
	write_at(fd, trace, head->len);
	write_at(fd, trace, (off_t)(head->len + HOLE));
	close(fd);

	capture = trbe_open(path, &opts, NULL);
	g_assert_nonnull(capture);
	events = describe_events(capture);
	g_assert_cmpstr(events, ==, "1000-1008 1000-1008");
	trbe_close(capture);
}

static size_t heap_in_use(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static void note_peak(void *peak, uint64_t done G_GNUC_UNUSED, uint64_t total G_GNUC_UNUSED)
{
	*(size_t *)peak = MAX(*(size_t *)peak, heap_in_use());
}

/* The peak while counting and listing @copies of one run, as frames, which need copying. */
static size_t heap_for(int copies)
{
	struct random_run run = { .trace_size = 150000 };
	g_autoptr(story_t) story = story_new();
	g_autoptr(GByteArray) trace = random_run(story, &run);
	g_autoptr(GByteArray) frames = g_byte_array_new();
	g_autoptr(GByteArray) file = NULL;
	size_t before, peak = 0;
	struct trbe_open_opts opts = {
		.size = sizeof(opts),
		.symfs = story->folder,
		.progress = note_peak,
		.context = &peak,
		.jobs = 1,
	};
	struct trbe_capture *capture;
	struct trbe_counts *counts;
	struct trbe_events *events;

	for (int i = 0; i < copies; i++)
		encode_frames(frames, story->units[0].trace_id, trace->data, trace->len);
	story_bytes(story, 0, frames);
	file = story_pipe(story);

	before = heap_in_use();
	capture = trbe_open(story_file(story, "perf.data", file->data, file->len), &opts, NULL);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	g_assert_cmpuint(trbe_counts_totals(counts)->instructions, ==, copies * run.instructions);
	events = trbe_events_new(capture, NULL, NULL);
	while (trbe_events_next(events))
		;
	trbe_events_free(events);
	trbe_counts_free(counts);
	trbe_close(capture);
	return peak - before;
}

static void test_heap(void)
{
	size_t small;

	if (!heap_in_use()) {
		g_test_skip("a sanitizer has replaced malloc");
		return;
	}
	small = heap_for(2);
	g_assert_cmpuint(small, >, 0);
	g_assert_cmpuint(heap_for(20), <, small + 256 * 1024);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/large/sparse-file", test_sparse_file);
	g_test_add_func("/large/heap", test_heap);
	return g_test_run();
}
