// SPDX-License-Identifier: GPL-2.0
/* What a program that was built against an earlier release relies on. The sizes are for LP64. */
#include <trbe/calls.h>
#include <trbe/correlate.h>
#include <trbe/history.h>
#include <trbe/latency.h>
#include <trbe/profile.h>
#include <trbe/record.h>
#include <trbe/replay.h>

#include "selftests/lib/story.h"

/* A field that is added later would otherwise land in what an older program left as padding. */
#define ENDS_WITH(type, last)                                                                \
	g_assert_cmpuint(offsetof(struct type, last) + sizeof(((struct type *)0)->last), ==, \
			 sizeof(struct type))

static void test_options_end_without_padding(void)
{
	ENDS_WITH(trbe_open_opts, sources);
	ENDS_WITH(trbe_pack_opts, counts);
	ENDS_WITH(trbe_events_opts, flags);
	ENDS_WITH(trbe_counts_opts, flags);
	ENDS_WITH(trbe_correlation_opts, context);
	ENDS_WITH(trbe_history_opts, padding);
	ENDS_WITH(trbe_profile_opts, flags);
	ENDS_WITH(trbe_replay_opts, context);
	ENDS_WITH(trbe_record_opts, slow_ns);
	ENDS_WITH(trbe_section_opts, ring_size);
	ENDS_WITH(trbe_timeline_opts, call);
	ENDS_WITH(trbe_latency_opts, context);
}

static void test_members_keep_their_size(void)
{
	g_assert_cmpuint(sizeof(struct trbe_error), ==, 1024);
	g_assert_cmpuint(sizeof(struct trbe_ids), ==, 16);
	g_assert_cmpuint(sizeof(struct trbe_location), ==, 24);
	g_assert_cmpuint(sizeof(struct trbe_range), ==, 48);
	g_assert_cmpuint(sizeof(struct trbe_branch), ==, 56);
	g_assert_cmpuint(sizeof(struct trbe_exception), ==, 16);
	g_assert_cmpuint(sizeof(struct trbe_gap), ==, 40);
	g_assert_cmpuint(offsetof(struct trbe_event, inferred), ==, 88);
}

/* In 0.1 this struct had 88 bytes, of which the last seven were padding. */
static void test_older_and_newer_options(void)
{
	g_autoptr(story_t) story = story_new();
	g_autofree char *whole = NULL, *old = NULL;
	struct {
		struct trbe_events_opts known;
		u64 unknown;
	} opts = { .known.size = 88 };
	struct trbe_capture *capture;
	struct trbe_error err;

	PROGRAM(story, "/a", "main=0", BNE(0));
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, "start:1000 EEE");
	capture = story_open(story, NULL);
	whole = dump_events(capture, NULL);

	memset((u8 *)&opts + 81, 0xff, 7);
	opts.known.last = 1;
	old = dump_events(capture, &opts.known);
	g_assert_cmpstr(old, ==, whole);

	opts.known.size = sizeof(opts);
	opts.unknown = 1;
	g_assert_null(trbe_events_new(capture, &opts.known, &err));
	g_assert_nonnull(strstr(err.message, "upgrade the library"));
	trbe_close(capture);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/abi/options-end-without-padding", test_options_end_without_padding);
	g_test_add_func("/abi/members-keep-their-size", test_members_keep_their_size);
	g_test_add_func("/abi/older-and-newer-options", test_older_and_newer_options);
	return g_test_run();
}
