// SPDX-License-Identifier: GPL-2.0
/*
 * Trace from a unit that holds up to 8 elements uncommitted. 2d commits, 2e cancels, 2f cancels and
 * then reverses the newest atom, and 30 only reverses it; 34 and 38 are short forms of 2f.
 */
#include "selftests/lib/story.h"

#define IDR0_COMMITS_IN_CYCLES 0x08000aa1

static const struct row {
	const char *name, *packets, *events;
	u32 idr0;
} rows[] = {
	{ "commit", "start:1000 NN raw:2d02", "1000-1004 1004-1008", 0 },
	{ "commit-splits-a-packet", "start:1000 NEEE raw:2d01 raw:2e03 N raw:2d01",
	  "1000-1004 1004-1008", 0 },
	{ "beyond-the-limit", "start:1000 NEEEEEEEE raw:2e08", "1000-1004", 0 },
	{ "beyond-the-limit-in-a-cancel", "start:1000 NEEEEEEE raw:35 raw:2e07", "1000-1004", 0 },
	{ "mispredict", "start:1000 E @1008 raw:30 raw:2d01", "1000-1004", 0 },
	{ "mispredict-across-a-timestamp", "start:1000 E @1008 time:1100 raw:30 raw:2d01",
	  "1000-1004", 0 },
	{ "cancel-across-a-timestamp", "start:1000 N E time:1100 raw:2e01 raw:2d01", "1000-1004",
	  0 },
	{ "cancel-and-mispredict", "start:1000 EN raw:2f01 EN raw:34 ENN raw:38 raw:2d03",
	  "1000-1004 1004-1008 1008-100c", 0 },
	{ "cancelled-address-stays-in-the-history",
	  "start:1010 E @7000 E @1008 raw:2e02 E @1008 N raw:2d02", "1010-1014 1010>1008 1008-100c",
	  0 },
	{ "cancelled-exception", "start:1000 N irq:1004 @9000 E raw:2e02 N raw:2d02",
	  "1000-1004 1004-1008", 0 },
	{ "commit-across-a-sync",
	  "start:1000 N raw:000000000000000000000080010401 raw:85010800000000000030 N raw:2d02",
	  "1000-1004 1004-1008", 0 },
	{ "elements-before-the-first-sync",
	  "raw:000000000000000000000080010402 context:1000 N raw:2d02 N raw:2e01 raw:2d01",
	  "1000-1004", 0 },
	{ "commits-in-cycle-counts", "start:1000 NN raw:14 N raw:0e0105 N raw:0c00",
	  "1000-1004 1004-1008 1008-100c 100c-1010", IDR0_COMMITS_IN_CYCLES },
	{ "commit-counted-down-from-the-limit", "start:1000 NN raw:0d80 raw:2e01", "1000-1004",
	  IDR0_COMMITS_IN_CYCLES },
	{ "discard", "start:1000 NN raw:2d01 raw:0003", "1000-1004", 0 },

	{ "never-committed", "start:1000 NN raw:2d01", "1000-1004 !cut_short", 0 },
	{ "mispredict-of-a-committed-atom", "start:1000 N raw:2d01 @1004 raw:30",
	  "1000-1004 !bad_packet", 0 },
	{ "commit-of-too-many", "start:1000 N raw:2d02 sync:1000 N raw:2d01",
	  "!bad_packet 1000-1004", 0 },
	{ "absurd-cancel", "start:1000 N raw:2d01 N raw:2effffffff07 sync:1000 N raw:2d01",
	  "1000-1004 !bad_packet 1000-1004", 0 },
};

static void test_row(const void *data)
{
	g_autoptr(story_t) story = story_new();
	const struct row *row = data;

	story->units[0].config.idr8 = 8;
	if (row->idr0)
		story->units[0].config.idr0 = row->idr0;
	PROGRAM(story, "/a", "main=0", BNE(2), BNE(2), BNE(-2), BNE(-3), BR);
	story_mmap(story, "/a", 0x1000);
	story_trace(story, 0, row->packets);
	g_assert_cmpint(story_expect(story, row->events), ==, !strstr(row->events, "bad_packet"));
	g_assert_cmpstr(story->warnings->str, ==, "");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *path = g_strconcat("/speculation/", rows[i].name, NULL);

		g_test_add_data_func(path, &rows[i], test_row);
	}
	return g_test_run();
}
