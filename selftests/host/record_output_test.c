// SPDX-License-Identifier: GPL-2.0
/* The perf.data writer, on disks of every size. */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#include "userspace/aux-reader/session/output.h"

#define AUX_BUFFERS 6
#define AUX_SIZE    3000

static char *path, *old_path;

static GByteArray *synthesize_events(void)
{
	GByteArray *bytes = g_byte_array_new();
	struct {
		struct perf_event_attr attr;
		u64 id;
	} event = { { .size = sizeof(event.attr) }, 7 };
	u64 feature = FEATURE_HOSTNAME;

	append_record(bytes, RECORD_ATTR, 0, &event, sizeof(event), NULL, NULL);
	append_record(bytes, RECORD_FEATURE, 0, &feature, sizeof(feature), "somewhere", NULL);
	return bytes;
}

/* Records on a disk with room for @limit bytes. Returns 1 if it could not even start. */
static int record(rlim_t limit, struct trbe_error *err)
{
	static const u8 trace[AUX_SIZE];
	g_autoptr(GByteArray) synthesized = synthesize_events(), batch = g_byte_array_new();
	struct auxtrace_body body = { .size = AUX_SIZE };
	struct output *output;
	struct rlimit before;
	int ret = 1;

	append_record(batch, RECORD_AUXTRACE, 0, &body, sizeof(body), NULL, NULL);
	append_value(batch, trace);
	append_record(batch, RECORD_FINISHED_ROUND, 0, NULL, 0, NULL, NULL);

	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ limit, before.rlim_max });
	output = output_open(path, synthesized, NULL, err);
	for (int i = 0; output && i < AUX_BUFFERS; i++)
		output_write(output, batch);
	if (output)
		ret = output_close(output, err);
	setrlimit(RLIMIT_FSIZE, &before);
	return ret;
}

/* Checks the file as perf would read it. Returns its bytes of trace, and its last record's type. */
static u64 check_file(u32 *last)
{
	g_autofree char *file = NULL;
	struct perf_section table[2];
	struct perf_header header;
	u64 at, end, aux_buffers = 0, trace = 0;
	const char *index;
	gsize size;

	g_assert_true(g_file_get_contents(path, &file, &size, NULL));
	memcpy(&header, file, sizeof(header));
	g_assert_cmphex(header.features[0], ==, BIT(FEATURE_HOSTNAME) | BIT(FEATURE_AUXTRACE));
	end = header.data.offset + header.data.size;
	memcpy(table, file + end, sizeof(table));
	g_assert_cmpstr(file + table[0].offset, ==, "somewhere");
	g_assert_cmpuint(table[1].offset + table[1].size, ==, size);
	index = file + table[1].offset;

	for (at = header.data.offset; at < end;) {
		struct perf_event_header record;

		memcpy(&record, file + at, sizeof(record));
		*last = record.type;
		if (record.type == RECORD_AUXTRACE) {
			g_assert_cmpuint(load64(index + 8 + 16 * aux_buffers++), ==, at);
			trace += load64(file + at + sizeof(record));
			at += load64(file + at + sizeof(record));
		}
		at += record.size;
	}
	g_assert_cmpuint(at, ==, end);
	g_assert_cmpuint(load64(index), ==, aux_buffers);
	return trace;
}

static void test_full_disk(void)
{
	unsigned int whole = 0, cut = 0;

	for (rlim_t limit = 500; limit < AUX_BUFFERS * AUX_SIZE + 2000; limit += 37) {
		struct trbe_error err;
		int ret = record(limit, &err);
		u32 last = 0;
		u64 trace = check_file(&last);

		if (ret) {
			g_assert_cmpint(ret, ==, -EFBIG);
			g_assert_nonnull(strstr(err.message, path));
			g_assert_cmpuint(last, ==, PERF_RECORD_LOST);
			g_assert_cmpuint(trace + 8192, >, limit);
			cut++;
		} else {
			g_assert_cmpuint(trace, ==, AUX_BUFFERS * AUX_SIZE);
			whole++;
		}
	}
	g_assert_true(whole && cut);
}

static void expect_text(const char *file, const char *expected)
{
	g_autofree char *text = NULL;

	g_assert_true(g_file_get_contents(file, &text, NULL, NULL));
	g_assert_cmpstr(text, ==, expected);
}

static void test_earlier_file(void)
{
	g_assert_true(g_file_set_contents(path, "precious", -1, NULL));
	g_assert_cmpint(record(100, NULL), ==, 1);
	expect_text(path, "precious");
	g_assert_cmpint(record(1 << 20, NULL), ==, 0);
	expect_text(old_path, "precious");
}

static void test_folder(void)
{
	struct trbe_error err;

	g_unlink(path);
	g_mkdir(path, 0700);
	g_assert_cmpint(record(1 << 20, &err), ==, 1);
	g_assert_cmpint(err.code, ==, -EISDIR);
	g_assert_cmpint(g_rmdir(path), ==, 0);
}

int main(int argc, char **argv)
{
	g_autofree char *dir = g_dir_make_tmp("trbe-output-XXXXXX", NULL);
	int ret;

	signal(SIGXFSZ, SIG_IGN);
	path = g_build_filename(dir, "perf.data", NULL);
	old_path = g_strconcat(path, ".old", NULL);
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/output/full-disk", test_full_disk);
	g_test_add_func("/output/earlier-file", test_earlier_file);
	g_test_add_func("/output/folder", test_folder);
	ret = g_test_run();
	g_unlink(path);
	g_unlink(old_path);
	g_rmdir(dir);
	return ret;
}
