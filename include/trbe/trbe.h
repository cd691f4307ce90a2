/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libtrbe: decode Arm ETE and ETMv4 instruction trace.
 *
 * Open a capture, then either walk its events or count them. Every instruction is either in a
 * range or behind a gap that names the cause.
 *
 * Rules that hold throughout:
 * - A function that can fail returns NULL or a negative errno, and fills in @err unless that is
 *   NULL. The library never prints. It aborts only when memory runs out.
 * - An options struct may be NULL. Otherwise zero it and set .size to its sizeof, so that the
 *   program keeps working when a later release adds fields.
 * - A struct that is a member of another or of an array never changes: trbe_ids, trbe_location,
 *   trbe_range, trbe_branch, trbe_exception and trbe_gap. Nor does trbe_error.
 * - Every other struct belongs to the library, and may grow at its end. Enums may gain values.
 * - A capture and the objects made from it are for one thread at a time. Free them before it.
 * - The threads that the library starts block every signal.
 * - Names come from the capture and may hold any bytes; see trbe_printable().
 */
#ifndef TRBE_TRBE_H
#define TRBE_TRBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRBE_VERSION "0.2.0"

/* A CPU, process or thread that the capture does not identify. */
#define TRBE_NO_ID (-1)

/* An address that the trace does not hold. */
#define TRBE_NO_ADDRESS UINT64_MAX

struct trbe_error {
	int code; /* a negative errno; -EINVAL is the caller's mistake, -EBADMSG bad input */
	char message[1020]; /* the file, the cause and the remedy, as printable text */
};

/*
 * Returns @name as valid UTF-8 with no control characters; what is left out appears as \xNN.
 * Free the result with free().
 */
char *trbe_printable(const char *name);

/* Captures */

struct trbe_capture;

enum trbe_engine {
	TRBE_ENGINE_AUTO,    /* the fast walker, and OpenCSD for what that declines */
	TRBE_ENGINE_OPENCSD, /* OpenCSD alone; the results are the same */
};

#define TRBE_ALL_CPUS (~0U)

struct trbe_open_opts {
	size_t size;
	const char *symfs;  /* a folder with the traced machine's files */
	const char *buffer; /* of an Arm snapshot folder, or several as "A,B"; NULL for all */
	/* Both may be called from the library's threads, but never from two at once. */
	void (*warn)(void *context, const char *message);
	void (*progress)(void *context, uint64_t bytes_done, uint64_t bytes_total);
	void *context;
	const char *vmlinux; /* the traced kernel's ELF file, for its addresses and source lines */
	enum trbe_engine engine; /* for all that decodes the capture */
	/*
	 * Threads to decode with, counting the caller's, or TRBE_ALL_CPUS. They work ahead between
	 * the calls of a walk, so that a child of fork() must not touch the walk. With 0, counting
	 * uses all CPUs and all else only the caller's thread.
	 */
	unsigned int jobs;
	/* ELF files to try first for code and debug information, ending with NULL; or NULL. */
	const char *const *binaries;
	const char *sources; /* a folder with source files that have moved since the build */
};

/* Opens a perf.data file or folder, an Arm snapshot folder, or "-" for standard input. */
struct trbe_capture *trbe_open(const char *path, const struct trbe_open_opts *opts,
			       struct trbe_error *err);

/*
 * Opens a capture that is still being recorded on this machine; @name is for messages. Its trace
 * is handed out once, to one trbe_events or trbe_counts, and then freed.
 */
struct trbe_capture *trbe_open_stream(const char *name, const struct trbe_open_opts *opts,
				      struct trbe_error *err);

/*
 * Adds whole records to a stream, in the form that follows the 16-byte header of a perf.data
 * pipe; an AUXTRACE record and its trace come in one call. Trace can be decoded after the second
 * FINISHED_ROUND that follows it. A @size of 0 ends the stream and releases the rest.
 */
int trbe_feed(struct trbe_capture *capture, const void *records, size_t size,
	      struct trbe_error *err);

void trbe_close(struct trbe_capture *capture);

struct trbe_counts_opts;

struct trbe_pack_opts {
	size_t size;
	/* Called for each file that the trace needs and that was not found. */
	void (*missing)(void *context, const char *name, const char *problem);
	void *context;
	const struct trbe_counts_opts *counts; /* for the decode that finds those files */
};

/*
 * Writes the capture, and every file that its trace needs, to @folder, which trbe_open() then
 * reads on any machine. The folder must be absent or empty, and appears whole or not at all.
 * Returns the number of files written; a missing one is no failure.
 */
int trbe_pack(struct trbe_capture *capture, const char *folder, const struct trbe_pack_opts *opts,
	      struct trbe_error *err);

/* Stops: how a process ended, and the other moments at which the recorder looked at it */

enum trbe_stop_kind {
	TRBE_STOP_ATTACH,    /* the recorder attached to it */
	TRBE_STOP_SNAPSHOT,  /* a snapshot was asked for, or the end of the recording */
	TRBE_STOP_CALL,	     /* it called the function that was to end the recording */
	TRBE_STOP_SLOW_CALL, /* it returned from a call that took too long */
	TRBE_STOP_CRASH,     /* it died of a signal that dumps core */
	TRBE_STOP_KILLED,    /* it died of another signal */
	TRBE_STOP_EXIT,
};

struct trbe_stop {
	enum trbe_stop_kind kind;
	int pid;
	int tid;		/* the thread that crashed or called, or TRBE_NO_ID */
	int signal;		/* that it died of, or 0 */
	int code;		/* that signal's si_code; 0 if unknown */
	int exit_status;	/* for TRBE_STOP_EXIT */
	uint64_t time;		/* as in struct trbe_event */
	uint64_t fault_address; /* si_addr of a fault, or TRBE_NO_ADDRESS */
	uint64_t pc;		/* of @tid, or TRBE_NO_ADDRESS */
	uint64_t call_begin;	/* the time at which a slow call began */
	const char *function;	/* of a call, or NULL */
};

/* The stops in time order, and then NULL. Only trbe_record_start() writes any. */
const struct trbe_stop *trbe_stop_at(struct trbe_capture *capture, size_t index);

/*
 * How the capture ended: the last crash; if there is none, the last call or slow call; or else
 * the last exit, kill or snapshot. NULL if the capture does not say.
 */
const struct trbe_stop *trbe_final_stop(struct trbe_capture *capture);

/* Names such as "slow_call" and "SIGSEGV". A signal that has none gives NULL. */
const char *trbe_stop_name(enum trbe_stop_kind kind);
const char *trbe_signal_name(int signal);

/*
 * Printable text such as "thread 7 (worker) of process 5 crashed with SIGABRT". @thread_name may
 * be NULL. Free the result with free().
 */
char *trbe_stop_text(const struct trbe_stop *stop, const char *thread_name);

/* Clocks */

/* Every time that the library takes or gives is on perf's clock, unless an option names another. */
enum trbe_clock {
	TRBE_CLOCK_PERF,
	TRBE_CLOCK_MONOTONIC,
	TRBE_CLOCK_WALL, /* CLOCK_REALTIME, as it was set at the recording's end */
};

/* Fails with -ENOTSUP unless the capture's times can be put on @clock. */
int trbe_check_clock(struct trbe_capture *capture, enum trbe_clock clock, struct trbe_error *err);

/* From perf's clock to one that has passed the check, and back. 0 stays 0. */
uint64_t trbe_time_on(struct trbe_capture *capture, enum trbe_clock clock, uint64_t time);
uint64_t trbe_time_from(struct trbe_capture *capture, enum trbe_clock clock, uint64_t time);

/* Code */

/* A program, a library, the kernel or a stretch of JIT code. */
struct trbe_image;

struct trbe_location {
	uint64_t address;	  /* as executed */
	struct trbe_image *image; /* NULL if no code is known there */
	uint64_t image_address;	  /* as linked, and as objdump shows it */
};

/* A function. One that has lost its symbol is known by its entry in the unwind tables. */
struct trbe_symbol {
	const char *name;	  /* demangled; if it is unnamed, its start as in "0x4a20" */
	uint64_t start;		  /* an image address */
	uint64_t end;		  /* exclusive */
	const char *short_name;	  /* without templates and parameters; or as in "xz+0x4a20" */
	const char *linkage_name; /* as the file has it; NULL if it is unnamed */
	bool inlined; /* it stands for all of a function's inlined copies, and has no addresses */
};

/* The image's path on the traced machine, or a name such as "[vdso]". */
const char *trbe_image_name(const struct trbe_image *image);

/* The function that holds @location, or NULL. */
const struct trbe_symbol *trbe_symbol_at(const struct trbe_location *location);

struct trbe_source {
	const char *file; /* as the compiler saw it */
	unsigned int line;
	unsigned int discriminator; /* tells the blocks of one line apart; mostly 0 */
};

/*
 * The line that @location was compiled from, or NULL; for inlined code, the innermost. The first
 * call for an image looks for its debug file. The result lives as long as the capture.
 */
const struct trbe_source *trbe_source_at(const struct trbe_location *location);

/* One copy of a function that the compiler has put in the place of a call. */
struct trbe_inline {
	const struct trbe_symbol *function;
	const struct trbe_source *call;	 /* or NULL */
	const struct trbe_inline *outer; /* the copy that made the call, or NULL */
};

/* The innermost that holds @location, or NULL. It is found and lives as a source line does. */
const struct trbe_inline *trbe_inline_at(const struct trbe_location *location);

/* The code at @location, with the number of bytes that follow in @size; or NULL. */
const uint8_t *trbe_code_at(const struct trbe_location *location, size_t *size);

/* Loss */

enum trbe_cause {
	TRBE_CAUSE_WRAP,
	TRBE_CAUSE_RING_FULL,
	TRBE_CAUSE_FAULT,
	TRBE_CAUSE_OVERRUN,
	TRBE_CAUSE_OVERFLOW,
	TRBE_CAUSE_LOST_RECORDS,
	TRBE_CAUSE_MISSING_TRACE,
	TRBE_CAUSE_CUT_SHORT,
	TRBE_CAUSE_NO_SYNC,
	TRBE_CAUSE_BAD_PACKET,
	TRBE_CAUSE_INCONSISTENT,
	TRBE_CAUSE_NO_PATH,
	TRBE_CAUSE_UNSUPPORTED,
	TRBE_CAUSE_MISSING_IMAGE,
	TRBE_CAUSE_MISMATCHED_IMAGE,
	TRBE_CAUSE_AMBIGUOUS_IMAGE,
	TRBE_CAUSE_UNMAPPED,
	TRBE_CAUSE_UNKNOWN_THREAD,
	TRBE_CAUSE_CHANGED_CODE,
	TRBE_CAUSE_UNTRACED,
	TRBE_CAUSE_PROTECTED_PROGRAM,
	TRBE_CAUSE_OUTLIVED,
	TRBE_CAUSE_OVERWRITTEN,
};

/* A name such as "ring_full", a sentence on what happened, and one on what to do about it. */
const char *trbe_cause_name(enum trbe_cause cause);
const char *trbe_cause_meaning(enum trbe_cause cause);
const char *trbe_cause_remedy(enum trbe_cause cause);

/* Events */

enum trbe_event_type {
	TRBE_EVENT_RANGE,     /* consecutive instructions ran */
	TRBE_EVENT_BRANCH,    /* the last of them was a taken branch */
	TRBE_EVENT_EXCEPTION, /* an interrupt, a system call or a fault */
	TRBE_EVENT_GAP,	      /* trace was lost */
	TRBE_EVENT_PAUSE,     /* tracing stopped on purpose; the next range may start anywhere */
};

enum trbe_branch_kind {
	TRBE_BRANCH_NONE,
	TRBE_BRANCH_JUMP,
	TRBE_BRANCH_CONDITIONAL,
	TRBE_BRANCH_CALL,
	TRBE_BRANCH_INDIRECT_JUMP,
	TRBE_BRANCH_INDIRECT_CALL,
	TRBE_BRANCH_RETURN,
	TRBE_BRANCH_EXCEPTION_RETURN,
};

enum trbe_isa {
	TRBE_ISA_A64,
	TRBE_ISA_A32,
	TRBE_ISA_T32,
};

struct trbe_range {
	struct trbe_location start;
	uint64_t end; /* an address as executed; exclusive */
	uint32_t instructions;
	enum trbe_isa isa;
	enum trbe_branch_kind kind; /* of the last instruction */
	uint8_t last_size;	    /* its size in bytes */
	bool taken;		    /* it is a branch, and was taken */
};

struct trbe_branch {
	struct trbe_location from;
	struct trbe_location to; /* TRBE_NO_ADDRESS if the trace ends before an indirect target */
	enum trbe_branch_kind kind;
};

struct trbe_exception {
	uint64_t return_address; /* or TRBE_NO_ADDRESS */
	unsigned int type;	 /* as the trace unit numbers them */
};

struct trbe_gap {
	enum trbe_cause cause;
	uint64_t bytes;		  /* of trace that was skipped; 0 if unknown */
	uint64_t address;	  /* of the code at fault, or TRBE_NO_ADDRESS */
	struct trbe_image *image; /* the one at fault, or NULL */
	bool bridged;		  /* the events that follow it, marked as inferred, fill it */
};

struct trbe_event {
	enum trbe_event_type type;
	int cpu;
	int pid;
	int tid;
	uint64_t time;	   /* the nearest timestamp, in nanoseconds of perf's clock; 0 if unknown */
	uint64_t position; /* how far the trace had come in its AUX ring or buffer, in bytes */
	union {
		struct trbe_range range;
		struct trbe_branch branch;
		struct trbe_exception exception;
		struct trbe_gap gap;
	};
	bool inferred;	  /* from branch records and not from the trace; only with .bridge */
	uint64_t cycles;  /* that the unit counted since the last event that has any; mostly 0 */
	uint64_t handler; /* where an exception went, if the trace says; or TRBE_NO_ADDRESS */
};

const char *trbe_branch_name(enum trbe_branch_kind kind);
const char *trbe_exception_name(unsigned int type);

/* The last name of a thread, or NULL. */
const char *trbe_thread_name(struct trbe_capture *capture, int tid);

struct trbe_events;

enum trbe_flag {
	/* Inlined code belongs to the function that it came from, and not to the one that it is in. */
	TRBE_INLINED = 1 << 0,
	/*
	 * Counts have cycles too, if the unit counted them, which makes counting slower; folded stacks
	 * have them in place of instructions. Each count is shared evenly by its instructions.
	 */
	TRBE_CYCLES = 1 << 1,
};

struct trbe_ids {
	const int *ids;
	size_t count; /* 0 selects all */
};

struct trbe_period {
	uint64_t from;
	uint64_t until; /* exclusive; 0 for no end */
};

/*
 * A selection. An event must pass each part that is not zero, but a gap is kept if it may hide
 * something that would have passed. The library copies what the fields point to.
 */
struct trbe_events_opts {
	size_t size;
	struct trbe_ids pids;
	struct trbe_ids tids;
	struct trbe_ids cpus;
	uint64_t from;	      /* a time, as in struct trbe_event */
	uint64_t until;	      /* exclusive */
	const char *function; /* with or without its parameters; * and ? are wildcards */
	/* Fill gaps at wraps from BRBE's snapshots. Fails with -ENODATA if the capture has none. */
	bool bridge;
	uint8_t padding[7]; /* ignored */
	/* Of all that, only the end that has this many taken branches. Not for a stream. */
	uint64_t last;
	/* More names like @function, ending with NULL. An event passes if any of them does. */
	const char *const *functions;
	/* In place of @from and @until: the times in any of these, which may overlap. */
	const struct trbe_period *periods;
	size_t nr_periods;
	uint64_t flags; /* of enum trbe_flag */
};

/* Walks a capture's events in time order; a thread's events come in the order in which it ran. */
struct trbe_events *trbe_events_new(struct trbe_capture *capture,
				    const struct trbe_events_opts *opts, struct trbe_error *err);

/*
 * The next event, valid until the next call, or NULL at the end. On a stream, NULL means that
 * there is none yet.
 */
const struct trbe_event *trbe_events_next(struct trbe_events *events);

void trbe_events_free(struct trbe_events *events);

/* As trbe_code_at(), but the code that @event's range ran there, even if that had been patched. */
const uint8_t *trbe_event_code(struct trbe_capture *capture, const struct trbe_event *event,
			       const struct trbe_location *location, size_t *size);

/* Packets */

struct trbe_packet {
	int cpu;
	uint64_t position; /* as in struct trbe_event */
	const uint8_t *bytes;
	size_t size;
	const char *text; /* as OpenCSD describes it */
};

/* Calls @visit for each packet, until it returns other than 0. Returns that value, or 0. */
int trbe_for_each_packet(struct trbe_capture *capture,
			 int (*visit)(void *context, const struct trbe_packet *packet),
			 void *context);

/* Counts */

struct trbe_counts;

/* A field that is not zero overrides the one that the capture was opened with. */
struct trbe_counts_opts {
	size_t size;
	enum trbe_engine engine;
	unsigned int jobs;
	uint64_t flags; /* of enum trbe_flag */
};

struct trbe_totals {
	uint64_t instructions;
	uint64_t ranges;
	uint64_t taken_branches;
	uint64_t exceptions;
	uint64_t gaps;
	uint64_t trace_bytes;
	uint64_t overwritten_bytes; /* history that no snapshot holds; this is not loss */
	uint64_t aux_records;
	uint64_t aux_wraps;	    /* records that a wrap ended */
	uint64_t aux_truncated;	    /* records flagged PERF_AUX_FLAG_TRUNCATED */
	uint64_t accelerated_bytes; /* of trace_bytes, those that the walker decoded */
	uint64_t cycles; /* here and below, 0 without TRBE_CYCLES or without cycle counts */
};

/* The rest of trace_bytes, which went to OpenCSD. */
struct trbe_decline {
	const char *reason; /* a name such as "aarch32" */
	uint64_t bytes;
};

struct trbe_function {
	struct trbe_image *image;
	const struct trbe_symbol *symbol; /* NULL for all of the image's code that is in none */
	uint64_t instructions;
	uint64_t entries; /* times that its first instruction ran; 0 if it is inlined */
	uint64_t cycles;
};

struct trbe_thread {
	int pid;
	int tid;
	const char *comm; /* or NULL */
	uint64_t instructions;
	uint64_t cycles;
};

/* The gaps that share a cause, a CPU and an image. */
struct trbe_loss {
	enum trbe_cause cause;
	int cpu;
	struct trbe_image *image; /* or NULL */
	const char *detail;	  /* what is wrong with that image, or NULL */
	uint64_t gaps;
	uint64_t bytes; /* of trace that was skipped, where that is known */
};

struct trbe_counts *trbe_counts_new(struct trbe_capture *capture,
				    const struct trbe_counts_opts *opts, struct trbe_error *err);

/*
 * Opens and counts what trbe_open() takes, or reads a counts file, which has no threads and no
 * losses but the number of its gaps. The result owns its capture.
 */
struct trbe_counts *trbe_counts_open(const char *path, const struct trbe_open_opts *open,
				     const struct trbe_counts_opts *opts, struct trbe_error *err);

struct trbe_capture *trbe_counts_capture(const struct trbe_counts *counts);

/* Decodes and counts all the trace that is not counted yet. Earlier results become invalid. */
void trbe_counts_update(struct trbe_counts *counts);

/* Functions and threads come hottest first, losses and declines by cause. NULL ends each. */
const struct trbe_totals *trbe_counts_totals(struct trbe_counts *counts);
const struct trbe_function *trbe_counts_function(struct trbe_counts *counts, size_t index);
const struct trbe_thread *trbe_counts_thread(struct trbe_counts *counts, size_t index);
const struct trbe_loss *trbe_counts_loss(struct trbe_counts *counts, size_t index);
const struct trbe_decline *trbe_counts_decline(struct trbe_counts *counts, size_t index);

void trbe_counts_free(struct trbe_counts *counts);

#ifdef __cplusplus
}
#endif

#endif
