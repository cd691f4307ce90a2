// SPDX-License-Identifier: GPL-2.0
/* Where a program's file is found, and when it is refused. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "selftests/lib/images.h"

#define RAN "1000-1004 1004-1008 call:1008"

/* Build ID 0xab, as a path. */
#define ID_REST "ababababababababababababababababababab"
#define ID_PATH ".build-id/ab/" ID_REST

static const char *program(struct story *story, const char *name, u8 build_id)
{
	story->build_id = build_id;
	return PROGRAM(story, name, "main=0", BNE(1), SVC);
}

static void run(struct story *story)
{
	story_trace(story, 0, "start:1000 N svc:1008");
}

static void map_inode(struct story *story, const char *name, u64 inode)
{
	struct mmap2_body body = { .map = { 10, 10, 0x1000, 0x1000, CODE_OFFSET },
				   .inode = inode,
				   .prot = PROT_EXEC };

	story_record(story, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &body, sizeof(body), name);
}

static u64 inode_of(const char *path)
{
	struct stat status;

	g_assert_cmpint(stat(path, &status), ==, 0);
	return status.st_ino;
}

static void expect_found(struct story *story)
{
	struct trbe_capture *capture = story_open_folder(story, NULL);

	expect_events(capture, RAN);
	trbe_close(capture);
}

static void expect_loss_in(struct trbe_capture *capture, enum trbe_cause cause, const char *detail)
{
	struct trbe_counts *counts = trbe_counts_new(capture, NULL, NULL);
	const struct trbe_loss *loss;

	trbe_counts_update(counts);
	loss = trbe_counts_loss(counts, 0);
	g_assert_nonnull(loss);
	g_assert_cmpstr(trbe_cause_name(loss->cause), ==, trbe_cause_name(cause));
	if (!strstr(loss->detail, detail))
		g_error("'%s' lacks '%s'", loss->detail, detail);
	trbe_counts_free(counts);
	trbe_close(capture);
}

static void expect_loss(struct story *story, enum trbe_cause cause, const char *detail)
{
	expect_loss_in(story_open_folder(story, NULL), cause, detail);
}

static struct story *ran_gone_program(void)
{
	struct story *story = story_new();

	story->build_id = 0xab;
	story_mmap(story, "/gone/a", 0x1000);
	run(story);
	return story;
}

static void test_perf_cache(void)
{
	g_autoptr(story_t) story = ran_gone_program();

	expect_loss(story, TRBE_CAUSE_MISSING_IMAGE, "another machine's");
	program(story, "cache/" ID_PATH "/elf", 0xab);
	g_setenv("PERF_BUILDID_DIR", story_path(story, "cache"), TRUE);
	expect_found(story);
	g_unsetenv("PERF_BUILDID_DIR");

	story_shell(story, "mv cache ~/.debug");
	expect_found(story);
	story_shell(story, "mv ~/.debug cache");
}

static void test_cache_has_another_build(void)
{
	g_autoptr(story_t) story = ran_gone_program();

	program(story, ".debug/" ID_PATH "/elf", 0xcd);
	expect_loss_in(story_open(story, NULL), TRBE_CAUSE_MISMATCHED_IMAGE, "has build ID cdcd");
}

static void test_cache_makes_up_for_symfs(void)
{
	g_autoptr(story_t) story = ran_gone_program();

	program(story, "/gone/a", 0xcd);
	program(story, ".debug/" ID_PATH "/elf", 0xab);
	story_expect(story, RAN);
}

static void test_debuginfod(void)
{
	g_autoptr(story_t) story = ran_gone_program();
	g_autofree char *url = g_strconcat("file://", story_path(story, "server"), NULL);
	g_autofree char *maps = NULL;

	program(story, "server/buildid/ab" ID_REST "/executable", 0xab);
	g_setenv("DEBUGINFOD_CACHE_PATH", story_path(story, "client"), TRUE);
	expect_loss(story, TRBE_CAUSE_MISSING_IMAGE, "another machine's");
	g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
	g_assert_null(strstr(maps, "libdebuginfod"));

	g_setenv("DEBUGINFOD_URLS", url, TRUE);
	expect_found(story);

	program(story, "server/buildid/ab" ID_REST "/executable", 0xcd);
	story_shell(story, "rm -r client");
	expect_loss(story, TRBE_CAUSE_MISMATCHED_IMAGE, "has build ID cdcd");
	g_unsetenv("DEBUGINFOD_URLS");
}

static void test_host_file(void)
{
	g_autoptr(story_t) story = story_new();

	story_mmap(story, program(story, "a", 0), 0x1000);
	run(story);
	expect_loss(story, TRBE_CAUSE_MISSING_IMAGE, "another machine's");
	story_recorded_here(story);
	expect_found(story);
}

static void test_host_file_with_build_id(void)
{
	g_autoptr(story_t) story = story_new();

	story_mmap(story, program(story, "a", 0xab), 0x1000);
	run(story);
	expect_found(story);
	program(story, "a", 0xcd);
	expect_loss(story, TRBE_CAUSE_MISSING_IMAGE, "another machine's");
	story_recorded_here(story);
	expect_loss(story, TRBE_CAUSE_MISMATCHED_IMAGE, "has build ID cdcd");
}

static void test_host_vdso(void)
{
	g_autoptr(story_t) story = story_new();

	story_mmap(story, "[vdso]", 0x1000);
	run(story);
	expect_loss(story, TRBE_CAUSE_MISSING_IMAGE, "another machine's vDSO");
	program(story, "[vdso]", 0);
	story_expect(story, RAN);
}

static void test_rebuilt_in_place(void)
{
	g_autoptr(story_t) story = story_new();
	const char *path = program(story, "a", 0);

	story_recorded_here(story);
	map_inode(story, path, inode_of(path));
	run(story);
	expect_found(story);
	story_shell(story, "touch -d tomorrow a");
	expect_loss(story, TRBE_CAUSE_MISMATCHED_IMAGE, "has changed since the recording");
}

/* As 'cp -p' leaves it. The capture is older than the copy, and newer than the copy claims to be. */
static void test_copied_with_old_time(void)
{
	g_autoptr(story_t) story = story_new();
	const char *path = program(story, "a", 0);

	story_recorded_here(story);
	map_inode(story, path, inode_of(path));
	run(story);
	expect_found(story);
	story_shell(story, "touch -d '1 hour ago' capture/data; touch -d yesterday a");
	expect_loss_in(trbe_open(story_path(story, "capture"), NULL, NULL),
		       TRBE_CAUSE_MISMATCHED_IMAGE, "has changed since the recording");
}

static void test_other_inode(void)
{
	g_autoptr(story_t) story = story_new();
	const char *path = program(story, "a", 0);

	story_recorded_here(story);
	map_inode(story, path, inode_of(path) + 1);
	run(story);
	if (g_str_equal(story_shell(story, "stat -f -c %%T ."), "overlayfs"))
		g_test_skip("an overlay's inode numbers prove nothing");
	else
		expect_loss(story, TRBE_CAUSE_MISMATCHED_IMAGE, "is not the file that was mapped");
}

static void test_replaced_while_recording(void)
{
	g_autoptr(story_t) story = story_new();

	program(story, "a", 0);
	map_inode(story, "/a", 1);
	run(story);
	map_inode(story, "/a", 2);
	story_start_record(story);
	run(story);
	expect_loss_in(story_open(story, NULL), TRBE_CAUSE_MISSING_IMAGE, "the file was replaced");
	story_expect(story, "!missing_image call:1008 " RAN);
}

static void test_deleted(const void *build_id)
{
	g_autoptr(story_t) story = story_new();

	program(story, "a", GPOINTER_TO_INT(build_id));
	story_mmap(story, "/a (deleted)", 0x1000);
	run(story);
	if (build_id)
		story_expect(story, RAN);
	else
		expect_loss_in(story_open(story, NULL), TRBE_CAUSE_MISSING_IMAGE, "was deleted");
}

static void test_packed_root_is_no_link(void)
{
	g_autoptr(story_t) story = story_new();

	program(story, "outside/a", 0);
	story_mmap(story, "/a", 0x1000);
	run(story);
	story_shell(story, "mkdir capture; ln -s ../outside capture/symfs");
	expect_loss(story, TRBE_CAUSE_MISSING_IMAGE, "another machine's");
	story_shell(story, "rm capture/symfs; mv outside capture/symfs");
	expect_found(story);
}

static void test_flat_symfs(void)
{
	g_autoptr(story_t) story = ran_gone_program();

	program(story, "a", 0xcd);
	expect_loss_in(story_open(story, NULL), TRBE_CAUSE_MISSING_IMAGE, "/gone/a");
	program(story, "any-name", 0xab);
	story_expect(story, RAN);
}

/* The header and the padding come to one page, as zipalign makes them. */
static void add_to_zip(GByteArray *zip, const char *name, GBytes *file)
{
	u16 lengths[] = { strlen(name), 4096 - (zip->len + 30 + strlen(name)) % 4096 };
	static const u8 zeros[4096];

	g_byte_array_append(zip, (const u8 *)"PK\3\4", 4);
	g_byte_array_append(zip, zeros, 22);
	g_byte_array_append(zip, (const u8 *)lengths, sizeof(lengths));
	g_byte_array_append(zip, (const u8 *)name, lengths[0]);
	g_byte_array_append(zip, zeros, lengths[1]);
	g_byte_array_append(zip, g_bytes_get_data(file, NULL), g_bytes_get_size(file));
	g_bytes_unref(file);
}

/* perf records the archive's name, and simpleperf the member's. */
static void test_library_in_apk(const void *by_member)
{
	static const u32 other[] = { RET }, code[] = { BNE(1), SVC };
	g_autoptr(GByteArray) zip = g_byte_array_new();
	g_autoptr(story_t) story = story_new();
	struct mmap2_body body = { .map = { 10, 10, 0x1000, 0x1000, CODE_OFFSET },
				   .prot = PROT_EXEC };
	struct trbe_capture *capture;
	struct trbe_location start;

	add_to_zip(zip, "lib/other.so", elf_with_code(other, 1, "other=0", 0xcd));
	body.map.offset += by_member ? 0 : (zip->len + 64) / 4096 * 4096 + 4096;
	add_to_zip(zip, "lib/a.so", elf_with_code(code, 2, "inside=0", 0xab));
	story_file(story, "app/base.apk", zip->data, zip->len);
	story_record(story, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &body, sizeof(body),
		     by_member ? "/app/base.apk!/lib/a.so" : "/app/base.apk");
	run(story);
	story_expect(story, RAN);

	capture = story_open(story, NULL);
	g_assert_cmpint(trbe_pack(capture, story_path(story, "pack"), NULL, NULL), ==, 2);
	trbe_close(capture);
	capture = trbe_open(story_path(story, "pack"), NULL, NULL);
	start = range_start(capture, 0);
	g_assert_cmpstr(trbe_image_name(start.image), ==, "/app/base.apk!/lib/a.so");
	g_assert_cmpstr(trbe_symbol_at(&start)->name, ==, "inside");
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/find/perf-cache", test_perf_cache);
	g_test_add_func("/find/cache-has-another-build", test_cache_has_another_build);
	g_test_add_func("/find/cache-makes-up-for-symfs", test_cache_makes_up_for_symfs);
	g_test_add_func("/find/debuginfod", test_debuginfod);
	g_test_add_func("/find/host-file", test_host_file);
	g_test_add_func("/find/host-file-with-build-id", test_host_file_with_build_id);
	g_test_add_func("/find/host-vdso", test_host_vdso);
	g_test_add_func("/find/rebuilt-in-place", test_rebuilt_in_place);
	g_test_add_func("/find/copied-with-old-time", test_copied_with_old_time);
	g_test_add_func("/find/other-inode", test_other_inode);
	g_test_add_func("/find/replaced-while-recording", test_replaced_while_recording);
	g_test_add_data_func("/find/deleted", NULL, test_deleted);
	g_test_add_data_func("/find/deleted-with-build-id", GINT_TO_POINTER(0xab), test_deleted);
	g_test_add_func("/find/packed-root-is-no-link", test_packed_root_is_no_link);
	g_test_add_func("/find/flat-symfs", test_flat_symfs);
	g_test_add_data_func("/find/library-in-apk", NULL, test_library_in_apk);
	g_test_add_data_func("/find/library-named-in-apk", "", test_library_in_apk);
	return g_test_run();
}
