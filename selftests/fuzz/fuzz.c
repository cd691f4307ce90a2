// SPDX-License-Identifier: GPL-2.0
#include "selftests/fuzz/fuzz.h"

#include <stdlib.h>
#include <trbe/correlate.h>
#include <trbe/history.h>

struct story *fuzz_story;

static void remove_story(void)
{
	story_free(fuzz_story);
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	fuzz_story = story_new();
	atexit(remove_story);
	fuzz_start();
	return 0;
}

void fuzz_add_seed(const void *data, size_t size)
{
	g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, data, size);
	const char *corpus = getenv("FUZZ_CORPUS");

	if (corpus) {
		g_autofree char *path = g_build_filename(corpus, name, NULL);

		g_assert_true(g_file_set_contents(path, data, size, NULL));
	}
}

static int count_packet(void *bytes, const struct trbe_packet *packet)
{
	*(size_t *)bytes += packet->size;
	return 0;
}

static void use_branch_records(struct trbe_capture *capture)
{
	struct trbe_correlation_opts placing = { .size = sizeof(placing), .history = 4 };
	struct trbe_events_opts bridging = { .size = sizeof(bridging), .bridge = true };
	struct trbe_events *events = trbe_events_new(capture, &bridging, NULL);

	while (events && trbe_events_next(events))
		;
	trbe_events_free(events);
	trbe_correlation_free(trbe_correlate(capture, &placing, NULL));
}

static void use_history(struct trbe_capture *capture)
{
	struct trbe_history *history = trbe_history_new(capture, NULL, NULL);

	for (size_t i = 0; history && i < 64; i++)
		trbe_history_branch(history, i);
	trbe_history_free(history);
}

void fuzz_decode(struct trbe_capture *capture)
{
	size_t bytes = 0;

	assert_engines_agree(capture, 1);
	trbe_for_each_packet(capture, count_packet, &bytes);
	use_branch_records(capture);
	use_history(capture);
	trbe_close(capture);
}
