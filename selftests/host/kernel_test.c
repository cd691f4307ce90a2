// SPDX-License-Identifier: GPL-2.0
/* The kernel's bytes come from kcore, its names from kallsyms, its addresses and lines from vmlinux. */
#include "selftests/lib/images.h"

#define TOOL "aarch64-linux-gnu-"

#define LINKED 0xffff800080000000
#define TEXT   0xffffa00000000000 /* where KASLR put it */
#define RAN    "ffffa00000000008-ffffa00000000010 irq:ffffa00000000010"

/* The kernel has since patched the branch on line 6 away. */
static const char vmlinux_source[] = ".globl _text, _stext, second\n"
				     ".type second, %function\n"
				     "_text: _stext: nop\n"
				     "	ret\n"
				     "second:\n"
				     "	b 1f\n"
				     "	nop\n"
				     "1:	ret\n";

static const u32 patched[] = { NOP, RET, NOP, NOP, RET, NOP, NOP, NOP, NOP, NOP, NOP, RET };

static const char kallsyms[] = "ffffa00000000000 T _text\n"
			       "ffffa00000000000 T _stext\n"
			       "ffffa00000000008 T second\n"
			       "ffffa00000000008 T __alias\n"
			       "ffffa0000000000c D not_code\n"
			       "ffffa00000000028 t $x\t[two]\n"
			       "ffffa00000000028 t in_module\t[two]\n";

static void list_build_id(struct story *story, const char *name, u8 byte)
{
	struct build_id_body body = { .size = sizeof(body.id) };

	memset(body.id, byte, sizeof(body.id));
	story_record(story, RECORD_BUILD_ID, MISC_BUILD_ID_SIZE, &body, sizeof(body), name);
}

#define BUILD_ID_AB "--build-id=0xabababababababababababababababababababab"

static struct story *kernel_story(void)
{
	struct story *story = story_new();

	story_file(story, "head.s", vmlinux_source, strlen(vmlinux_source));
	story_shell(story,
		    TOOL "as -g head.s -o head.o;" TOOL "ld -e _text -Ttext=%#" PRIx64
			 " " BUILD_ID_AB " head.o -o linux",
		    LINKED);
	story_kernel_mmap(story, "[kernel.kallsyms]_text", TEXT, 0x14);
	story_kcore(story, TEXT, patched, G_N_ELEMENTS(patched), kallsyms);
	story_trace(story, 0, "el:1 start:ffffa00000000008 irq:ffffa00000000010");
	return story;
}

static void expect_place(struct trbe_capture *capture, u64 image_address, unsigned int line)
{
	struct trbe_location start = range_start(capture, 0);
	const struct trbe_source *source = trbe_source_at(&start);

	expect_events(capture, RAN);
	g_assert_cmpstr(trbe_image_name(start.image), ==, "[kernel.kallsyms]");
	g_assert_cmphex(start.image_address, ==, image_address);
	g_assert_cmpstr(trbe_symbol_at(&start)->name, ==, "second");
	g_assert_cmphex(trbe_symbol_at(&start)->start, ==, image_address);
	g_assert_cmphex(trbe_symbol_at(&start)->end, ==, image_address + 12);
	g_assert_cmpuint(source ? source->line : 0, ==, line);
	trbe_close(capture);
}

static void test_kcore_alone(void)
{
	g_autoptr(story_t) story = kernel_story();

	expect_place(story_open_folder(story, NULL), TEXT + 8, 0);
}

static void test_vmlinux(const void *build_id)
{
	g_autoptr(story_t) story = kernel_story();

	if (build_id)
		list_build_id(story, "[kernel.kallsyms]", 0xab);
	expect_place(story_open_folder(story, story_path(story, "linux")), LINKED + 8, 6);
	g_assert_cmpstr(story->warnings->str, ==, "");
}

static void test_vmlinux_by_build_id(void)
{
	g_autoptr(story_t) story = kernel_story();
	struct trbe_capture *capture;

	list_build_id(story, "[kernel.kallsyms]", 0xab);
	story_shell(story, "install -D linux capture/symfs/usr/lib/debug/.build-id/"
			   "ab/ababababababababababababababababababab.debug");
	capture = story_open_folder(story, NULL);
	g_assert_cmpint(trbe_pack(capture, story_path(story, "pack"), NULL, NULL), ==, 4);
	expect_place(capture, LINKED + 8, 6);
	expect_place(trbe_open(story_path(story, "pack"), NULL, NULL), LINKED + 8, 6);
}

static void test_other_build_id(void)
{
	g_autoptr(story_t) story = kernel_story();

	list_build_id(story, "[kernel.kallsyms]", 0xcd);
	expect_place(story_open_folder(story, story_path(story, "linux")), TEXT + 8, 0);
	g_assert_nonnull(strstr(story->warnings->str, "build ID differs"));
}

static void test_other_layout(void)
{
	g_autoptr(story_t) story = kernel_story();

	story_shell(story,
		    "sed 's/^second:/nop; &/' head.s |" TOOL "as -g -o head.o;" TOOL
		    "ld -e _text -Ttext=%#" PRIx64 " head.o -o linux",
		    LINKED);
	expect_place(story_open_folder(story, story_path(story, "linux")), TEXT + 8, 0);
	g_assert_nonnull(strstr(story->warnings->str, "symbols differ"));
}

static void test_not_vmlinux(void)
{
	g_autoptr(story_t) story = story_new();
	struct trbe_open_opts opts = { .size = sizeof(opts),
				       .vmlinux = story_file(story, "Image", "MZ", 2) };
	struct trbe_error err;

	g_assert_null(trbe_open("perf.data", &opts, &err));
	g_assert_nonnull(strstr(err.message, "Image: not an arm64 vmlinux"));
}

static void test_vmlinux_gives_no_bytes(const void *command)
{
	g_autoptr(story_t) story = kernel_story();
	struct trbe_capture *capture;

	story_shell(story, "cd capture/kcore_dir; %s", (const char *)command);
	capture = story_open_folder(story, story_path(story, "linux"));
	expect_events(capture, "!missing_image irq:ffffa00000000010");
	trbe_close(capture);
}

/* The first module's size reaches over the second, and the file's sections are in another order. */
static void test_modules(void)
{
	static const char module[] = "nop\n"
				     ".section .text.other, \"ax\"\n"
				     ".type in_module, %function\n"
				     "in_module: nop\n"
				     "ret\n";
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;
	struct trbe_location start;

	story_file(story, "two.s", module, strlen(module));
	story_shell(story, "mkdir -p capture/symfs;" TOOL "as -g two.s -o two.o;" TOOL
			   "ld -r " BUILD_ID_AB " two.o -o capture/symfs/two.ko");
	list_build_id(story, "/two.ko", 0xab);
	story_kernel_mmap(story, "/two.ko", TEXT + 0x20, 0x1000);
	story_kernel_mmap(story, "[one]", TEXT + 0x18, 0x1000);
	story_kcore(story, TEXT, patched, G_N_ELEMENTS(patched), kallsyms);
	story_trace(story, 0, "el:1 start:ffffa0000000002c E");

	capture = story_open_folder(story, NULL);
	start = range_start(capture, 0);
	g_assert_cmpstr(trbe_image_name(start.image), ==, "/two.ko");
	g_assert_cmphex(start.image_address, ==, 0xc);
	g_assert_cmpstr(trbe_symbol_at(&start)->name, ==, "in_module");
	g_assert_cmpuint(trbe_source_at(&start)->line, ==, 5);
	trbe_close(capture);
}

static struct trbe_capture *open_without_kcore(struct story *story, const char *binary)
{
	const char *binaries[] = { story_path(story, binary), NULL };
	struct trbe_open_opts opts = { .size = sizeof(opts), .binaries = binaries };
	g_autoptr(GByteArray) pipe = story_pipe(story);

	return trbe_open(story_file(story, "perf.data", pipe->data, pipe->len), &opts, NULL);
}

/* Each function has one kind of site after its first instruction, and then returns. */
#define PATCHED_FUNCTIONS                                                                          \
	"key: add x0, x0, 1; 1: nop; ret; udf 0\n"                                                 \
	".pushsection __jump_table, \"a\"; __start___jump_table: .long 1b - ., key - .; .quad 0\n" \
	"__stop___jump_table: .popsection\n"                                                       \
	"branch: add x0, x0, 1; 2: nop; ret; udf 0\n"                                              \
	"plain: add x0, x0, 1; 3: nop; ret; udf 0\n"                                               \
	".type traced, %function; traced: nop; nop; ret; udf 0\n"                                  \
	".pushsection .rodata; 4: b key; 5: dmb sy; .popsection\n"                                 \
	".pushsection .altinstructions, \"a\"; __alt_instructions:\n"                              \
	".long 2b - ., 4b - .; .short 1; .byte 4, 4; .long 3b - ., 5b - .; .short 1; .byte 4, 4\n" \
	"__alt_instructions_end: .popsection\n"

#define RUN_PATCHED_FUNCTIONS \
	"el:1 start:ffffa00000000000 E @ffffa00000000010 E @ffffa00000000020 E @ffffa00000000030 E"

#define RAN_PATCHED_FUNCTIONS                                                  \
	"ffffa00000000000-ffffa00000000004 !changed_code "                     \
	"ffffa00000000010-ffffa00000000014 !changed_code "                     \
	"ffffa00000000020-ffffa0000000002c ffffa00000000028>ffffa00000000030 " \
	"ffffa00000000030-ffffa00000000034 !changed_code"

static void test_text_from_vmlinux(void)
{
	static const char source[] = ".globl _text, _stext; _text: _stext:\n" PATCHED_FUNCTIONS;
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;

	story_file(story, "a.s", source, strlen(source));
	story_shell(story,
		    TOOL "as a.s -o a.o;" TOOL "ld -e _text -Ttext=%#" PRIx64 " " BUILD_ID_AB
			 " a.o -o linux",
		    LINKED);
	list_build_id(story, "[kernel.kallsyms]", 0xab);
	story_kernel_mmap(story, "[kernel.kallsyms]_text", TEXT, 0x40);
	story_trace(story, 0, RUN_PATCHED_FUNCTIONS);
	capture = open_without_kcore(story, "linux");
	expect_events(capture, RAN_PATCHED_FUNCTIONS);
	assert_engines_agree(capture, 1);
	trbe_close(capture);
}

/* The code for loading lies elsewhere. A call within the module is known, and one that leaves it is not. */
static void test_text_from_module(void)
{
	static const char source[] = PATCHED_FUNCTIONS
		".section .init.text, \"ax\"; .fill 9, 4, 0xd503201f\n"
		".section .text.more, \"ax\"; more: bl last; ret\n"
		".section .text.last, \"ax\"; .type last, %function; last: nop; bl printk\n";
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;
	struct trbe_location last;

	story_file(story, "a.s", source, strlen(source));
	story_shell(story, TOOL "as a.s -o a.o;" TOOL "ld -r " BUILD_ID_AB " a.o -o renamed.ko");
	list_build_id(story, "/a.ko", 0xab);
	story_kernel_mmap(story, "/a.ko", TEXT, 0x1000);
	story_trace(story, 0, RUN_PATCHED_FUNCTIONS " @ffffa00000000040 EE");
	capture = open_without_kcore(story, "renamed.ko");
	expect_events(
		capture, RAN_PATCHED_FUNCTIONS
		" ffffa00000000040-ffffa00000000044 ffffa00000000040>ffffa00000000048 ffffa00000000048-ffffa0000000004c !changed_code");
	last = range_start(capture, 5);
	g_assert_cmpstr(trbe_symbol_at(&last)->name, ==, "last");
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/kernel/kcore-alone", test_kcore_alone);
	g_test_add_data_func("/kernel/vmlinux-known-by-layout", NULL, test_vmlinux);
	g_test_add_data_func("/kernel/vmlinux-known-by-build-id", "", test_vmlinux);
	g_test_add_func("/kernel/vmlinux-found-and-packed", test_vmlinux_by_build_id);
	g_test_add_func("/kernel/other-build-id", test_other_build_id);
	g_test_add_func("/kernel/other-layout", test_other_layout);
	g_test_add_func("/kernel/not-vmlinux", test_not_vmlinux);
	g_test_add_data_func("/kernel/no-kcore", "rm kcore", test_vmlinux_gives_no_bytes);
	g_test_add_data_func("/kernel/kcore-cut-short", "truncate -s 124 kcore",
			     test_vmlinux_gives_no_bytes);
	g_test_add_func("/kernel/modules", test_modules);
	g_test_add_func("/kernel/text-from-vmlinux", test_text_from_vmlinux);
	g_test_add_func("/kernel/text-from-module", test_text_from_module);
	return g_test_run();
}
