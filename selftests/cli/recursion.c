// SPDX-License-Identifier: GPL-2.0
/*
 * recursion CALLS DEPTH: writes perf.data and its program "a" to the current folder, and prints
 * how often fib and cmp were called. They call each other at random, so few call stacks repeat.
 */
#include <stdio.h>
#include <stdlib.h>

#include "selftests/lib/story.h"

#define BASE	       0x1000
#define CALLS_PER_SYNC 500

enum function {
	FIB,
	CMP,
	FUNCTIONS
};

/* Each function may call fib, then may call cmp, and returns. */
static const u32 code[] = {
	BL(2),	B(-1),			     /* main */
	BNE(2), BL(-1), BNE(2), BL(2),	RET, /* fib */
	BNE(2), BL(-6), BNE(2), BL(-3), RET, /* cmp.isra.0 */
};

static const u64 starts[] = { BASE + 4 * 2, BASE + 4 * 7 };

struct run {
	struct story *story;
	struct encoder encoder;
	GRand *random;
	u64 calls[FUNCTIONS], made, wanted, deepest;
};

static void call(struct run *run, enum function function, u64 back, u64 depth)
{
	encode_atoms(&run->encoder, "E");
	run->calls[function]++;
	if (++run->made % CALLS_PER_SYNC == 0) {
		encode_sync(&run->encoder);
		encode_context(&run->encoder, starts[function]);
		encode_timestamp(&run->encoder, run->story->time += 1000);
	}
	for (enum function callee = FIB; callee < FUNCTIONS; callee++) {
		bool skips = run->made == run->wanted || depth == run->deepest ||
			     g_rand_int_range(run->random, 0, 100) < 48;

		encode_atoms(&run->encoder, skips ? "E" : "N");
		if (!skips)
			call(run, callee, starts[function] + 8 * (callee + 1ULL), depth + 1);
	}
	encode_atoms(&run->encoder, "E");
	encode_address(&run->encoder, back);
}

int main(int argc, char **argv)
{
	g_autoptr(GByteArray) trace = g_byte_array_new(), file = NULL;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autofree char *program = NULL;
	g_autoptr(story_t) story = NULL;
	struct run run = { .encoder = { .bytes = trace, .tid = 10 }, .random = random };
	gsize size;

	g_assert_cmpint(argc, ==, 3);
	run.wanted = strtoull(argv[1], NULL, 10);
	run.deepest = strtoull(argv[2], NULL, 10);
	run.story = story = story_new();
	story->lines = true;
	g_assert_true(g_file_get_contents(
		story_program(story, "/a", "main=0 fib=2 cmp.isra.0=7", code, G_N_ELEMENTS(code)),
		&program, &size, NULL));
	story_mmap(story, "/a", BASE);
	encode(&run.encoder, "start:1000");
	encode_timestamp(&run.encoder, story->time);
	while (run.made < run.wanted) {
		call(&run, FIB, BASE + 4, 1);
		encode_atoms(&run.encoder, "E");
	}
	story_bytes(story, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW, trace);
	file = story_pipe(story);

	g_assert_true(g_file_set_contents("a", program, (gssize)size, NULL));
	g_assert_true(g_file_set_contents("perf.data", (char *)file->data, file->len, NULL));
	printf("%" PRIu64 " %" PRIu64 "\n", run.calls[FIB], run.calls[CMP]);
	return 0;
}
