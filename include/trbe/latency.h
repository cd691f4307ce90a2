/* SPDX-License-Identifier: GPL-2.0 */
/* libtrbe: what each call of a function cost, and why the slowest were slow. The rules of trbe.h hold. */
#ifndef TRBE_LATENCY_H
#define TRBE_LATENCY_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

enum trbe_cost {
	TRBE_COST_TIME,	  /* in nanoseconds, from the call to its return, waits included */
	TRBE_COST_CYCLES, /* of the traced instructions, to within the unit's counting threshold */
	TRBE_COST_INSTRUCTIONS,
};

/* A best guess, and bounds on the truth. This struct never changes. */
struct trbe_estimate {
	uint64_t value;
	uint64_t at_least;
	uint64_t at_most;
};

/* Where a call's time can go. */
enum trbe_delay {
	TRBE_DELAY_NONE,
	TRBE_DELAY_WORK,  /* it ran more instructions */
	TRBE_DELAY_STALL, /* it ran much the same ones more slowly */
	TRBE_DELAY_SYSTEM_CALL,
	TRBE_DELAY_FAULT, /* or a trap */
	TRBE_DELAY_INTERRUPT,
	TRBE_DELAY_WAIT, /* the thread blocked, and then waited for a CPU */
	TRBE_DELAY_PREEMPTED,
};

/* A name such as "system_call". */
const char *trbe_delay_name(enum trbe_delay delay);

/* Something that a call did more of than a typical call. Each number is the excess, or 0. */
struct trbe_extra {
	enum trbe_delay kind; /* TRBE_DELAY_WORK for a function */
	/* The function; for the other kinds the innermost, or NULL if they may strike anywhere. */
	const char *name;
	struct trbe_image *image;
	/* For the other kinds, the functions from the measured one to @name, ending with NULL. */
	const char *const *stack;
	uint64_t count;		     /* of calls, system calls, faults, interrupts or waits */
	uint64_t instructions;	     /* the function's own */
	uint64_t total_instructions; /* with all that it called */
	uint64_t nanoseconds;	     /* an estimate; a system call's does not include its waits */
};

struct trbe_call {
	uint64_t index; /* from 0, in the order of their starts; a call that is cut has one too */
	int pid;
	int tid;
	uint64_t instructions;
	uint64_t cycles;
	struct trbe_estimate start; /* on the clock that was asked for */
	struct trbe_estimate nanoseconds;
	uint64_t waiting;   /* of those nanoseconds, how many the thread was blocked */
	uint64_t preempted; /* and how many it was ready to run */

	/* The rest is only for the slowest calls. */
	enum trbe_delay cause;		  /* what adds most to its time, if that is known */
	const struct trbe_extra *culprit; /* the one of @extras that best names that, or NULL */
	/* Functions by their own instructions, then the rest by time, largest first. NULL ends it. */
	const struct trbe_extra *const *extras;
};

struct trbe_latency_totals {
	uint64_t calls; /* that were seen whole; only these are measured */
	uint64_t cut;	/* by a gap, the selection, or an end of the trace */
	uint64_t gaps;	/* in the selected trace; whole calls may be lost in them */
	enum trbe_cost ranked_by;
	bool has_time;
	bool has_cycles;
	bool has_waits; /* there are context-switch records; if not, a wait is in its system call */
};

struct trbe_latency_opts {
	size_t size;
	/*
	 * It must name a function. Each call counts, also one inside another, and lasts until it
	 * returns to its caller, through any tail calls.
	 */
	const struct trbe_events_opts *selection;
	enum trbe_clock clock;
	enum trbe_cost rank_by; /* if the capture lacks it, the next one that it has */
	size_t slowest;		/* how many calls to explain */
	/* If set, it is shown each whole call soon after its end. */
	void (*visit)(void *context, const struct trbe_call *call);
	void *context;
};

struct trbe_latency;

/* Decodes the capture. All that the result gives lives as long as it does. Not for a stream. */
struct trbe_latency *trbe_latency_new(struct trbe_capture *capture,
				      const struct trbe_latency_opts *opts, struct trbe_error *err);

const struct trbe_latency_totals *trbe_latency_totals(struct trbe_latency *latency);

/*
 * The least cost that @percent of the calls do not exceed; 0 gives the minimum. Only time has
 * bounds other than its value. All is 0 if there are no calls.
 */
struct trbe_estimate trbe_latency_percentile(struct trbe_latency *latency, enum trbe_cost cost,
					     double percent);

struct trbe_bucket {
	uint64_t from;
	uint64_t until; /* exclusive */
	uint64_t calls;
};

/* A histogram in steps of 1, 2, 5, 10, from the cheapest call to the dearest. NULL ends it. */
const struct trbe_bucket *trbe_latency_bucket(struct trbe_latency *latency, enum trbe_cost cost,
					      size_t index);

/* The slowest call comes first. NULL ends them. */
const struct trbe_call *trbe_latency_slowest(struct trbe_latency *latency, size_t index);

/*
 * Writes one self-contained page, as trbe_write_html() does. If @command is not NULL, each slow
 * call shows it, followed by the call's index.
 */
int trbe_write_latency_html(struct trbe_latency *latency, const char *command, const char *path,
			    struct trbe_error *err);

void trbe_latency_free(struct trbe_latency *latency);

#ifdef __cplusplus
}
#endif

#endif
