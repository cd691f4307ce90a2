// SPDX-License-Identifier: GPL-2.0
/* Profiles, line by line. selftests/guest/profile.bats gives them to the optimisers themselves. */
#include "decode/export/pgo/counts_file.h"
#include "selftests/lib/profiles.h"
#include "selftests/lib/random_run.h"

/* The profile, with a space for each newline. */
static const char *text_of(struct story *story, const char *inputs, const char *binary,
			   enum trbe_profile_format format)
{
	struct trbe_error err = story_profile(story, inputs, binary, format, "out");

	g_assert_cmpstr(err.message, ==, "");
	return story_shell(story, "tr '\\n' ' ' <out");
}

/* It fails so, and leaves an older profile as it was. */
static void expect_failure(struct story *story, const char *inputs, const char *binary, int code,
			   const char *message)
{
	struct trbe_error err;

	story_shell(story, "echo older >out");
	err = story_profile(story, inputs, binary, TRBE_PROFILE_COUNTS, "out");
	if (err.code != code || !strstr(err.message, message))
		g_error("expected %d, '%s', but got %d, '%s'", code, message, err.code,
			err.message);
	g_assert_cmpstr(story_shell(story, "cat out; find . -name '*.part'"), ==, "older");
}

static void save_run(struct story *story, const char *name, u64 flags, const char *trace)
{
	story_two_binaries(story);
	story_trace(story, flags, trace);
	story_save(story, name);
}

static void test_text_formats(void)
{
	g_autoptr(story_t) story = story_new();

	save_run(story, "run", 0, TWO_BINARIES_TRACE);
	g_assert_cmpstr(text_of(story, "run", "a", TRBE_PROFILE_LLVM), ==,
			"8 0-4:1 4-4:1 8-c:2 10-10:1 14-14:1 18-18:1 18-1c:1 1c-1c:1 "
			"5 4->18:2 c->4:1 1c->8:2 fffffffffffff001->0:1 fffffffffffff001->14:1");
	g_assert_cmpstr(text_of(story, "run run", "a", TRBE_PROFILE_AUTOFDO_0_19), ==,
			"8 0-4:2 4-4:2 8-c:4 10-10:2 14-14:2 18-18:2 18-1c:2 1c-1c:2 "
			"0 3 4->18:4 c->4:2 1c->8:4");
	g_assert_cmpstr(text_of(story, "run", "a", TRBE_PROFILE_AUTOFDO), ==,
			"8 1000-1004:1 1004-1004:1 1008-100c:2 1010-1010:1 1014-1014:1 1018-1018:1 "
			"1018-101c:1 101c-101c:1 0 3 1004->1018:2 100c->1004:1 101c->1008:2");
	g_assert_cmpstr(text_of(story, "run", "a", TRBE_PROFILE_CLANG), ==,
			"leaf:16:2  1: 2  2: 2 "
			"main:36:1  1: 1  2: 2 leaf:2  3: 2  4: 2  5: 1  6: 1");
	g_assert_cmpstr(text_of(story, "run", "a", TRBE_PROFILE_BOLT), ==,
			"B 1004 1018 2 0 B 100c 1004 1 0 B 1010 X:0 1 0 B 1014 X:0 1 0 "
			"B 101c 1008 2 0 B X:0 1000 1 0 "
			"F 1000 1004 1 F 1004 1004 1 F 1008 100c 2 F 1010 1010 1 F 1014 1014 1 "
			"F 1018 1018 1 F 1018 101c 1 F 101c 101c 1 "
			"F 1004 1008 2 F 100c 1010 1 F 1010 1014 1 F 1018 101c 1");
	g_assert_cmpstr(text_of(story, "run", "lib", TRBE_PROFILE_BOLT), ==,
			"B 1000 X:0 1 0 B X:0 1000 1 0 F 1000 1000 1");
	g_assert_null(strstr(story->warnings->str, "gap"));
}

/* The branch at 100c is not taken before the wrap, and nothing shows that 1010 ran after it. */
static void test_nothing_crosses_a_gap(void)
{
	g_autoptr(story_t) story = story_new();

	story_two_binaries(story);
	story_trace(story, PERF_AUX_FLAG_TRUNCATED, "start:400008 N");
	story_trace(story, 0, "start:40001c E @400008");
	story_save(story, "run");
	g_assert_cmpstr(text_of(story, "run", "a", TRBE_PROFILE_BOLT), ==,
			"B 101c 1008 1 0 F 1008 100c 1 F 101c 101c 1");
	assert_has(story->warnings->str, "run: the trace had 1 gap (wrap)");

	story_profile(story, "run run", NULL, TRBE_PROFILE_COUNTS, "kept");
	text_of(story, "kept", "a", TRBE_PROFILE_BOLT);
	assert_has(story->warnings->str, "kept: the trace had 2 gaps");
}

static void test_binary_need_not_be_found(void)
{
	g_autoptr(story_t) story = story_new();
	const char *whole;

	save_run(story, "run", 0, TWO_BINARIES_TRACE);
	whole = text_of(story, "run", "a", TRBE_PROFILE_AUTOFDO_0_19);
	story_shell(story, "mv a renamed; rm lib");
	g_assert_cmpstr(text_of(story, "run", "renamed", TRBE_PROFILE_AUTOFDO_0_19), ==, whole);
	assert_has(story->warnings->str, "missing_image");
}

static void test_no_build_id(void)
{
	g_autoptr(story_t) story = story_new();

	story->lines = true;
	PROGRAM(story, "/a", "main=0", NOP, B(-1));
	PROGRAM(story, "/new/a", "main=0", B(1), B(-1));
	story_mmap(story, "/a", 0x400000);
	story_trace(story, 0, "start:400000 EEE");
	story_save(story, "run");
	story_profile(story, "run", NULL, TRBE_PROFILE_COUNTS, "kept");
	g_assert_cmpstr(text_of(story, "run kept", "a", TRBE_PROFILE_AUTOFDO_0_19), ==,
			"1 0-4:6 0 1 4->0:6");
	expect_failure(story, "run", "new/a", -ESTALE, "new/a is the wrong binary");
}

static void test_empty_profile_is_an_error(void)
{
	g_autoptr(story_t) story = story_new();

	story_two_binaries(story);
	story_save(story, "untraced");
	save_run(story, "run", 0, "start:400008 N");
	save_run(story, "lossy", PERF_AUX_FLAG_TRUNCATED, "start:400008 N");
	save_run(story, "unmapped", 0, "start:900000 E");
	story->build_id = 0xcc;
	PROGRAM(story, "/new/a", "main=0", RET);
	PROGRAM(story, "/other", "main=0", RET);

	expect_failure(story, "untraced", "a", -ENODATA, "untraced: there is no trace in it");
	expect_failure(story, "run", "new/a", -ESTALE, "wrong binary: its build ID is cccc");
	expect_failure(story, "run", "other", -ENODATA, "other never ran in");
	expect_failure(story, "run", "lib", -ENODATA, "recorded, though it was loaded");
	expect_failure(story, "lossy", "lib", -ENODATA, "or ran only in the trace's 1 gap");
	expect_failure(story, "unmapped", "a", -ENODATA, "nothing could be decoded (unmapped)");
	expect_failure(story, "run", "run", -ENOEXEC, "give the Arm program");
	expect_failure(story, "run", "absent", -ENOENT, "absent: No such file");
}

static void test_one_input_may_miss(void)
{
	g_autoptr(story_t) story = story_new();

	save_run(story, "without", 0, "start:400008 N");
	save_run(story, "with", 0, TWO_BINARIES_TRACE);
	g_assert_cmpstr(text_of(story, "without with", "lib", TRBE_PROFILE_AUTOFDO_0_19), ==,
			"1 0-0:1 0 0");
	assert_has(story->warnings->str, "lib never ran while");
}

static void test_output_spares_inputs(void)
{
	g_autoptr(story_t) story = story_new();

	save_run(story, "run", 0, TWO_BINARIES_TRACE);
	g_assert_cmpint(story_profile(story, "run", "a", TRBE_PROFILE_LLVM, "a").code, ==, -EINVAL);
	g_assert_cmpint(story_profile(story, "run", "a", TRBE_PROFILE_LLVM, "run").code, ==,
			-EINVAL);
	text_of(story, "run", "a", TRBE_PROFILE_LLVM);
}

/* Links "a" with these flags for the code that runs, and for some that does not. */
static void assemble(struct story *story, const char *flags, const char *unused_flags)
{
	story_shell(story,
		    "echo '_start: nop; nop; nop; b.ne .-8' >a.s; echo 'unused: ret' >b.s;"
		    "aarch64-linux-gnu-as %s a.s -o a.o; aarch64-linux-gnu-as %s b.s -o b.o;"
		    "aarch64-linux-gnu-ld -e 0 -Ttext=0x1000 a.o b.o -o a --build-id=0x%s",
		    flags, unused_flags, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
}

static void expect_refusal(struct story *story, enum trbe_profile_format format,
			   const char *message)
{
	struct trbe_error err = story_profile(story, "run", "a", format, "refused");

	assert_has(err.message, message);
	story_shell(story, "[ ! -e refused ]");
}

/* The optimisers write a profile without a line in it, and only some of them say so. */
static void test_debug_information(void)
{
	static const enum trbe_profile_format by_line[] = {
		TRBE_PROFILE_LLVM, TRBE_PROFILE_AUTOFDO, TRBE_PROFILE_AUTOFDO_0_19,
		TRBE_PROFILE_GCC,  TRBE_PROFILE_CLANG,
	};
	g_autoptr(story_t) story = story_new();

	save_run(story, "run", 0, "start:400008 N");
	assemble(story, "", "");
	for (size_t i = 0; i < G_N_ELEMENTS(by_line); i++)
		expect_refusal(story, by_line[i], "a has no line tables, which this format needs");
	text_of(story, "run", "a", TRBE_PROFILE_BOLT);
	g_assert_cmpint(story_profile(story, "run", "a", TRBE_PROFILE_PROPELLER, "out").code, ==,
			0);

	assemble(story, "", "--gdwarf-4");
	for (size_t i = 0; i < G_N_ELEMENTS(by_line); i++)
		expect_refusal(story, by_line[i], "no line tables for the code that ran");

	assemble(story, "--gdwarf-4", "");
	expect_refusal(story, TRBE_PROFILE_GCC, "no debug information for the functions");
	text_of(story, "run", "a", TRBE_PROFILE_AUTOFDO_0_19);
	assemble(story, "--gdwarf-5", "");
	text_of(story, "run", "a", TRBE_PROFILE_AUTOFDO);
	g_assert_cmpstr(story->warnings->str, ==, "");
	text_of(story, "run", "a", TRBE_PROFILE_AUTOFDO_0_19);
	assert_has(story->warnings->str, "has DWARF 5");
}

/* Branch stacks */

/* A capture with one sample, whose records are given newest first. */
static void save_stack(struct story *story, const char *name, u64 filter,
		       const struct perf_branch_entry *entries, size_t count)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	u64 head[] = { (u64)story->tid << 32 | (u32)story->pid, story->time + 1000, 0, count };

	story_two_binaries(story);
	g_byte_array_append(body, (const u8 *)head, sizeof(head));
	g_byte_array_append(body, (const u8 *)entries, count * sizeof(*entries));
	story_record(story, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body->data, body->len, NULL);
	story->branch_filter = filter;
	story_save(story, name);
	story->branch_filter = 0;
}

static const struct perf_branch_entry stack[] = {
	{ .from = 0x400010, .to = 0x500000 },
	{ .from = 0x40001c, .to = 0x400008 },
	{ .to = 0x40001c, .type = PERF_BR_ERET },
	{ .from = 0x40001c, .type = PERF_BR_IRQ },
	{ .from = 0x400004, .to = 0x400018 },
	{ .from = 0x40000c, .to = 0x400004, .mispred = true },
};

static void test_branch_stacks(void)
{
	g_autoptr(story_t) story = story_new();

	save_stack(story, "stack", PERF_SAMPLE_BRANCH_ANY, stack, G_N_ELEMENTS(stack));
	g_assert_cmpstr(text_of(story, "stack", "a", TRBE_PROFILE_BOLT), ==,
			"B 1004 1018 1 0 B 100c 1004 1 1 B 1010 X:0 1 0 B 101c 1008 1 0 "
			"F 1004 1004 1 F 1008 1010 1 F 1018 1018 1 F 101c 101c 1 "
			"F 1004 1008 1 F 1018 101c 1");
	g_assert_cmpstr(story->warnings->str, ==, "");

	save_run(story, "run", 0, TWO_BINARIES_TRACE);
	expect_failure(story, "run stack", "a", -EBADMSG, "their sum would mean nothing");
	save_stack(story, "calls", PERF_SAMPLE_BRANCH_ANY_CALL, stack, G_N_ELEMENTS(stack));
	expect_failure(story, "calls", "a", -EBADMSG, "keep only some kinds of branch");
}

/* Two ranges would pass the call at 1004, one runs backwards, and 100c does not lead to 1000. */
static void test_records_that_do_not_join(void)
{
	static const struct perf_branch_entry torn[] = {
		{ .from = 0x40001c, .to = 0x400008 }, { .from = 0x400004, .to = 0x400018 },
		{ .from = 0x40001c, .to = 0x400008 }, { .from = 0x40000c, .to = 0x400004 },
		{ .from = 0x40000c, .to = 0x400000 },
	};
	g_autoptr(story_t) story = story_new();

	save_stack(story, "stack", PERF_SAMPLE_BRANCH_ANY, torn, G_N_ELEMENTS(torn));
	g_assert_cmpstr(text_of(story, "stack", "a", TRBE_PROFILE_AUTOFDO_0_19), ==,
			"1 18-1c:1 0 3 4->18:1 c->4:1 1c->8:2");
	assert_has(story->warnings->str, "left out 3 ranges");
}

/* There is no kcore, and the kernel was moved. Its recorder names _stext, 64 KiB into the file. */
static void test_kernel_stacks(void)
{
	static const struct perf_branch_entry loop[] = {
		{ .from = 0xffffa00000010008, .to = 0xffffa00000010004 },
		{ .from = 0xffffa00000010008, .to = 0xffffa00000010004 },
	};
	struct build_id_body listed = { .size = 4, .id = { 1, 2, 3, 4 } };
	g_autoptr(story_t) story = story_new();

	story_shell(
		story,
		"echo '_text: .skip 0x10000; _stext: nop; nop; b.ne .-4' >a.s;"
		"aarch64-linux-gnu-as -g a.s -o a.o; aarch64-linux-gnu-ld -n -e 0 a.o -o vmlinux "
		"-Ttext=0xffff800080000000 --section-start=.note.gnu.build-id=0xffff800080020000 --build-id=0x01020304");
	story_kernel_mmap(story, "[kernel.kallsyms]_stext", 0xffffa00000010000, 12);
	story_record(story, RECORD_BUILD_ID, MISC_BUILD_ID_SIZE, &listed, sizeof(listed),
		     "[kernel.kallsyms]");
	save_stack(story, "stack", PERF_SAMPLE_BRANCH_ANY, loop, G_N_ELEMENTS(loop));
	g_assert_cmpstr(text_of(story, "stack", "vmlinux", TRBE_PROFILE_LLVM), ==,
			"1 10004-10008:1 1 10008->10004:2");
	g_assert_cmpstr(text_of(story, "stack", "vmlinux", TRBE_PROFILE_AUTOFDO), ==,
			"1 10004-10008:1 0 1 10008->10004:2");
}

static void test_large_perf_data_is_scaled(void)
{
	g_autoptr(story_t) story = story_new();
	g_autofree char *atoms = g_strnfill(3 << 18, 'E');
	g_autofree char *trace = g_strconcat("start:400000 ", atoms + 3, "NE @400000", NULL);

	story->lines = true;
	PROGRAM(story, "/a", "main=0", NOP, BNE(-1), RET);
	story_mmap(story, "/a", 0x400000);
	story_trace(story, 0, trace);
	story_save(story, "run");
	g_assert_cmpint(story_profile(story, "run", "a", TRBE_PROFILE_PERF, "stacks").code, ==, 0);
	assert_has(text_of(story, "stacks", "a", TRBE_PROFILE_AUTOFDO_0_19),
		   "2 4->0:262143 8->0:1");
}

/* Random programs */

static u64 sum_of(struct story *story, const char *term)
{
	return g_ascii_strtoull(story_shell(story, "echo $((0 $(sed -En '%s' out)))", term), NULL,
				10);
}

static void test_random_runs(void)
{
	for (u32 seed = 1; seed <= 8; seed++) {
		g_autoptr(story_t) story = story_new();
		struct random_run run = { .seed = seed, .trace_size = 20000 };
		g_autoptr(GByteArray) trace = NULL;
		const char *branches;

		story->lines = true;
		trace = random_run(story, &run);
		story_bytes(story, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, trace);
		story_save(story, "run");
		text_of(story, "run", "random", TRBE_PROFILE_AUTOFDO_0_19);
		g_assert_cmpuint(sum_of(story, "s|(.*)-([^>]*):(.*)|+((0x\\2-0x\\1)/4+1)*\\3|p"),
				 ==, run.instructions);
		g_assert_cmpuint(sum_of(story, "s/.*->.*:/+/p"), ==, run.taken_branches);

		branches = story_shell(story, "grep -e '->' out");
		story_profile(story, "run", "random", TRBE_PROFILE_PERF, "stacks");
		text_of(story, "stacks", "random", TRBE_PROFILE_AUTOFDO_0_19);
		g_assert_cmpstr(story_shell(story, "grep -e '->' out"), ==, branches);
		g_assert_null(strstr(story->warnings->str, "left out"));
	}
}

/* The counts file */

#define ID_AA "\x14\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xaa"

/* Documentation/formats.md, spelt out for a loop at 1008 whose branch goes back to 1004. */
#define HEAD	     "TRBECNTS\x01\x01\x00\x01" ID_AA "\x02/a"
#define RANGE(count) "\x01\x88\x20\x08" count
#define BRANCH	     "\x01\x8c\x20\x0f\x01\x02\x00"

static void save_sealed(struct story *story, const char *name, const char *bytes, size_t size)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree u8 *file = g_malloc(size + 32);
	size_t digest_size = 32;

	g_checksum_update(sum, memcpy(file, bytes, size), (gssize)size);
	g_checksum_get_digest(sum, file + size, &digest_size);
	story_file(story, name, file, size + digest_size);
}

#define SEALED(story, name, bytes) save_sealed(story, name, bytes, sizeof(bytes) - 1)

static void test_counts_layout(void)
{
	g_autoptr(story_t) story = story_new();

	save_run(story, "run", 0, "start:400008 E");
	story_profile(story, "run", NULL, TRBE_PROFILE_COUNTS, "ours");
	SEALED(story, "spelt", HEAD RANGE("\x01") BRANCH);
	story_shell(story, "cmp ours spelt");
	g_assert_cmpstr(text_of(story, "spelt", "a", TRBE_PROFILE_AUTOFDO_0_19), ==,
			"1 8-c:1 0 1 c->4:1");
}

static void test_merge_in_any_order(void)
{
	static const char *const steps[][2] = {
		{ "x y z", "all" },   { "z y x", "backwards" }, { "x y", "xy" },
		{ "xy z", "left" },   { "y z", "yz" },		{ "x", "x." },
		{ "yz x.", "right" }, { "all", "again" },
	};
	g_autoptr(story_t) story = story_new();

	save_run(story, "x", 0, TWO_BINARIES_TRACE);
	save_run(story, "y", PERF_AUX_FLAG_TRUNCATED, "start:400008 EE");
	story_shell(story, "cp a A");
	story_mmap(story, "/A", 0x700000);
	story_trace(story, 0, "start:700008 N");
	story_save(story, "z");
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		story_profile(story, steps[i][0], NULL, TRBE_PROFILE_COUNTS, steps[i][1]);
	story_shell(story, "for f in backwards left right again; do cmp all $f; done");
	g_assert_cmpstr(text_of(story, "left", "a", TRBE_PROFILE_BOLT), ==,
			text_of(story, "x y z", "a", TRBE_PROFILE_BOLT));
	assert_has(text_of(story, "right", "a", TRBE_PROFILE_LLVM), " 8-c:4 ");
}

static void test_damaged_counts(void)
{
	g_autoptr(story_t) story = story_new();
	g_autofree u8 *bytes = NULL;
	size_t size;

	save_run(story, "run", 0, TWO_BINARIES_TRACE);
	story_profile(story, "run", NULL, TRBE_PROFILE_COUNTS, "kept");
	bytes = g_bytes_unref_to_data(story_read(story, "kept"), &size);
	for (size_t at = 0; at < size; at++) {
		story_file(story, "cut", bytes, at);
		bytes[at] ^= 1 << at % 8;
		story_file(story, "flipped", bytes, size);
		bytes[at] ^= 1 << at % 8;
		for (int i = 0; i < 2; i++) {
			struct trbe_error err = story_profile(story, i ? "cut" : "flipped", "a",
							      TRBE_PROFILE_LLVM, "out");

			g_assert_cmpint(err.code, <, 0);
			assert_has(err.message, at < strlen(COUNTS_MAGIC) ? story->folder :
									    "damaged or cut short");
		}
	}
	story_shell(story, "[ ! -e out ]");
}

/* These have a good checksum. */
static void test_impossible_counts(void)
{
	g_autoptr(story_t) story = story_new();

	story_two_binaries(story);
	SEALED(story, "newer", "TRBECNTS\x03 anything");
	expect_failure(story, "newer", NULL, -EBADMSG, "has version 3");
	SEALED(story, "zero", HEAD RANGE("\x00") BRANCH);
	expect_failure(story, "zero", NULL, -EBADMSG, "damaged");
	SEALED(story, "longer", HEAD RANGE("\x01") BRANCH "\x00");
	expect_failure(story, "longer", NULL, -EBADMSG, "damaged");
	SEALED(story, "endless", HEAD "\xff\xff\xff\xff\xff\xff\xff\xff\x7f");
	expect_failure(story, "endless", NULL, -EBADMSG, "damaged");

	SEALED(story, "huge", HEAD RANGE("\x80\x80\x80\x80\x80\x80\x80\x80\x40") BRANCH);
	assert_has(text_of(story, "huge", "a", TRBE_PROFILE_LLVM), "8-c:4611686018427387904");
	expect_failure(story, "huge huge", NULL, -EOVERFLOW, "overflow");

	SEALED(story, "elsewhere", HEAD "\x01\x88\x40\x08\x01" BRANCH);
	g_assert_cmpint(story_profile(story, "elsewhere", "a", TRBE_PROFILE_LLVM, "out").code, ==,
			-ESTALE);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/profile/text-formats", test_text_formats);
	g_test_add_func("/profile/nothing-crosses-a-gap", test_nothing_crosses_a_gap);
	g_test_add_func("/profile/binary-need-not-be-found", test_binary_need_not_be_found);
	g_test_add_func("/profile/no-build-id", test_no_build_id);
	g_test_add_func("/profile/empty-profile-is-an-error", test_empty_profile_is_an_error);
	g_test_add_func("/profile/one-input-may-miss", test_one_input_may_miss);
	g_test_add_func("/profile/output-spares-inputs", test_output_spares_inputs);
	g_test_add_func("/profile/debug-information", test_debug_information);
	g_test_add_func("/profile/branch-stacks", test_branch_stacks);
	g_test_add_func("/profile/records-that-do-not-join", test_records_that_do_not_join);
	g_test_add_func("/profile/kernel-stacks", test_kernel_stacks);
	g_test_add_func("/profile/large-perf-data-is-scaled", test_large_perf_data_is_scaled);
	g_test_add_func("/profile/random-runs", test_random_runs);
	g_test_add_func("/profile/counts-layout", test_counts_layout);
	g_test_add_func("/profile/merge-in-any-order", test_merge_in_any_order);
	g_test_add_func("/profile/damaged-counts", test_damaged_counts);
	g_test_add_func("/profile/impossible-counts", test_impossible_counts);
	return g_test_run();
}
