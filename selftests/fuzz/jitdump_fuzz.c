// SPDX-License-Identifier: GPL-2.0
/* A jitdump file, under a trace that runs through the addresses of the seeds. */
#include "selftests/fuzz/fuzz.h"
#include "selftests/lib/images.h"

static void add_seed(bool counter)
{
	static const u32 first[] = { NOP, BNE(2), NOP, RET }, second[] = { BNE(1), RET };
	g_autoptr(GByteArray) dump = jitdump_new(counter);

	jitdump_lines(dump, 0x1000, 4, "a.js", 7);
	jitdump_load(dump, 1150, 1, "_Z5firstv", 0x1000, first, 4);
	jitdump_move(dump, 1160, 1, 0x1100);
	jitdump_load(dump, 1250, 2, "second", 0x1000, second, 2);
	fuzz_add_seed(dump->data, dump->len);
}

void fuzz_start(void)
{
	for (u64 time = 1000; time <= 1200; time += 200)
		story_record(fuzz_story, RECORD_OWN, 0,
			     &(struct clock_pair_body){ CLOCK_PAIR_MAGIC, .pair = { time, time } },
			     sizeof(struct clock_pair_body), NULL);
	story_mmap(fuzz_story, "//anon", 0x1000);
	story_mmap(fuzz_story, "/jit-10.dump", 0x8000);
	story_trace(fuzz_story, 0, "start:1000 EE @1100 time:1190 NE @1000");
	story_trace(fuzz_story, 0, "start:1000 time:1260 NE @1100 EE @1000");
	add_seed(false);
	add_seed(true);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	story_file(fuzz_story, "jit-10.dump", data, size);
	fuzz_decode(story_open(fuzz_story, NULL));
	g_string_truncate(fuzz_story->warnings, 0);
	return 0;
}
