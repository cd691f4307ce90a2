// SPDX-License-Identifier: GPL-2.0
/* Draining, on rings in plain memory that the test writes to as the kernel would. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "selftests/lib/scratch.h"
#include "userspace/aux-reader/drain/drain.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/drain/cpu_drainer.h"
#include "userspace/aux-reader/thread.h"

#define DATA_SIZE (4 * KIB)
#define AUX_SIZE  (16 * KIB)

struct rig {
	struct ring ring;
	struct drain drain;
	struct trbe_record_summary summary;
	u64 written;
	int pid;
};

/* Differs between any two positions that share a place in the ring. */
static u8 byte_at(u64 position)
{
	return position % 251;
}

static void set_up(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	g_assert_cmpint(ring_alloc(&rig->ring, DATA_SIZE, AUX_SIZE), ==, 0);
	rig->drain = (struct drain){ .ring = &rig->ring, .summary = &rig->summary };
}

static void tear_down(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	drain_clear(&rig->drain);
	ring_unmap(&rig->ring);
}

static void put_record(struct rig *rig, u32 type, const void *body, size_t size)
{
	g_autoptr(GByteArray) record = g_byte_array_new();
	struct perf_event_mmap_page *control = rig->ring.control;

	append_record(record, type, 0, body, size, NULL, &(struct record_id){ .pid = rig->pid });
	for (guint i = 0; i < record->len; i++)
		rig->ring.data.bytes[(control->data_head + i) % DATA_SIZE] = record->data[i];
	store_release(&control->data_head, control->data_head + record->len);
}

static void announce(struct rig *rig, u64 size, u64 flags)
{
	struct aux_body aux = { rig->written, size, flags };

	for (; rig->written < aux.offset + size; rig->written++)
		rig->ring.aux.bytes[rig->written % AUX_SIZE] = byte_at(rig->written);
	if (flags & PERF_AUX_FLAG_OVERWRITE)
		aux.offset = rig->written;
	put_record(rig, PERF_RECORD_AUX, &aux, sizeof(aux));
}

static void put_trace(struct rig *rig, u64 size, u64 flags)
{
	announce(rig, size, flags);
	store_release(&rig->ring.control->aux_head, rig->written);
}

/* A round must give the trace from @start to @end, and free its place. */
static void expect_trace(struct rig *rig, u64 start, u64 end)
{
	g_autoptr(GByteArray) batch = g_byte_array_new();
	struct auxtrace_body body;
	const u8 *trace;
	guint records;

	drain_records(&rig->drain, batch);
	records = batch->len;
	drain_trace(&rig->drain, batch);
	if (start == end) {
		g_assert_cmpuint(batch->len, ==, records);
		return;
	}
	memcpy(&body, batch->data + records + sizeof(struct perf_event_header), sizeof(body));
	trace = batch->data + records + sizeof(struct perf_event_header) + sizeof(body);
	g_assert_cmpuint(body.offset, ==, start);
	g_assert_cmpuint(body.size, ==, (end - start + 7) / 8 * 8);
	g_assert_true(trace + body.size == batch->data + batch->len);
	for (u64 i = start; i < end; i++)
		if (trace[i - start] != byte_at(i))
			g_error("byte %" PRIu64 " is wrong", i);
	g_assert_cmpuint(rig->drain.ring->control->aux_tail, ==, end);
}

static void test_fault_or_full(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	g_autoptr(GByteArray) batch = g_byte_array_new();
	size_t size = 16 * (size_t)getpagesize();

	ring_unmap(&rig->ring);
	g_assert_cmpint(ring_alloc(&rig->ring, DATA_SIZE, size), ==, 0);
	rig->drain.vague_losses = true;
	announce(rig, 0, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	expect_trace(rig, 0, 0);
	g_assert_cmpuint(rig->summary.faults, ==, 1);

	rig->written = size - 1;
	announce(rig, 0, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	drain_records(&rig->drain, batch);
	drain_trace(&rig->drain, batch);
	g_assert_cmpuint(rig->summary.ring_full, ==, 1);
	g_assert_cmpuint(rig->summary.faults, ==, 1);
}

static void test_across_the_ends(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	struct comm_body odd_size = { 0 };

	for (int round = 0; round < 500; round++) {
		u64 start = rig->written;

		put_record(rig, PERF_RECORD_COMM, &odd_size, sizeof(odd_size));
		for (int i = g_random_int_range(0, 5); i > 0; i--)
			put_trace(rig, g_random_int_range(1, AUX_SIZE / 4 + 1), 0);
		expect_trace(rig, start, rig->written);
		g_assert_cmpuint(rig->ring.control->data_tail, ==, rig->ring.control->data_head);
	}
	g_assert_cmpuint(rig->summary.trace_bytes, ==, rig->written);
}

static void test_record_before_head(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	announce(rig, 100, 0);
	expect_trace(rig, 0, 100);
	expect_trace(rig, 100, 100);
	put_trace(rig, 50, 0);
	expect_trace(rig, 100, 150);
}

static void test_losses(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	g_autoptr(GByteArray) batch = g_byte_array_new();
	struct lost_body lost = { .count = 5 };

	put_trace(rig, 10, PERF_AUX_FLAG_COLLISION);
	put_trace(rig, 10, PERF_AUX_FLAG_TRUNCATED);
	put_trace(rig, 10, PERF_AUX_FLAG_TRUNCATED);
	put_trace(rig, 0, PERF_AUX_FLAG_TRUNCATED);
	put_trace(rig, 0, PERF_AUX_FLAG_TRUNCATED);
	put_trace(rig, 10, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	put_record(rig, PERF_RECORD_LOST, &lost, sizeof(lost));
	expect_trace(rig, 0, 40);
	g_assert_cmpuint(rig->summary.wraps, ==, 3);
	g_assert_cmpuint(rig->summary.ring_full, ==, 2);
	g_assert_cmpuint(rig->summary.faults, ==, 1);

	drain_settle(&rig->drain, 5, batch);
	g_assert_cmpuint(batch->len, ==, 0);
	drain_settle(&rig->drain, 7, batch);
	g_assert_cmpuint(load32(batch->data), ==, PERF_RECORD_LOST);
	g_assert_cmpuint(load64(batch->data + 16), ==, 2);
	g_assert_cmpuint(rig->summary.lost_records, ==, 7);
}

static void test_snapshots(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	for (int i = 0; i < 10; i++)
		put_trace(rig, 5000, PERF_AUX_FLAG_OVERWRITE | PERF_AUX_FLAG_TRUNCATED);
	expect_trace(rig, 50000 - AUX_SIZE, 50000);
	g_assert_cmpuint(rig->summary.wraps, ==, 4);

	put_trace(rig, 1001, PERF_AUX_FLAG_OVERWRITE);
	expect_trace(rig, 50000, 51001);
}

static int state_change(int pid)
{
	siginfo_t info = { 0 };

	waitid(P_PID, pid, &info, WSTOPPED | WCONTINUED);
	return info.si_code;
}

/* Nobody drains the copy: the drainer stops the writer, and at last leaves the ring alone. */
static void test_cpu_drainer(struct rig *rig, const void *unused G_GNUC_UNUSED)
{
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct event));
	struct channel channel = { .traced = true, .ring = rig->ring, .events = none };
	struct events events = { .channels = &channel, .nr_channels = 1, .tid = 1 };
	struct pollfd drain = { .fd = eventfd_open() };
	struct cpu_drainers *drainers;
	u64 copied;

	rig->pid = fork();
	if (!rig->pid)
		_exit(sleep(600));
	drainers = cpu_drainers_start(&events, drain.fd);
	rig->drain.ring = cpu_drainers_ring(drainers, 0);

	do {
		copied = rig->written;
		put_trace(rig, AUX_SIZE - 1, 0);
		cpu_drainers_sync(drainers);
	} while (load_acquire(&rig->ring.control->aux_tail) == rig->written);
	g_assert_cmpuint(copied, >, 4 * AUX_SIZE);
	g_assert_cmpint(state_change(rig->pid), ==, CLD_STOPPED);

	expect_trace(rig, 0, copied);
	cpu_drainers_release(drainers);
	g_assert_cmpint(state_change(rig->pid), ==, CLD_CONTINUED);
	cpu_drainers_sync(drainers);
	expect_trace(rig, copied, rig->written);

	cpu_drainers_free(drainers);
	close(drain.fd);
	kill(rig->pid, SIGKILL);
	waitpid(rig->pid, NULL, 0);
}

static void test_cpu_lists(void)
{
	static const char *const bad[] = {
		"", ",", "1,", "a", "3-1", "-1", "1-", "1-2-3", "99999"
	};
	g_autoptr(GArray) cpus = cpu_list_parse("9,2-4,0,3,10");
	g_autofree char *text = cpu_list_format(cpus);

	g_assert_cmpstr(text, ==, "0,2-4,9-10");
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		g_assert_null(cpu_list_parse(bad[i]));
}

#define add_rig_test(path, test) g_test_add(path, struct rig, NULL, set_up, test, tear_down)

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	add_rig_test("/drain/across-the-ends", test_across_the_ends);
	add_rig_test("/drain/fault-or-full", test_fault_or_full);
	add_rig_test("/drain/record-before-head", test_record_before_head);
	add_rig_test("/drain/losses", test_losses);
	add_rig_test("/drain/snapshots", test_snapshots);
	add_rig_test("/relay/holds-and-releases", test_cpu_drainer);
	g_test_add_func("/host/cpu-lists", test_cpu_lists);
	return g_test_run();
}
