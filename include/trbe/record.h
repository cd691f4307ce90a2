/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libtrbe: record trace on this machine, into a file or straight into the decoder.
 *
 * The rules at the top of trbe.h hold here too. The library starts threads of its own, which
 * block every signal.
 */
#ifndef TRBE_RECORD_H
#define TRBE_RECORD_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Recordings */

struct trbe_recording;

/*
 * A function is given as "NAME", for one in the program or a library that it has loaded or links
 * to, or as "NAME@FILE".
 */
struct trbe_record_opts {
	size_t size;

	/* Where the trace goes: one of these, or both. */
	const char *output;	     /* a path, or "-" for standard output */
	struct trbe_capture *stream; /* from trbe_open_stream() */

	/* What to trace. The recording ends with the process, if there is one. */
	int pid;	     /* with its threads, and the children that it starts */
	const char *program; /* @pid waits to execute this file, and is traced from then on */
	const char *cpus;    /* all that runs on these CPUs instead: "0,2-3", or "all" */
	bool kernel;	     /* the kernel too; @output becomes a folder that holds its text */

	/* How. */
	bool lossless;		/* make the traced program wait rather than lose trace */
	bool cycles;		/* add cycle counts */
	bool return_stack;	/* leave out the return addresses that a decoder can predict */
	bool branch_broadcast;	/* add the targets of direct branches */
	size_t ring_size;	/* bytes on each CPU, a power of two; 0 for the default */
	bool branches;		/* add BRBE's samples and, if allowed, its snapshots at wraps */
	uint64_t branch_period; /* cycles between two samples; 0 for the default */

	/* Which parts. */
	const char *const *functions; /* only these; the list ends with NULL */
	const char *start;	      /* in each thread, only from a call of this function... */
	const char *stop;	      /* ...to a call of this one */
	uint64_t duty_on_ns;	      /* only for this long... */
	uint64_t duty_period_ns;      /* ...in every period */
	bool snapshot;		 /* only what the rings hold at each snapshot, and at the end */
	const char *snapshot_at; /* as @snapshot, and end when this function is called */

	void (*warn)(void *context, const char *message);
	void *context;

	bool no_watermark;  /* run the buffer in FILL mode, which loses some trace at each wrap */
	uint8_t padding[7]; /* ignored */

	/* Of all that runs on @cpus, only what is in this cgroup or below it. NULL @cpus is "all". */
	const char *cgroup;

	/*
	 * Keep the registers and the callers of @pid's threads: on attaching, at each snapshot and at
	 * a crash. Threads are then under ptrace for a moment, so wait for @pid only after the end.
	 */
	bool callers;
	/* Catch crashes by keeping @pid under ptrace all along, which takes no privilege. */
	bool ptrace;
	uint8_t more_padding[2]; /* ignored */

	/* As @snapshot, with one after each call of @slow_function that lasts over @slow_ns. */
	unsigned int slow_calls; /* how many end the recording; 0 for one */
	const char *slow_function;
	uint64_t slow_ns;
};

enum trbe_ending {
	TRBE_ENDING_STOPPED, /* by trbe_record_stop(), or by an error */
	TRBE_ENDING_EXITED,  /* the process ended */
	TRBE_ENDING_CALLED,  /* the function @snapshot_at was called */
	TRBE_ENDING_CRASHED, /* before that, a process died of a signal that dumps core */
	TRBE_ENDING_SLOW,    /* there have been @slow_calls slow calls */
};

/* What the kernel said while recording. Decoding can find further gaps. */
struct trbe_record_summary {
	enum trbe_ending ending;
	uint64_t trace_bytes;
	uint64_t snapshots;
	uint64_t wraps;
	uint64_t ring_full;
	uint64_t faults;
	uint64_t lost_records;
	/* The gaps with the causes of these names. */
	uint64_t untraced;
	uint64_t protected_programs;
	uint64_t outlived;

	/* As trbe_final_stop(), and the name of its thread or NULL. Both last as the recording does. */
	const struct trbe_stop *final_stop;
	const char *final_thread;
	bool final_callers; /* its threads' callers were kept */

	/* Of @slow_function's calls: those that were timed, the slow ones, and the longest time. */
	uint64_t timed_calls;
	uint64_t slow_calls;
	uint64_t longest_ns;
	uint64_t untimed_calls; /* those whose end was not seen, or that a snapshot overlapped */
};

/*
 * Starts to trace, and to drain the rings in the background. An earlier capture at @output is
 * renamed to end in ".old". The strings in @opts must last as long as the recording.
 */
struct trbe_recording *trbe_record_start(const struct trbe_record_opts *opts,
					 struct trbe_error *err);

/*
 * Waits for more trace, and passes it to the output and the stream. Returns 1 while more will
 * follow, and 0 at the end. After an error the recording is over, and its file is readable.
 */
int trbe_record_wait(struct trbe_recording *recording, struct trbe_error *err);

/* Ask for the end, or for a snapshot. Both are safe in any thread and in a signal handler. */
void trbe_record_stop(struct trbe_recording *recording);
void trbe_record_snapshot(struct trbe_recording *recording);

/* NULL until the recording is over. */
const struct trbe_record_summary *trbe_record_summary(struct trbe_recording *recording);

/* Ends the recording first, if need be. */
void trbe_record_free(struct trbe_recording *recording);

/* Sections: a thread traces parts of its own execution */

struct trbe_section;

struct trbe_section_opts {
	size_t size;
	const char *output; /* a perf.data file to write as well, or NULL */
	size_t ring_size;   /* a power of two; 0 for the default */
};

/* Prepares to trace the calling thread, in user space. */
struct trbe_section *trbe_section_new(const struct trbe_section_opts *opts, struct trbe_error *err);

/*
 * Turn tracing on and off, any number of times, with one system call each. A few of their own
 * instructions are traced. The trace is kept in memory.
 */
int trbe_section_begin(struct trbe_section *section);
int trbe_section_end(struct trbe_section *section);

/* Ends tracing for good, and returns the trace as a stream that belongs to the section. */
struct trbe_capture *trbe_section_finish(struct trbe_section *section, struct trbe_error *err);

void trbe_section_free(struct trbe_section *section);

/* Diagnosis */

enum trbe_verdict {
	TRBE_VERDICT_OK,
	TRBE_VERDICT_LIMITED, /* tracing works, but not all of it */
	TRBE_VERDICT_BLOCKED, /* nothing can be traced */
};

struct trbe_finding {
	const char *topic; /* "hardware", "driver", "permission", "memory", "lossless" or "brbe" */
	enum trbe_verdict verdict;
	const char *text;
	const char *remedy; /* or NULL */
};

/* Examines this machine and calls @visit for each finding. Returns whether this user can trace. */
bool trbe_diagnose(void (*visit)(void *context, const struct trbe_finding *finding), void *context);

#ifdef __cplusplus
}
#endif

#endif
