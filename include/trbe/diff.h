/* SPDX-License-Identifier: GPL-2.0 */
/* libtrbe: what differs between two runs, or two builds. The rules of trbe.h hold. */
#ifndef TRBE_DIFF_H
#define TRBE_DIFF_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In each pair, the first is from before and the second from after. */

/*
 * A function is known by its name, with all the copies and parts that the compiler made of it, and by
 * its file's name. The files that only one side has count as one, since a new build may have a new name.
 */
struct trbe_change {
	struct trbe_image *image;      /* from after, if it ran then */
	const char *name, *short_name; /* NULL for code without names */
	uint64_t
		address; /* of an unnamed function whose file is the same build; or TRBE_NO_ADDRESS */
	uint64_t instructions[2], entries[2];
};

struct trbe_diff;

/* The counts must be up to date, and outlive the result. */
struct trbe_diff *trbe_diff_counts(struct trbe_counts *before, struct trbe_counts *after);

/* Every function of either side, largest change first. Past the last one there is NULL. */
const struct trbe_change *trbe_diff_function(const struct trbe_diff *diff, size_t index);

/* Writes a page with a differential flame graph, as trbe_write_html() does. It needs two captures. */
int trbe_write_diff_html(const struct trbe_diff *diff, const char *path, struct trbe_error *err);

void trbe_diff_free(struct trbe_diff *diff);

/* What one run did where it parted from the other. This struct never changes. */
struct trbe_turn {
	int tid;    /* TRBE_NO_ID if the run has no such thread, or does not name it */
	bool ended; /* it has no more branches, and the rest is not set */
	bool taken;
	uint64_t time;
	struct trbe_branch branch; /* its target is known only if it was taken */
};

/* This struct never changes. */
struct trbe_parting {
	uint64_t
		branches; /* that the two threads had decided alike; or all threads, if none differ */
	struct trbe_turn turns[2];
};

/*
 * Compares the conditional and indirect branches in one binary, thread by thread in the order of their
 * IDs. That is the program with the most instructions, or the files that the captures were opened with;
 * or only @functions, unless that is NULL. Returns 1 if the runs part and 0 if not. Fails with -ESTALE
 * for different builds, and with -ENODATA if a gap comes first or the start was overwritten.
 */
int trbe_first_difference(struct trbe_counts *before, struct trbe_counts *after,
			  const char *const *functions, struct trbe_parting *parting,
			  struct trbe_error *err);

#ifdef __cplusplus
}
#endif

#endif
