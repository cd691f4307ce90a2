// SPDX-License-Identifier: GPL-2.0
/* GDB's remote protocol, where a real GDB would not show a mistake. */
#include <sys/socket.h>
#include <trbe/replay.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/export/gdb/connection.h"
#include "decode/image/prologue.h"
#include "selftests/lib/story.h"

#define PUSH_RECORD 0xa9be7bfd /* stp x29, x30, [sp, #-32]! */
#define SET_FP	    0x910003fd /* mov x29, sp */

/* main calls f, which has no unwind table and calls g. The trace ends in g. */
static struct story *new_story(void)
{
	struct story *story = story_new();

	PROGRAM(story, "/a&$#", "main=0 f=2 g=6", BL(2), NOP, PUSH_RECORD, SET_FP, BL(2), RET, NOP,
		RET);
	story_mmap(story, "/a&$#", 0x1000);
	story_trace(story, 0, "start:1000 EE irq:101c");
	return story;
}

static void add_packet(GString *input, const char *text)
{
	u8 sum = 0;

	for (const char *letter = text; *letter; letter++)
		sum += *letter;
	g_string_append_printf(input, "$%s#%02x", text, sum);
}

/* Returns all that the server wrote, without notifications, and its result in @ret. */
static char *converse(struct story *story, const GString *input, int *ret)
{
	struct trbe_capture *capture = story_open(story, NULL);
	int in = open_scratch_file(), out = open_scratch_file();
	g_autoptr(GRegex) busy = g_regex_new("%trbe:busy#..", G_REGEX_RAW, 0, NULL);
	g_autoptr(GBytes) output = NULL;
	struct trbe_gdb *gdb;

	g_assert_cmpint(write_all(in, input->str, input->len, NULL), ==, 0);
	lseek(in, 0, SEEK_SET);
	gdb = trbe_gdb_new(in, out);
	*ret = trbe_replay(capture, gdb, NULL, NULL);
	trbe_gdb_free(gdb);
	trbe_close(capture);
	lseek(out, 0, SEEK_SET);
	g_assert_cmpint(map_descriptor(out, &output), ==, 0);
	close(in);
	close(out);
	return g_regex_replace_literal(busy, g_bytes_get_data(output, NULL) ?: "",
				       g_bytes_get_size(output), 0, "", 0, NULL);
}

/* Requests and their replies in turn, and then NULL. */
static void expect_dialogue(struct story *story, const char *const *lines)
{
	g_autoptr(GString) input = g_string_new(NULL), expected = g_string_new("+$OK#9a");
	g_autofree char *output = NULL;
	int ret;

	add_packet(input, "QStartNoAckMode");
	for (; *lines; lines += 2) {
		add_packet(input, lines[0]);
		add_packet(expected, lines[1]);
	}
	output = converse(story, input, &ret);
	g_assert_cmpstr(output, ==, expected->str);
	g_assert_cmpint(ret, ==, 0);
}

#define DIALOGUE(story, ...) expect_dialogue(story, (const char *[]){ __VA_ARGS__, NULL })

static void test_acknowledgements(void)
{
	g_autoptr(story_t) story = new_story();
	g_autoptr(GString) input = g_string_new("+junk$qC#00$qC#b4-$qC#b");
	int ret;
	g_autofree char *output = converse(story, input, &ret);

	g_assert_cmpstr(output, ==, "-+$QCa#f5$QCa#f5");
	g_assert_cmpint(ret, ==, 0);
}

static void test_endless_packet(void)
{
	g_autoptr(story_t) story = new_story();
	g_autofree char *text = g_strnfill(GDB_PACKET_SIZE + 1, 'm');
	g_autoptr(GString) input = g_string_new(NULL);
	int ret;

	add_packet(input, text);
	g_free(converse(story, input, &ret));
	g_assert_cmpint(ret, ==, -EMSGSIZE);
}

/* Of the stack there are only f's frame record's return address, and the registers that lead to it. */
static void test_memory(void)
{
	g_autoptr(story_t) story = new_story();

	DIALOGUE(story, "m1004,4", "1f2003d5", "m101c,ffffffffffffffff", "c0035fd6", "m2000,4",
		 "E01", "m51ac01ffffffe8,40", "0410000000000000", "m51ac01ffffffec,4", "E01",
		 "m51ac01fffffff0,8", "E01", "M1004,1:00", "E01", "P0=00", "E01", "Z2,2000,4",
		 "E01", "Z0,ffff800000001000,4", "E01", "m", "E01", "Hg63", "OK",
		 "m51ac01ffffffe8,8", "E01", "T63", "E01", "vCont;x", "E01",
		 "qXfer:threads:read::ffff,1", "l", "qXfer:none", "");
}

/* The names are "/a&$#" and "/perf.data", which is in the same folder. */
static void test_files(void)
{
	g_autoptr(story_t) story = new_story();

	DIALOGUE(story, "qXfer:exec-file:read::0,100", "l/a&}\x04}\x03",
		 "vFile:open:2f706572662e64617461,0,0", "F-1,2", "vFile:open:2f61262423,1,0",
		 "F-1,1e", "vFile:open:2f61262423,0,0", "F0", "vFile:pread:0,3,1", "F3;ELF",
		 "vFile:pread:0,3,ffffffffffffffff", "F0;", "vFile:close:0", "F0",
		 "vFile:pread:0,3,1", "F-1,9", "vFile:fstat:7", "F-1,9",
		 "vFile:stat:2f706572662e64617461", "F-1,2", "vFile:unlink:2f", "", "vFile:", "");
}

static void test_patience(void)
{
	char text[sizeof("%trbe:busy#aa")] = "";
	struct trbe_gdb *gdb;
	int ends[2];

	g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), ==, 0);
	gdb = trbe_gdb_new(ends[0], ends[0]);
	g_assert_cmpint(read(ends[1], text, sizeof(text) - 1), ==, sizeof(text) - 1);
	g_assert_cmpstr(text, ==, "%trbe:busy#aa");
	trbe_gdb_free(gdb);
	close(ends[0]);
	close(ends[1]);
}

static void test_prologue(void)
{
	/* sub sp, sp, #48; stp x29, x30, [sp, #16]; str x19, [sp, #32]; add x29, sp, #16 */
	static const u32 code[] = {
		0xd100c3ff, 0xa9017bfd, 0xf90013f3, 0x910043fd, RET, PUSH_RECORD
	};
	struct unwind_row row = prologue_row((const u8 *)code, sizeof(u32));

	g_assert_cmpint(row.cfa_register, ==, A64_SP);
	g_assert_cmpint(row.cfa_offset, ==, 48);
	g_assert_cmpint(row.return_address.how, ==, UNWIND_IN_REGISTER);

	row = prologue_row((const u8 *)code, sizeof(code));
	g_assert_cmpint(row.cfa_register, ==, A64_FP);
	g_assert_cmpint(row.cfa_offset, ==, 32);
	g_assert_cmpint(row.return_address.where, ==, -24);
	g_assert_cmpint(row.registers[19].where, ==, -16);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/gdb/acknowledgements", test_acknowledgements);
	g_test_add_func("/gdb/endless-packet", test_endless_packet);
	g_test_add_func("/gdb/memory", test_memory);
	g_test_add_func("/gdb/files", test_files);
	g_test_add_func("/gdb/patience", test_patience);
	g_test_add_func("/gdb/prologue", test_prologue);
	return g_test_run();
}
