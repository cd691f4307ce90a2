// SPDX-License-Identifier: GPL-2.0
/* Loops in the flow that ran, and instructions that only a new disassembler knows. */
#include <trbe/annotate.h>

#include "selftests/lib/story.h"

/* "INDEX:ENTRIES/TRIPS" for each loop of main(). */
static void expect_loops(struct story *story, const char *trace, const char *loops)
{
	g_autoptr(GString) found = g_string_new(NULL);
	const struct trbe_instruction *const *all;
	struct trbe_annotation *annotation;
	struct trbe_capture *capture;
	struct trbe_counts *counts;

	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, trace);
	capture = story_open(story, NULL);
	counts = trbe_counts_new(capture, NULL, NULL);
	trbe_counts_update(counts);
	g_assert_cmpuint(trbe_counts_totals(counts)->gaps, ==, 0);
	annotation = trbe_annotate(counts, (const char *[]){ "main", NULL }, NULL);
	all = trbe_annotation_function(annotation, 0)->instructions;
	for (size_t i = 0; all[i]; i++)
		if (all[i]->loop_entries)
			g_string_append_printf(found, " %zu:%" PRIu64 "/%" PRIu64, i,
					       all[i]->loop_entries, all[i]->loop_trips);
	g_assert_cmpstr(g_strchug(found->str), ==, loops);
	trbe_annotation_free(annotation);
	trbe_counts_free(counts);
	trbe_close(capture);
}

static void test_nested_loops(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", NOP, NOP, NOP, BNE(-1), BNE(-3), SVC);
	expect_loops(story, "start:1000 EENE EEEENN svc:1018", "1:1/2 2:2/8");
}

/* Its test is last, and runs once more than its body. */
static void test_loop_entered_at_its_test(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", B(2), NOP, NOP, BNE(-2), SVC);
	expect_loops(story, "start:1000 E EEEN svc:1014", "2:1/3");
}

static void test_rare_block_is_no_loop(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", BNE(3), NOP, SVC, NOP, B(-3));
	expect_loops(story, "start:1000 EE svc:100c on:1000 N svc:100c", "");
}

/* The words are what GNU as makes of the text. */
static void test_armv9_opcodes(void)
{
	static const struct {
		u32 word;
		const char *text;
	} known[] = {
		{ 0x04a10000, "add z0.s, z0.s, z1.s" },
		{ 0x25a01fe0, "whilelo p0.s, xzr, x0" },
		{ 0x45218000, "match p0.b, p0/z, z0.b, z1.b" },
		{ 0xd503233f, "paciasp" },
		{ 0xd503245f, "bti c" },
		{ 0xd503477f, "smstart" },
		{ 0x1d010440, "cpyp [x0]!, [x1]!, x2!" },
		{ 0xf8e00041, "ldaddal x0, x1, [x2]" },
	};
	struct trbe_disassembler *disassembler = trbe_disassembler_new();

	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		g_assert_cmpstr(trbe_disassemble(disassembler, TRBE_ISA_A64,
						 (const u8 *)&known[i].word, 4, 0)
					->text,
				==, known[i].text);
	trbe_disassembler_free(disassembler);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/annotate/nested-loops", test_nested_loops);
	g_test_add_func("/annotate/loop-entered-at-its-test", test_loop_entered_at_its_test);
	g_test_add_func("/annotate/rare-block-is-no-loop", test_rare_block_is_no_loop);
	g_test_add_func("/annotate/armv9-opcodes", test_armv9_opcodes);
	return g_test_run();
}
