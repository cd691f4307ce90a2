/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Moves to and fro through the user code of one process. All its threads share one cursor, which
 * stands between two instructions in the order of the trace.
 *
 * At first only the end of the trace has been read. replay_widen() reads more.
 */
#ifndef TRBE_ANALYSIS_REPLAY_REPLAY_H
#define TRBE_ANALYSIS_REPLAY_REPLAY_H

#include "decode/analysis/replay/program.h"
#include "decode/analysis/replay/search.h"
#include "decode/analysis/replay/window.h"

struct motion {
	bool backward;
	bool step;  /* by one instruction of @tid; or else on to a breakpoint */
	bool alone; /* GDB thinks that only @tid moves, and no other may be reported */
	int tid;
	const GArray *breakpoints; /* of u64, ascending */
};

struct halt {
	enum {
		HALT_STEPPED,
		HALT_BREAKPOINT,
		HALT_GAP,	  /* the same motion again crosses it */
		HALT_EDGE,	  /* of the trace */
		HALT_THREAD_EDGE, /* the stepping thread has no more; nothing moved */
		HALT_HORIZON,	  /* nothing moved; widen, and try again */
		HALT_INTERRUPTED, /* nothing moved */
	} reason;
	int tid;	       /* a thread whose pose is known */
	struct trbe_event gap; /* for HALT_GAP */
};

struct replay;

struct replay_setup {
	int pid, tid;		    /* as in struct trbe_replay_opts */
	struct interrupt interrupt; /* for long searches */
	u64 window_size;	    /* in ticks; 0 for the default */
};

/* Starts at the end of the trace. */
struct replay *replay_new(struct trbe_capture *capture, const struct replay_setup *setup,
			  struct trbe_error *err);
void replay_free(struct replay *replay);

/* It follows the cursor. */
struct program *replay_program(const struct replay *replay);

/* The thread to show first. */
int replay_first_thread(const struct replay *replay);

/* How the process ended, or NULL. */
const struct trbe_stop *replay_ending(const struct replay *replay);

/* Whether the trace begins where the program did, and not in the middle of its run. */
bool replay_has_start(const struct replay *replay);

/* The IDs of the threads that exist at the cursor, as int. @tid is among them in any case. */
GArray *replay_threads(struct replay *replay, int tid);

/* Where a thread is at the cursor. Returns false if the trace that has been read does not say. */
bool replay_pose(struct replay *replay, int tid, struct pose *pose);

struct halt replay_move(struct replay *replay, const struct motion *motion);

/* Whether reading more could tell more of where the thread is, or of its callers. */
bool replay_may_learn(struct replay *replay, int tid);

/* Reads further back, and leaves the cursor at the same instruction. False if interrupted. */
bool replay_widen(struct replay *replay);

#endif
