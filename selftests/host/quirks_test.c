// SPDX-License-Identifier: GPL-2.0
/* Trace that is newer than some releases of OpenCSD. */
#include <opencsd/c_api/opencsd_c_api.h>

#include "selftests/lib/story.h"

/* Offsets are in instructions. */
#define RETAASPPC_LABEL 0x5500001f
#define RETABSPPC_X2	0xd65f0fe2
#define CBBGE(offset)	(0x74238005 | ((offset) & 0x1ff) << 5)

static void expect_warning(struct story *story, u32 known_since, const char *feature)
{
	g_assert_cmpint(!!strstr(story->warnings->str, feature), ==,
			ocsd_get_version() < known_since);
}

static void test_pauth_lr(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", NOP, RETAASPPC_LABEL, RETABSPPC_X2, RET);
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "start:1000 E @1008 E @1000");
	story_expect(story, "1000-1008 1004>1008 1008-100c 1008>1000");
	expect_warning(story, 0x10501, "FEAT_PAuth_LR");
}

static void test_compare_and_branch(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", NOP, CBBGE(-1), CBBGE(2), NOP, RET);
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "start:1000 ENEE @1000");
	story_expect(story,
		     "1000-1008 1004>1000 1000-1008 1008-100c 1008>1010 1010-1014 1010>1000");
	expect_warning(story, 0x10506, "FEAT_CMPBR");
}

/* In A32 the same bits are a store, and 0xe12fff1e is BX LR. */
static void test_a32_is_left_alone(void)
{
	g_autoptr(story_t) story = story_new();

	PROGRAM(story, "/a", "main=0", CBBGE(2), 0xe12fff1e);
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "a32 start:1000 E @1000");
	story_expect(story, "1000-1008 1004>1000");
	g_assert_cmpstr(story->warnings->str, ==, "");
}

static void test_instrumentation(void)
{
	g_autoptr(story_t) story = story_new();

	story->units[0].config.devarch = 0x47735a13;
	PROGRAM(story, "/a", "main=0", BNE(1), BNE(1));
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "start:1000 N raw:09000102030405060708 N");
	story_expect(story, "1000-1004 1004-1008");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/quirks/pauth-lr", test_pauth_lr);
	g_test_add_func("/quirks/compare-and-branch", test_compare_and_branch);
	g_test_add_func("/quirks/a32-is-left-alone", test_a32_is_left_alone);
	g_test_add_func("/quirks/instrumentation", test_instrumentation);
	return g_test_run();
}
