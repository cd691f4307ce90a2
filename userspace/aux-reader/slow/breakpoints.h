/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hardware breakpoints on a function in one process, and in those that it forks. One is at the
 * function's start. The others are at its return instructions if that catches every exit. If not,
 * they are at the return addresses of its latest calls.
 */
#ifndef TRBE_AUX_READER_SLOW_BREAKPOINTS_H
#define TRBE_AUX_READER_SLOW_BREAKPOINTS_H

#include "userspace/aux-reader/slow/exits.h"
#include "userspace/aux-reader/slow/hit_rings.h"

struct breakpoint {
	u64 address; /* or 0 while it is off */
	u64 wanted;  /* when a call last began that will return there */
	GArray *fds; /* one for each CPU and each thread that there was at first */
};

struct breakpoints {
	int pid;
	u64 function; /* its address */
	bool follows_callers;
	unsigned int count;
	struct breakpoint all[1 + MAX_EXITS];
	GArray *ids; /* of the events, ascending */
};

/* How many breakpoints a thread can have here, up to the most that are of use. */
unsigned int breakpoints_available(struct hit_rings *rings);

/* Returns 0 or a negative errno. It uses no more than @available. */
int breakpoints_set(struct breakpoints *set, struct hit_rings *rings, int pid, u64 function,
		    const struct exits *exits, unsigned int available);
void breakpoints_clear(struct breakpoints *set);

bool breakpoints_own(const struct breakpoints *set, u64 id);

/* Whether any thread still has them. */
bool breakpoints_in_use(const struct breakpoints *set);

/* Sees to it that the end of the call that began at @start will be a hit. */
void breakpoints_expect_return(struct breakpoints *set, const struct hit *start);

#endif
