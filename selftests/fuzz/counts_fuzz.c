// SPDX-License-Identifier: GPL-2.0
/* A counts file, given a good checksum so that it gets to the parser, and on to every format. */
#include "decode/export/pgo/counts_file.h"
#include "selftests/fuzz/fuzz.h"
#include "selftests/lib/profiles.h"

static void add_seed(const char *binary, const char *name)
{
	g_autoptr(GBytes) file = NULL;

	story_profile(fuzz_story, "run", binary, TRBE_PROFILE_COUNTS, name);
	file = story_read(fuzz_story, name);
	fuzz_add_seed(g_bytes_get_data(file, NULL), g_bytes_get_size(file) - COUNTS_CHECKSUM_SIZE);
}

void fuzz_start(void)
{
	story_two_binaries(fuzz_story);
	story_trace(fuzz_story, 0, TWO_BINARIES_TRACE);
	story_save(fuzz_story, "run");
	add_seed("a", "seed");
	add_seed(NULL, "seed");
	add_seed(NULL, "seed.cs");
}

static GBytes *rewritten(GBytes *file)
{
	g_auto(profile_t) profile = { 0 };

	profile_init(&profile);
	if (counts_file_read(&profile, file, "input", NULL))
		return NULL;
	profile_settle(&profile);
	return counts_file_new(&profile);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	g_autoptr(GBytes) file =
		counts_file_seal(g_byte_array_append(g_byte_array_new(), data, size));
	g_autoptr(GBytes) once = rewritten(file);
	g_autoptr(GBytes) twice = NULL;

	if (!once)
		return 0;
	twice = rewritten(once);
	g_assert_true(twice && g_bytes_equal(once, twice));

	story_file(fuzz_story, "input", g_bytes_get_data(file, NULL), g_bytes_get_size(file));
	for (enum trbe_profile_format format = 0; format <= TRBE_PROFILE_LLVM_CS; format++)
		if (format != TRBE_PROFILE_COUNTS)
			story_profile(fuzz_story, "input", "a", format, "out");
	story_profile(fuzz_story, "input input", NULL, TRBE_PROFILE_COUNTS, "sum");
	g_string_truncate(fuzz_story->warnings, 0);
	return 0;
}
