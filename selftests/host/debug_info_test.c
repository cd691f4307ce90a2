// SPDX-License-Identifier: GPL-2.0
/* Names and lines from what real compilers write, against binutils. */
#include "decode/run/capture.h"
#include "selftests/lib/images.h"

#define TOOL "aarch64-linux-gnu-"

static const char source[] = "int outside(int), _Z5otheri(int);\n"
			     "static inline int twice(int x) { return 2 * outside(x); }\n"
			     "static __attribute__((noinline)) int hidden(int x)\n"
			     "{\n"
			     "	while (x & 1)\n"
			     "		x = twice(x) + 3;\n"
			     "	return _Z5otheri(x) + 1;\n"
			     "}\n"
			     "static void *pick(void) { return hidden; }\n"
			     "static int chosen(int) __attribute__((ifunc(\"pick\")));\n"
			     "int entry(int x) { return hidden(x) + chosen(x); }\n";

/* Compiles "whole", which has everything, and a copy of it that the story has mapped. */
static struct story *compile(const char *compiler)
{
	struct story *story = story_new();

	story_file(story, "a.c", source, strlen(source));
	story_shell(story,
		    "%s -O2 -g -fPIC -c a.c; mkdir lib out; " TOOL
		    "gcc -shared -nostdlib a.o -o out/whole; cp out/whole lib/a.so",
		    compiler);
	story_mmap(story, "/lib/a.so", 0x1000);
	story_trace(story, 0, "start:1000 irq:1000");
	return story;
}

static struct trbe_location at(struct trbe_capture *capture, u64 address)
{
	return (struct trbe_location){ address, capture->machine->images->pdata[0], address };
}

static u64 address_of(struct story *story, const char *label)
{
	return g_ascii_strtoull(
		story_shell(story, TOOL "objdump -d out/whole | grep -F '<%s>:'", label), NULL, 16);
}

static const char *name_at(struct trbe_capture *capture, u64 address)
{
	struct trbe_location location = at(capture, address);
	const struct trbe_symbol *symbol = trbe_symbol_at(&location);

	return symbol ? symbol->name : NULL;
}

/* Every instruction of hidden(), which only the full symbol table names. */
static void expect_lines(struct story *story, struct trbe_capture *capture)
{
	u64 start = address_of(story, "hidden"), end = start;
	g_autoptr(GString) addresses = g_string_new(NULL);
	g_autoptr(GString) lines = g_string_new(NULL);

	for (; !g_strcmp0(name_at(capture, end), "hidden"); end += 4) {
		struct trbe_location location = at(capture, end);
		const struct trbe_source *found = trbe_source_at(&location);

		g_assert_true(found == trbe_source_at(&location));
		g_string_append_printf(addresses, " %" PRIx64, end);
		if (found)
			g_string_append_printf(lines, "%s:%u\n", found->file, found->line);
	}
	g_assert_cmpuint(end - start, >, 32);
	g_assert_cmpstr(g_strchomp(lines->str), ==,
			story_shell(story,
				    TOOL "addr2line -e out/whole %s | grep -o '^.*:[1-9][0-9]*'",
				    addresses->str));
	trbe_close(capture);
}

static void expect_stripped(struct story *story)
{
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_location location = at(capture, address_of(story, "hidden"));

	g_assert_null(trbe_symbol_at(&location)->linkage_name);
	g_assert_cmpuint(trbe_symbol_at(&location)->start, ==, location.address);
	g_assert_null(trbe_source_at(&location));
	g_assert_cmpstr(name_at(capture, address_of(story, "entry")), ==, "entry");
	trbe_close(capture);
}

static void test_lines(const void *compiler)
{
	g_autoptr(story_t) story = compile(compiler);

	expect_lines(story, story_open(story, NULL));
}

static void split(struct story *story)
{
	story_shell(
		story, TOOL
		"objcopy --only-keep-debug --compress-debug-sections out/whole out/a.debug;" TOOL
		"objcopy --strip-all lib/a.so");
}

#define ID "$(" TOOL "readelf -n out/whole | sed -n 's/.*Build ID: //p')"

static void test_debug_file_by_build_id(void)
{
	g_autoptr(story_t) story = compile(TOOL "gcc");

	split(story);
	expect_stripped(story);
	story_shell(story, "id=" ID "; install -D out/a.debug "
			   "usr/lib/debug/.build-id/$(echo $id | sed 's,..,&/,').debug");
	expect_lines(story, story_open(story, NULL));
}

static void test_debug_file_under_any_name(void)
{
	g_autoptr(story_t) story = compile(TOOL "gcc");

	split(story);
	story_shell(story, "cp out/a.debug some-name");
	expect_lines(story, story_open(story, NULL));
}

static void test_debug_file_from_debuginfod(void)
{
	g_autoptr(story_t) story = compile(TOOL "gcc");
	g_autofree char *url = g_strconcat("file://", story_path(story, "server"), NULL);

	split(story);
	story_shell(story, "install -D out/a.debug server/buildid/" ID "/debuginfo");
	g_setenv("DEBUGINFOD_CACHE_PATH", story_path(story, "client"), TRUE);
	g_setenv("DEBUGINFOD_URLS", url, TRUE);
	expect_lines(story, story_open(story, NULL));
	g_unsetenv("DEBUGINFOD_URLS");
}

static struct trbe_capture *pack_and_reopen(struct story *story)
{
	struct trbe_capture *capture = story_open(story, NULL);

	/* The trace of these stories runs no code, so that something else must need the file. */
	g_assert_null(name_at(capture, 0));
	g_assert_cmpint(trbe_pack(capture, story_path(story, "pack"), NULL, NULL), ==, 3);
	trbe_close(capture);
	return trbe_open(story_path(story, "pack"), NULL, NULL);
}

static void test_debug_link(void)
{
	g_autoptr(story_t) story = compile(TOOL "gcc");

	story_shell(
		story, TOOL
		"gcc -shared -nostdlib a.o -o out/whole -Wl,--build-id=none; cp out/whole lib/a.so");
	split(story);
	story_shell(story, TOOL "objcopy --add-gnu-debuglink=out/a.debug lib/a.so; "
				"install -D out/a.debug lib/.debug/a.debug");
	expect_lines(story, story_open(story, NULL));
	expect_lines(story, pack_and_reopen(story));

	story_shell(story, "echo >>lib/.debug/a.debug");
	expect_stripped(story);
}

static void test_plt(const void *flags)
{
	g_autoptr(story_t) story = compile(TOOL "gcc -mbranch-protection=standard");
	struct trbe_capture *capture;
	struct trbe_location stub;

	story_shell(story, TOOL "gcc -nostdlib a.o -o out/whole %s; cp out/whole lib/a.so",
		    (char *)flags);
	capture = story_open(story, NULL);
	stub = at(capture, address_of(story, "outside@plt"));
	g_assert_cmpstr(trbe_symbol_at(&stub)->name, ==, "outside@plt");
	g_assert_cmpuint(trbe_symbol_at(&stub)->start, ==, stub.address);
	g_assert_cmpstr(name_at(capture, address_of(story, "_Z5otheri@plt") + 12), ==,
			"other(int)@plt");
	stub.address = g_ascii_strtoull(
		story_shell(story, TOOL "objdump -d out/whole | grep 'ABS.*@plt>:'"), NULL, 16);
	g_assert_cmpstr(name_at(capture, stub.address), ==, "chosen@plt");
	trbe_close(capture);
}

static void test_mini_debug_info(void)
{
	g_autoptr(story_t) story = compile(TOOL "gcc");
	struct trbe_capture *capture;

	story_shell(story, TOOL "objcopy --only-keep-debug out/whole out/mini;" TOOL
				"objcopy -S -K hidden out/mini; xz out/mini;" TOOL
				"objcopy -S --add-section .gnu_debugdata=out/mini.xz lib/a.so");
	capture = story_open(story, NULL);
	g_assert_cmpstr(name_at(capture, address_of(story, "hidden") + 8), ==, "hidden");
	g_assert_cmpstr(name_at(capture, address_of(story, "entry")), ==, "entry");
	trbe_close(capture);
}

/* Each instruction's functions, innermost first, as addr2line gives them. */
static void test_inlined(const void *compiler)
{
	g_autoptr(story_t) story = compile(compiler);
	g_autoptr(GString) addresses = g_string_new(NULL), names = g_string_new(NULL);
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_location location = at(capture, address_of(story, "hidden"));
	u64 end = trbe_symbol_at(&location)->end;

	for (; location.image_address < end; location.image_address += 4) {
		g_string_append_printf(addresses, " %" PRIx64, location.image_address);
		for (const struct trbe_inline *copy = trbe_inline_at(&location); copy;
		     copy = copy->outer) {
			g_string_append_printf(names, "%s\n", copy->function->name);
			g_assert_cmpuint(copy->call->line, ==, 6);
		}
		g_string_append(names, "hidden\n");
	}
	g_assert_nonnull(strstr(names->str, "twice"));
	g_assert_cmpstr(g_strchomp(names->str), ==,
			story_shell(story, TOOL "addr2line -fi -e out/whole %s | grep -v :",
				    addresses->str));
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_data_func("/debug-info/lines-gcc", TOOL "gcc", test_lines);
	g_test_add_data_func("/debug-info/lines-clang",
			     "clang-19 --target=aarch64-linux-gnu -gdwarf-4", test_lines);
	g_test_add_data_func("/debug-info/inlined-gcc", TOOL "gcc", test_inlined);
	g_test_add_data_func("/debug-info/inlined-clang", "clang-19 --target=aarch64-linux-gnu",
			     test_inlined);
	g_test_add_func("/debug-info/mini", test_mini_debug_info);
	g_test_add_func("/debug-info/by-build-id", test_debug_file_by_build_id);
	g_test_add_func("/debug-info/any-name", test_debug_file_under_any_name);
	g_test_add_func("/debug-info/from-debuginfod", test_debug_file_from_debuginfod);
	g_test_add_func("/debug-info/debug-link", test_debug_link);
	g_test_add_data_func("/debug-info/plt", "-shared", test_plt);
	g_test_add_data_func("/debug-info/plt-with-pac", "-shared -Wl,-z,pac-plt", test_plt);
	return g_test_run();
}
