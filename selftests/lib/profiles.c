// SPDX-License-Identifier: GPL-2.0
#include "selftests/lib/profiles.h"

void story_save(struct story *story, const char *name)
{
	g_autoptr(GByteArray) file = story_pipe(story);

	story_file(story, name, file->data, file->len);
	g_byte_array_set_size(story->records, 0);
	memset(story->heads, 0, sizeof(story->heads));
}

struct trbe_error story_profile(struct story *story, const char *inputs, const char *binary,
				enum trbe_profile_format format, const char *output)
{
	struct trbe_open_opts open = story_open_opts(story);
	struct trbe_profile_opts opts = {
		.size = sizeof(opts),
		.output = story_path(story, output),
		.format = format,
		.binary = binary ? story_path(story, binary) : NULL,
		.open = &open,
		.flags = g_str_has_suffix(output, ".cs") ? TRBE_PROFILE_CONTEXTS : 0,
	};
	g_auto(GStrv) names = g_strsplit(inputs, " ", -1);
	struct trbe_error err;
	struct trbe_profile *profile = trbe_profile_new(&opts, &err);
	bool good = profile;

	for (char **name = names; good && *name; name++)
		good = !trbe_profile_add_input(profile, story_path(story, *name), &err);
	good = good && trbe_profile_write(profile, &err);
	trbe_profile_free(profile);
	return good ? (struct trbe_error){ 0 } : err;
}

GBytes *story_read(struct story *story, const char *name)
{
	char *contents;
	size_t size;

	g_assert_true(g_file_get_contents(story_path(story, name), &contents, &size, NULL));
	return g_bytes_new_take(contents, size);
}

void story_two_binaries(struct story *story)
{
	story->lines = true;
	story->build_id = 0xbb;
	PROGRAM(story, "/lib", "helper=0", RET);
	story_mmap(story, "/lib", 0x500000);
	story->build_id = 0xaa;
	PROGRAM(story, "/a", "main=0 leaf=6", NOP, BL(5), NOP, BNE(-2), BLR, RET, NOP, RET);
	story_mmap(story, "/a", 0x400000);
}
