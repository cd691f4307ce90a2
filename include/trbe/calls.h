/* SPDX-License-Identifier: GPL-2.0 */
/* libtrbe: call stacks, and the pictures that are drawn from them. The rules of trbe.h hold. */
#ifndef TRBE_CALLS_H
#define TRBE_CALLS_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A stack that would grow deeper starts afresh, with a warning. */
#define TRBE_MAX_DEPTH 4096

/* How a function came to be on the stack. */
enum trbe_entry {
	TRBE_ENTRY_CALL,
	TRBE_ENTRY_TAIL_CALL, /* it took its caller's place */
	TRBE_ENTRY_JUMP,      /* into its middle, or into a function's cold part */
	TRBE_ENTRY_HANDLER,   /* of an exception or a signal */
	TRBE_ENTRY_START,     /* it is the program's entry point */
	TRBE_ENTRY_UNSEEN,    /* the trace does not show how */
	TRBE_ENTRY_INLINED,   /* it is a copy in the function below; only with TRBE_INLINED */
	TRBE_ENTRY_RESUMED,   /* the thread has switched back to the stack that it is on */
};

const char *trbe_entry_name(enum trbe_entry entry);

struct trbe_frame {
	struct trbe_location location;	  /* of the first instruction that it was seen to run */
	const struct trbe_symbol *symbol; /* or NULL */
	enum trbe_entry entry;
	bool detached; /* its caller is unknown, and need not be the frame below */
};

enum trbe_step_type {
	TRBE_STEP_ENTER,
	TRBE_STEP_LEAVE,
	TRBE_STEP_RUN,	 /* instructions ran in the frame; several may come in a row */
	TRBE_STEP_EVENT, /* an exception, a gap or a pause */
};

struct trbe_step {
	enum trbe_step_type type;
	int cpu;
	int pid;
	int tid;
	uint64_t time;	    /* as in struct trbe_event */
	unsigned int depth; /* the number of frames below this one, or below the event */
	/* ENTER: the frame is older than the selection. LEAVE: its end was not seen. */
	bool cut;
	uint64_t instructions;		/* RUN: how many. LEAVE: all since the ENTER. */
	const struct trbe_frame *frame; /* NULL for an event */
	const struct trbe_event *event; /* NULL otherwise */
};

struct trbe_calls;

/*
 * Walks a capture as calls. Each thread's ENTER and LEAVE steps nest, and pair up by the end.
 * Here, selecting a function selects all that it calls as well. @opts cannot have .bridge or
 * .last.
 */
struct trbe_calls *trbe_calls_new(struct trbe_capture *capture, const struct trbe_events_opts *opts,
				  struct trbe_error *err);

/* The next step, valid until the next call, or NULL as for trbe_events_next(). */
const struct trbe_step *trbe_calls_next(struct trbe_calls *calls);

void trbe_calls_free(struct trbe_calls *calls);

/*
 * Each of these writes @path, or standard output for "-", and replaces a file only on success.
 * All but the last fail with -ENODATA if no instruction is selected.
 */

/* Calls over time, in the Trace Event JSON that Perfetto opens. */
int trbe_write_timeline(struct trbe_capture *capture, const struct trbe_events_opts *opts,
			const char *path, struct trbe_error *err);

enum trbe_timeline_format {
	TRBE_TIMELINE_JSON,
	TRBE_TIMELINE_PERFETTO, /* its protobuf, which is about a seventh of the size */
};

struct trbe_timeline_opts {
	size_t size;
	const struct trbe_events_opts *selection; /* or NULL */
	enum trbe_timeline_format format;
	enum trbe_clock clock;
	uint64_t min_duration;	/* in nanoseconds; all that is shorter is left out, but for gaps */
	unsigned int max_depth; /* if not 0, calls with this many frames below them are left out */
	bool one_call;	    /* only the call of the selected function that has the index @call */
	uint8_t padding[3]; /* ignored */
	uint64_t call;	    /* as in struct trbe_call */
};

/* The same with more choice. It fails with -ERANGE if the options leave nothing to draw. */
int trbe_write_timeline_opts(struct trbe_capture *capture, const struct trbe_timeline_opts *opts,
			     const char *path, struct trbe_error *err);

/* A line for each stack, "thread;outer;inner instructions", for flame-graph tools. */
int trbe_write_folded(struct trbe_capture *capture, const struct trbe_events_opts *opts,
		      const char *path, struct trbe_error *err);

/* A report as one self-contained page. It brings @counts up to date. */
int trbe_write_html(struct trbe_counts *counts, const char *path, struct trbe_error *err);

#ifdef __cplusplus
}
#endif

#endif
