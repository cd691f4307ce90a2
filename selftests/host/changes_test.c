// SPDX-License-Identifier: GPL-2.0
/* Code that changes under one mapping is decoded as what ran, or not at all. */
#include <sys/mman.h>

#include "decode/base/elf_file.h"
#include "decode/input/perf/code_format.h"
#include "selftests/lib/images.h"

#define RX  (PROT_READ | PROT_EXEC)
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)
#define BRK 0xd42000a0U

#define DEBUG_EXCEPTION 6

/* The site's two targets leave the same trace. Only the site's own word tells them apart. */
static const u32 old[] = { NOP, B(1), RET, RET }, new[] = { NOP, B(2), RET, RET };

#define RUN "start:1000 EE @1000"
#define OLD "1000-1008 1004>1008 1008-100c 1008>1000"
#define NEW "1000-1008 1004>100c 100c-1010 100c>1000"

/* All of the page is in doubt, or just the site. */
#define NO_PAGE "!changed_code"
#define NO_SITE "1000-1004 !changed_code"

#define KERNEL "ffffa0000000"
#define TEXT   0xffffa00000001000

static void map(struct story *story, const char *name, u64 size, int prot, int flags)
{
	struct mmap2_body body = {
		.map = { story->pid, story->tid, 0x1000, size, CODE_OFFSET },
		.inode = name[1] == '/' ? 0 : 7,
		.prot = prot,
		.flags = flags,
	};

	story_record(story, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &body, sizeof(body), name);
}

static void protect(struct story *story, const char *name, int prot)
{
	map(story, name, 0x1000, prot, MAP_PRIVATE);
}

static void add_code_record(struct story *story, struct code_body body, const void *bytes,
			    size_t size)
{
	g_autoptr(GByteArray) all = g_byte_array_new();

	memcpy(body.magic, CODE_MAGIC, sizeof(body.magic));
	body.pid = story->pid;
	g_byte_array_append(all, (const u8 *)&body, sizeof(body));
	if (size)
		g_byte_array_append(all, bytes, size);
	story_record(story, RECORD_OWN, 0, all->data, all->len, NULL);
}

/* The look takes @duration. The story's time moves on by 100 whatever that is. */
static void long_look(struct story *story, u16 kind, u16 flags, const u32 *code, u64 duration)
{
	struct code_body body = {
		.kind = kind,
		.flags = flags,
		.time = story->time,
		.begin = story->time,
		.end = story->time + duration,
		.address = 0x1000,
		.size = sizeof(old),
	};

	add_code_record(story, body, code, code ? sizeof(old) : 0);
	story->time += 100;
}

static void look(struct story *story, u16 flags, const u32 *code)
{
	long_look(story, code ? CODE_BYTES : CODE_CLEAN, flags, code, 10);
}

static void run_words(struct story *story, const char *words)
{
	story_start_record(story);
	story_trace(story, 0, words);
}

static void run(struct story *story)
{
	run_words(story, RUN);
}

static struct story *program_story(void)
{
	struct story *story = story_new();

	story_program(story, "/a", "site=0 first=2 second=3", old, G_N_ELEMENTS(old));
	protect(story, "/a", RX);
	return story;
}

/* The program has run, and has made its page writable and then not. */
static struct story *patched_story(void)
{
	struct story *story = program_story();

	run(story);
	protect(story, "/a", RWX);
	protect(story, "/a", RX);
	return story;
}

static void test_unseen_patch(void)
{
	g_autoptr(story_t) story = patched_story();

	run(story);
	story_expect(story, OLD " " NO_PAGE);
}

static void test_seen_patch(const void *late)
{
	g_autoptr(story_t) story = patched_story();

	if (!late)
		look(story, CODE_SEALED | CODE_PROMPT, new);
	run(story);
	if (late)
		look(story, CODE_SEALED, new);
	g_assert_true(story_expect(story, OLD " " NEW));
}

static void test_patch_within_record(void)
{
	g_autoptr(story_t) story = program_story();

	story_start_record(story);
	protect(story, "/a", RWX);
	protect(story, "/a", RX);
	look(story, CODE_SEALED | CODE_PROMPT, new);
	story_trace(story, 0, "start:1000 time:1150 EE @1000 svc:1004 on:1000 time:1450 EE @1000");
	story_expect(story, OLD " 1000-1004 call:1004 " NEW);
}

/* The memory may have been written again between the read and the check of its protection. */
static void test_look_across_mapping(void)
{
	g_autoptr(story_t) story = patched_story();

	run(story);
	long_look(story, CODE_BYTES, CODE_SEALED, new, 150);
	protect(story, "/a", RX);
	story_expect(story, OLD " " NO_PAGE);
}

static void test_look_sees_next_patch(void)
{
	g_autoptr(story_t) story = program_story();

	run(story);
	long_look(story, CODE_BYTES, CODE_SEALED, new, 150);
	protect(story, "/a", RX);
	story_expect(story, OLD);
}

static void look_again(struct story *story, u16 flags, u64 first_seen)
{
	struct code_body body = {
		.kind = CODE_SAME,
		.flags = flags | CODE_PROMPT,
		.time = story->time,
		.begin = story->time,
		.end = story->time,
		.address = 0x1000,
		.size = sizeof(old),
		.value = first_seen,
	};

	add_code_record(story, body, NULL, 0);
	story->time += 100;
}

/* A slow look begins in between, and reads the page only much later. */
static void test_same_as_before(void)
{
	g_autoptr(story_t) story = patched_story();
	u64 first_seen = story->time;

	look(story, CODE_SEALED | CODE_PROMPT, new);
	protect(story, "/a", RWX);
	long_look(story, CODE_BYTES, 0, old, 5000);
	protect(story, "/a", RX);
	look_again(story, CODE_SEALED, first_seen);
	run(story);
	protect(story, "/a", RX);
	look_again(story, CODE_UNKNOWN, 0);
	run(story);
	story_expect(story, OLD " " NEW " " NO_PAGE);
}

/* perf makes no record of memory that stops being executable, only of its return. */
static void test_part_mapped_again(const void *whole)
{
	g_autoptr(story_t) story = program_story();

	map(story, "/a", whole ? 0x1000 : 8, RX, MAP_PRIVATE);
	run(story);
	story_expect(story, whole ? OLD : NO_PAGE);
}

/* A loader's first mapping of a library covers its data too, unless the code has pages to itself. */
static void test_library_protected_again(const void *reloaded)
{
	g_autoptr(story_t) story = story_new();

	story_program(story, "/a", "site=0", old, G_N_ELEMENTS(old));
	map(story, "/a", 0x3000, RX, MAP_PRIVATE);
	run(story);
	map(story, "/a", reloaded ? 0x3000 : 0x1000, RX, MAP_PRIVATE);
	run(story);
	story_expect(story, reloaded ? OLD " " OLD : OLD " " NO_PAGE);
}

/* The loader maps all of a file as its first segment is, and then each of the others. */
static void test_later_segment(void)
{
	g_autoptr(story_t) story = story_new();
	struct mmap2_body whole = { .map = { story->pid, story->tid, 0, 0x3000, 0 }, .inode = 7 };

	story_program(story, "/a", "site=0", old, G_N_ELEMENTS(old));
	story_record(story, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &whole, sizeof(whole), "/a");
	protect(story, "/a", RX);
	run(story);
	protect(story, "/a", RX);
	run(story);
	story_expect(story, OLD " " NO_PAGE);
}

static void test_library_described_again(void)
{
	g_autoptr(story_t) story = story_new();
	struct mmap2_body found = { .map = { story->pid, story->pid, 0x1000, 0x1000, CODE_OFFSET },
				    .inode = 7 };

	story_program(story, "/a", "site=0", old, G_N_ELEMENTS(old));
	map(story, "/a", 0x3000, RX, MAP_PRIVATE);
	story->pid = story->tid = TRBE_NO_ID;
	story_record(story, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &found, sizeof(found), "/a");
	story->pid = story->tid = (int)found.map.pid;
	run(story);
	story_expect(story, OLD);
}

static void test_program_protected_again(void)
{
	g_autoptr(story_t) story = program_story();

	story_exec(story, "a");
	protect(story, "/a", RX);
	run(story);
	protect(story, "/a", RX);
	run(story);
	story_expect(story, OLD " " NO_PAGE);
}

/* The second mapping is a new one, so its clean page says nothing of the first's. */
static void test_writable_and_mapped_anew(void)
{
	g_autoptr(story_t) story = story_new();

	story_program(story, "/a", "site=0", old, G_N_ELEMENTS(old));
	protect(story, "/a", RWX);
	run(story);
	protect(story, "/a", RWX);
	look(story, 0, NULL);
	story_expect(story, NO_PAGE);
}

static void test_whole_mapped_again_and_seen(void)
{
	g_autoptr(story_t) story = program_story();

	protect(story, "/a", RX);
	run(story);
	look(story, CODE_SEALED | CODE_PROMPT, new);
	story_expect(story, NEW);
}

/* A patch may have come and gone, unless the page has never been written at all. */
static void test_writable(void)
{
	static const struct {
		int flags;
		const u32 *seen;
		const char *events;
	} cases[] = {
		{ MAP_PRIVATE, NULL, OLD },
		{ MAP_PRIVATE, old, NO_PAGE },
		{ MAP_SHARED, NULL, NO_PAGE },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(story_t) story = program_story();

		map(story, "/a", 0x1000, RWX, cases[i].flags);
		run(story);
		look(story, 0, cases[i].seen);
		story_expect(story, cases[i].events);
	}
}

static void test_debugger_writes(void)
{
	g_autoptr(story_t) story = program_story();

	run(story);
	look(story, CODE_SEALED, NULL);
	run(story);
	look(story, CODE_SEALED, new);
	run(story);
	story_expect(story, OLD " " NO_SITE " " NEW);
}

static void test_mapping_restated(void)
{
	g_autoptr(story_t) story = program_story();

	look(story, CODE_SEALED, new);
	protect(story, "/a", RX);
	run(story);
	story_expect(story, NO_SITE);
}

static void test_child_inherits_patch(void)
{
	g_autoptr(story_t) story = patched_story();

	look(story, CODE_SEALED | CODE_PROMPT, new);
	story_fork(story, 20, 20);
	protect(story, "/a", RWX);
	protect(story, "/a", RX);
	look(story, CODE_SEALED | CODE_PROMPT, old);
	story->pid = story->tid = 20;
	run_words(story, "tid:20 " RUN);
	story_expect(story, OLD " [20] " NEW);
}

static void test_exec_drops_patch(void)
{
	g_autoptr(story_t) story = patched_story();

	look(story, CODE_SEALED | CODE_PROMPT, new);
	story_exec(story, "a");
	protect(story, "/a", RX);
	run(story);
	story_expect(story, OLD " " OLD);
}

static void mark(struct story *story, enum mark_kind kind)
{
	struct mark_body body = { MARK_MAGIC, kind, .time = story->time, .cpu = -1, .pid = -1 };

	story_record(story, RECORD_OWN, 0, &body, sizeof(body), NULL);
	story->time += 100;
}

/* A mapping that is recorded meanwhile may have been replaced by one that is not. */
static void test_records_missed(void)
{
	g_autoptr(story_t) story = program_story();

	run(story);
	mark(story, MARK_BLIND);
	protect(story, "/a", RX);
	run(story);
	mark(story, MARK_SIGHTED);
	protect(story, "/a", RX);
	run(story);
	story_expect(story, OLD " !untraced " OLD);
}

static void test_record_spans_blindness(void)
{
	g_autoptr(story_t) story = program_story();

	story_start_record(story);
	mark(story, MARK_BLIND);
	mark(story, MARK_SIGHTED);
	protect(story, "/a", RX);
	story_trace(story, 0, RUN);
	story_expect(story, "!untraced");
}

static void trap_and_go_on(struct story *story, const char *then)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct encoder encoder = { .bytes = bytes };

	encode(&encoder, "start:1000");
	encode_exception(&encoder, DEBUG_EXCEPTION, 0x1004, false);
	encode(&encoder, then);
	story_start_record(story);
	story_bytes(story, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, bytes);
}

#define TRAPPED "1000-1004 instruction_debug:1004"

static void test_uprobe(const void *seen)
{
	g_autoptr(story_t) story = program_story();

	if (seen)
		look(story, CODE_SEALED | CODE_PROMPT, (const u32[]){ NOP, BRK, RET, RET });
	trap_and_go_on(story, "on:1008 E @1000");
	story_expect(story, TRAPPED " !changed_code 1008-100c 1008>1000");
}

static void test_uprobe_ends_record(void)
{
	g_autoptr(story_t) story = program_story();

	trap_and_go_on(story, "");
	story_expect(story, TRAPPED " !changed_code");
}

static void test_hardware_breakpoint(void)
{
	g_autoptr(story_t) story = program_story();

	trap_and_go_on(story, "on:1004 E");
	story_expect(story, TRAPPED " 1004-1008 1004>1008");
}

static const char *image_of_range(struct story *story, int index)
{
	struct trbe_capture *capture = story_open(story, NULL);
	const char *name = g_intern_string(trbe_image_name(range_start(capture, index).image));

	trbe_close(capture);
	return name;
}

/* A copy of the file's code keeps the file's names. */
static void test_anonymous(const void *code)
{
	g_autoptr(story_t) story = program_story();

	protect(story, "//anon", RX);
	look(story, CODE_SEALED | CODE_PROMPT, code);
	run(story);
	story_expect(story, code == old ? OLD : NEW);
	g_assert_cmpstr(image_of_range(story, 0), ==, code == old ? "/a" : "//anon");
}

static void test_anonymous_and_writable(void)
{
	g_autoptr(story_t) story = story_new();

	protect(story, "//anon", RWX);
	look(story, 0, old);
	run(story);
	look(story, 0, old);
	story_expect(story, "!missing_image");
}

/* The JIT logs the old code at 1250, and if @reload is not 0 the new code at that time. */
static struct story *jit_story(int prot, u64 reload)
{
	struct story *story = story_new();
	g_autoptr(GByteArray) dump = jitdump_new(true);

	jitdump_load(dump, 1250, 1, "f", 0x1000, old, G_N_ELEMENTS(old));
	if (reload)
		jitdump_load(dump, reload, 2, "g", 0x1000, new, G_N_ELEMENTS(new));
	story_file(story, "jit-10.dump", dump->data, dump->len);
	story_mmap(story, "/jit-10.dump", 0x80000000);
	protect(story, "//anon", prot);
	story->time = 1300;
	run(story);
	return story;
}

static void test_jit_protects_site(void)
{
	g_autoptr(story_t) story = jit_story(RX, 0);

	protect(story, "//anon", RX);
	look(story, CODE_SEALED | CODE_PROMPT, new);
	run(story);
	story_expect(story, OLD " " NEW);
	g_assert_cmpstr(image_of_range(story, 2), ==, "/jit-10.dump");
}

/* The second run might have had either, and so might the first but for the jitdump's record. */
static void test_jit_site_seen_late(void)
{
	g_autoptr(story_t) story = jit_story(RX, 0);

	protect(story, "//anon", RX);
	run(story);
	protect(story, "//anon", RX);
	look(story, CODE_SEALED, new);
	story_expect(story, OLD " " NO_SITE);
}

static void test_jit_writes_site(void)
{
	g_autoptr(story_t) story = jit_story(RWX, 0);

	look(story, 0, old);
	run(story);
	look(story, 0, new);
	run(story);
	story_expect(story, OLD " " NO_SITE " " NEW);
}

/* Neither wiping a function nor writing the next in its place casts doubt on the calls before. */
static void test_jit_reuses_memory(const void *logged)
{
	g_autoptr(story_t) story = jit_story(RWX, logged ? 5000 : 0);

	look(story, 0, logged ? new : (const u32[]){ 0, 0, BRK, BRK });
	story_expect(story, OLD);
}

static struct story *kernel_story(const u32 *copied)
{
	struct story *story = story_new();

	story_kernel_mmap(story, "[kernel.kallsyms]_text", TEXT, sizeof(old));
	story_kcore(story, TEXT, copied, G_N_ELEMENTS(old), KERNEL "1000 T _text\n");
	return story;
}

static void run_kernel(struct story *story)
{
	run_words(story, "el:1 start:" KERNEL "1000 EE @" KERNEL "1000");
}

/* With no @word, pokes were missed. */
static void poke(struct story *story, const u32 *word, u64 duration)
{
	struct code_body body = {
		.kind = CODE_POKE,
		.flags = word ? 0 : CODE_UNKNOWN,
		.begin = story->time,
		.end = story->time + duration,
		.address = word ? TEXT + 4 : TEXT,
		.size = word ? sizeof(*word) : sizeof(old),
	};

	add_code_record(story, body, word, word ? sizeof(*word) : 0);
	story->time += 100;
}

static struct trbe_capture *expect_kernel(struct story *story, const char *events)
{
	struct trbe_capture *capture = story_open_folder(story, NULL);
	g_autofree char *found = describe_events(capture);
	g_autoptr(GString) text = g_string_new(found);

	g_string_replace(text, KERNEL, "", 0);
	g_assert_cmpstr(text->str, ==, events);
	assert_engines_agree(capture, 2);
	return capture;
}

static void test_static_key(void)
{
	g_autoptr(story_t) story = kernel_story(old);

	run_kernel(story);
	poke(story, &new[1], 10);
	run_kernel(story);
	poke(story, &old[1], 150);
	run_kernel(story);
	run_kernel(story);
	trbe_close(expect_kernel(story, OLD " " NEW " " NO_SITE " " OLD));
}

static void test_missed_pokes(void)
{
	g_autoptr(story_t) story = kernel_story(old);

	poke(story, NULL, 150);
	run_kernel(story);
	run_kernel(story);
	trbe_close(expect_kernel(story, NO_PAGE " " OLD));
}

/* It is announced now, and its text is copied @delay later. */
static void load_module(struct story *story, u64 number, const u32 *code, u64 delay)
{
	static const char symbol[] = KERNEL "1000 t late\t[m]\n";
	struct code_body body = {
		.kind = CODE_KERNEL_MAP,
		.time = story->time,
		.begin = story->time + delay,
		.end = story->time + delay,
		.address = TEXT,
		.size = sizeof(old),
		.value = number,
	};

	add_code_record(story, body, "[m]", sizeof("[m]"));
	body.kind = CODE_KERNEL_BYTES;
	if (code)
		add_code_record(story, body, code, sizeof(old));
	body.kind = CODE_KERNEL_SYMBOLS;
	body.size = strlen(symbol);
	add_code_record(story, body, symbol, body.size);
	story->time += 100;
}

static void test_late_modules(void)
{
	g_autoptr(story_t) story = story_new();
	struct trbe_capture *capture;
	struct trbe_location start;

	load_module(story, 1, new, 0);
	poke(story, &old[1], 10);
	run_kernel(story);
	load_module(story, 2, new, 0);
	run_kernel(story);
	load_module(story, 3, NULL, 0);
	run_kernel(story);
	capture = expect_kernel(story, OLD " " NEW " " NO_PAGE);
	start = range_start(capture, 0);
	g_assert_cmpstr(trbe_image_name(start.image), ==, "[m]");
	g_assert_cmpstr(trbe_symbol_at(&start)->name, ==, "late");
	trbe_close(capture);
}

static void test_poke_before_copy(void)
{
	g_autoptr(story_t) story = story_new();

	load_module(story, 1, new, 1000);
	run_kernel(story);
	poke(story, &new[1], 10);
	run_kernel(story);
	trbe_close(expect_kernel(story, NO_SITE " " NEW));
}

static GBytes *file_with(const u32 *code)
{
	return elf_with_code(code, G_N_ELEMENTS(old), "site=0", 0);
}

/* With no @code, the file changed before the recorder could read it. */
static void map_identified(struct story *story, const char *name, const u32 *code)
{
	g_autoptr(GBytes) bytes = file_with(code ?: old);
	struct found_file file = found_file_in_memory(bytes);
	struct code_body body = {
		.kind = CODE_CHECKSUM,
		.flags = code ? 0 : CODE_UNKNOWN,
		.begin = story->time + 105,
		.address = 0x1000,
		.size = 7,
		.value = code_checksum(file.elf),
	};

	found_file_clear(&file);
	story_exec(story, "a");
	protect(story, name, RX);
	add_code_record(story, body, NULL, 0);
}

static void test_overwritten_in_place(void)
{
	g_autoptr(story_t) story = story_new();

	story_program(story, "/a", "site=0", new, G_N_ELEMENTS(new));
	map_identified(story, "/a", old);
	run(story);
	map_identified(story, "/a", new);
	run(story);
	map_identified(story, "/a", NULL);
	run(story);
	story_expect(story, "!mismatched_image " NEW " !mismatched_image");
}

static void test_kept_file(void)
{
	g_autoptr(story_t) story = story_new();
	g_autoptr(GBytes) file = file_with(new);
	struct code_body body = { .kind = CODE_FILE };
	const u8 *bytes = g_bytes_get_data(file, &body.size);
	struct trbe_capture *capture;

	story_program(story, "/a", "site=0", old, G_N_ELEMENTS(old));
	map_identified(story, "/a (deleted)", new);
	run(story);
	for (; body.address < body.size; body.address += 1000)
		add_code_record(story, body, bytes + body.address,
				MIN(body.size - body.address, 1000));
	story_expect(story, NEW);

	capture = story_open_folder(story, NULL);
	g_assert_cmpint(trbe_pack(capture, story_path(story, "pack"), NULL, NULL), ==, 1);
	trbe_close(capture);
	capture = trbe_open(story_path(story, "pack"), NULL, NULL);
	expect_events(capture, NEW);
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/changes/unseen-patch", test_unseen_patch);
	g_test_add_data_func("/changes/seen-patch", NULL, test_seen_patch);
	g_test_add_data_func("/changes/patch-seen-late", "late", test_seen_patch);
	g_test_add_func("/changes/patch-within-record", test_patch_within_record);
	g_test_add_func("/changes/look-across-mapping", test_look_across_mapping);
	g_test_add_func("/changes/look-sees-next-patch", test_look_sees_next_patch);
	g_test_add_func("/changes/same-as-before", test_same_as_before);
	g_test_add_data_func("/changes/part-mapped-again", NULL, test_part_mapped_again);
	g_test_add_data_func("/changes/whole-mapped-again", "whole", test_part_mapped_again);
	g_test_add_func("/changes/whole-mapped-again-and-seen", test_whole_mapped_again_and_seen);
	g_test_add_data_func("/changes/library-protected-again", NULL,
			     test_library_protected_again);
	g_test_add_data_func("/changes/library-reloaded", "reloaded", test_library_protected_again);
	g_test_add_func("/changes/library-described-again", test_library_described_again);
	g_test_add_func("/changes/later-segment", test_later_segment);
	g_test_add_func("/changes/program-protected-again", test_program_protected_again);
	g_test_add_func("/changes/writable-and-mapped-anew", test_writable_and_mapped_anew);
	g_test_add_func("/changes/writable", test_writable);
	g_test_add_func("/changes/debugger-writes", test_debugger_writes);
	g_test_add_func("/changes/mapping-restated", test_mapping_restated);
	g_test_add_func("/changes/child-inherits-patch", test_child_inherits_patch);
	g_test_add_func("/changes/exec-drops-patch", test_exec_drops_patch);
	g_test_add_func("/changes/records-missed", test_records_missed);
	g_test_add_func("/changes/record-spans-blindness", test_record_spans_blindness);
	g_test_add_data_func("/changes/uprobe", NULL, test_uprobe);
	g_test_add_data_func("/changes/seen-uprobe", "seen", test_uprobe);
	g_test_add_func("/changes/uprobe-ends-record", test_uprobe_ends_record);
	g_test_add_func("/changes/hardware-breakpoint", test_hardware_breakpoint);
	g_test_add_data_func("/changes/anonymous-copy", old, test_anonymous);
	g_test_add_data_func("/changes/anonymous", new, test_anonymous);
	g_test_add_func("/changes/anonymous-and-writable", test_anonymous_and_writable);
	g_test_add_func("/changes/jit-protects-site", test_jit_protects_site);
	g_test_add_func("/changes/jit-site-seen-late", test_jit_site_seen_late);
	g_test_add_func("/changes/jit-writes-site", test_jit_writes_site);
	g_test_add_data_func("/changes/jit-wipes-memory", NULL, test_jit_reuses_memory);
	g_test_add_data_func("/changes/jit-reuses-memory", "logged", test_jit_reuses_memory);
	g_test_add_func("/changes/static-key", test_static_key);
	g_test_add_func("/changes/missed-pokes", test_missed_pokes);
	g_test_add_func("/changes/late-modules", test_late_modules);
	g_test_add_func("/changes/poke-before-copy", test_poke_before_copy);
	g_test_add_func("/changes/overwritten-in-place", test_overwritten_in_place);
	g_test_add_func("/changes/kept-file", test_kept_file);
	return g_test_run();
}
