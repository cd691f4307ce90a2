/* SPDX-License-Identifier: GPL-2.0 */
/* libtrbe: how a capture came to its end, such as a crash. The rules of trbe.h hold. */
#ifndef TRBE_HISTORY_H
#define TRBE_HISTORY_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

struct trbe_history;
struct trbe_stack;

struct trbe_history_opts {
	size_t size;
	int tid; /* the thread to tell of; 0 for the one that crashed, or else ran last */
	/* Decode all of a large capture, for callers and threads that its end does not show. */
	bool all;
	uint8_t padding[3]; /* ignored */
};

/*
 * Decodes as little of the capture's end as tells the story. Not for a stream. Fails with -ENODATA
 * if nothing is known of the thread. All results live as long as the history.
 */
struct trbe_history *trbe_history_new(struct trbe_capture *capture,
				      const struct trbe_history_opts *opts, struct trbe_error *err);
void trbe_history_free(struct trbe_history *history);

/* Whether the start of the trace was left out, so that .all might name more callers. */
bool trbe_history_is_partial(const struct trbe_history *history);

struct trbe_stack_frame {
	struct trbe_location location; /* of its call, or of the instruction that it stopped at */
	const struct trbe_symbol *symbol; /* or NULL */
	const struct trbe_source *source; /* or NULL */
	bool inlined;			  /* into the next frame, which has the same location */
	bool interrupted; /* by a signal or exception; the frame before handles it */
	bool after_hole;  /* frames may be missing between the one before and this */
};

/* The frames come innermost first, and then NULL. */
const struct trbe_stack_frame *trbe_stack_frame(const struct trbe_stack *stack, size_t index);

/* Whether the last frame is the first of its thread or coroutine. */
bool trbe_stack_is_whole(const struct trbe_stack *stack);

struct trbe_history_thread {
	int pid;
	int tid;
	/* Where it was to go on, or TRBE_NO_ADDRESS. With no code there, the stack begins at the branch. */
	uint64_t pc;
	const struct trbe_stack *stack;
	const uint8_t *
		opcode; /* the four bytes of its first frame's instruction, if that is A64; or NULL */
	const struct trbe_exception *exception; /* that its trace ends with, or NULL */
	const struct trbe_gap
		*gap; /* if set, the stack is from before this, and it may have run on */
};

/* First the thread that the history is of, then the others of its process, and then NULL. */
const struct trbe_history_thread *trbe_history_thread(const struct trbe_history *history,
						      size_t index);

/* A taken branch of the first thread. The branches of a loop are given once. */
struct trbe_history_branch {
	struct trbe_branch branch;
	uint64_t repeats;	    /* how many times in a row its loop ran; 1 outside loops */
	unsigned int loop_size;	    /* for the newest branch of a loop, the branches in it; or 0 */
	bool at_least;		    /* the loop began before the oldest branch that was looked at */
	const struct trbe_gap *gap; /* that came just before it, or NULL */
};

/* Both come newest first, and then NULL. The second has only calls, and finds the loops in those. */
const struct trbe_history_branch *trbe_history_branch(struct trbe_history *history, size_t index);
const struct trbe_history_branch *trbe_history_call(struct trbe_history *history, size_t index);

enum trbe_misstep_kind {
	TRBE_MISSTEP_BAD_RETURN, /* a return did not go back to its caller */
	TRBE_MISSTEP_WILD_JUMP,	 /* a branch went to where there is no code */
};

struct trbe_misstep {
	enum trbe_misstep_kind kind;
	struct trbe_branch branch;
	struct trbe_location expected; /* where a bad return should have gone; or TRBE_NO_ADDRESS */
	const struct trbe_stack *stack; /* at the branch */
};

const char *trbe_misstep_name(enum trbe_misstep_kind kind);

/* The first thread's last few, newest first, and then NULL. */
const struct trbe_misstep *trbe_history_misstep(const struct trbe_history *history, size_t index);

#ifdef __cplusplus
}
#endif

#endif
