// SPDX-License-Identifier: GPL-2.0
/* Calling contexts: their bounds, and their way through counts files. */
#include "decode/analysis/profile/profile.h"
#include "selftests/lib/profiles.h"

static void test_recursion_leads_back(void)
{
	g_autoptr(GHashTable) contexts = contexts_new();
	struct call_context *root = context_called(contexts, NULL, 0, 100), *even, *odd;

	odd = context_called(contexts, root, 104, 200);
	even = context_called(contexts, odd, 204, 100);
	g_assert_true(even != root);
	g_assert_true(context_called(contexts, even, 104, 200) == odd);
	g_assert_true(context_called(contexts, even, 108, 200)->caller == even);
}

static void test_depth_and_number_are_bounded(void)
{
	g_autoptr(GHashTable) contexts = contexts_new();
	struct call_context *at = context_called(contexts, NULL, 0, 0);

	for (u64 function = 1; function < 100; function++) {
		at = context_called(contexts, at, 1000 + function, function);
		g_assert_cmpuint(at->depth, <=, MAX_CONTEXT_DEPTH);
		g_assert_cmpuint(at->depth, >, MIN(function, MAX_CONTEXT_DEPTH / 2));
		g_assert_cmpuint(at->site, ==, 1000 + function);
		g_assert_cmpuint(at->caller->function, ==, function - 1);
	}
	for (u64 function = 1000; g_hash_table_size(contexts) < MAX_CONTEXTS; function++)
		context_called(contexts, NULL, 0, function);
	at = context_called(contexts, at, 4, 8);
	g_assert_cmpuint(at->depth, ==, 2);
	g_assert_cmpuint(at->caller->function, ==, 99);
}

static void save_runs(struct story *story)
{
	story_two_binaries(story);
	story_trace(story, 0, TWO_BINARIES_TRACE);
	story_save(story, "x");
	story_two_binaries(story);
	story_trace(story, 0, "start:400008 EEE @400008 N");
	story_save(story, "y");
}

/* In x, leaf() is interrupted in its second call. y starts in the middle of main(). */
static void test_blocks(void)
{
	g_autoptr(story_t) story = story_new();

	save_runs(story);
	g_assert_cmpint(story_profile(story, "x y", "a", TRBE_PROFILE_LLVM_CS, "out").code, ==, 0);
	g_assert_cmpstr(story_shell(story, "tr '\\n' ' ' <out"), ==,
			"[] 0 1 fffffffffffff001->0:1 "
			"[main] 5 0-4:1 4-4:2 8-c:4 10-10:1 14-14:1 1 4->18:3 "
			"[main:2 @ leaf] 3 18-18:1 18-1c:2 1c-1c:1 0");
}

static void test_merge_in_any_order(void)
{
	static const char *const steps[][2] = {
		{ "x y", "all.cs" },	 { "y", "y.cs" },	   { "x", "x.cs" },
		{ "y.cs x.cs", "kept" }, { "y.cs x", "mixed.cs" }, { "x y", "flat" },
	};
	g_autoptr(story_t) story = story_new();

	save_runs(story);
	for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
		story_profile(story, steps[i][0], NULL, TRBE_PROFILE_COUNTS, steps[i][1]);
	story_profile(story, "x y", "a", TRBE_PROFILE_LLVM_CS, "direct");
	story_profile(story, "kept", "a", TRBE_PROFILE_LLVM_CS, "indirect");
	story_profile(story, "flat", "a", TRBE_PROFILE_LLVM, "from-1");
	story_profile(story, "kept", "a", TRBE_PROFILE_LLVM, "from-2");
	story_shell(
		story,
		"cmp all.cs kept && cmp all.cs mixed.cs && cmp direct indirect && cmp from-1 from-2");

	assert_has(story_profile(story, "kept flat", NULL, TRBE_PROFILE_COUNTS, "no").message,
		   "their sum would lose them");
	assert_has(story_profile(story, "flat", "a", TRBE_PROFILE_LLVM_CS, "no").message,
		   "make it again with --contexts");
	story_shell(story, "[ ! -e no ]");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/contexts/recursion-leads-back", test_recursion_leads_back);
	g_test_add_func("/contexts/depth-and-number-are-bounded",
			test_depth_and_number_are_bounded);
	g_test_add_func("/contexts/merge-in-any-order", test_merge_in_any_order);
	g_test_add_func("/contexts/blocks", test_blocks);
	return g_test_run();
}
