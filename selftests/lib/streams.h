/* SPDX-License-Identifier: GPL-2.0 */
/* Feeds a capture to a live stream, a little at a time. */
#ifndef TRBE_SELFTESTS_LIB_STREAMS_H
#define TRBE_SELFTESTS_LIB_STREAMS_H

#include "selftests/lib/story.h"

struct feeder {
	struct trbe_capture *capture;
	GByteArray *records; /* in a pipe's form, without its header */
	guint fed;
	bool ended;
};

/* Opens a stream for the story, with as many rounds as it can have. Nothing is fed yet. */
struct feeder feeder_of_story(struct story *story);

/* The same for a perf.data file, which keeps its own rounds. */
struct feeder feeder_of_file(const char *path, const struct trbe_open_opts *opts);

/* Feeds one round, or after the last one ends the stream. Returns false if it had ended already. */
bool feed_round(struct feeder *feeder);
void feed_all(struct feeder *feeder);

/* Closes the capture too. */
void feeder_clear(struct feeder *feeder);

#endif
