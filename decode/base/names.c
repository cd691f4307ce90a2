// SPDX-License-Identifier: GPL-2.0
/* The words for causes, branches and exceptions. Scripts rely on the names. */
#include "decode/base/util.h"

struct cause {
	const char *name;
	const char *meaning;
	const char *remedy;
};

static const struct cause causes[] = {
	[TRBE_CAUSE_WRAP] = {
		"wrap",
		"The trace buffer filled, and what ran until its interrupt was not traced.",
		"Record with 'trbe record' or cs_etm/watermark/, and with a larger ring if wraps remain.",
	},
	[TRBE_CAUSE_RING_FULL] = {
		"ring_full",
		"The reader fell behind, and the AUX ring had no room.",
		"Record with 'trbe record --lossless', a larger ring (perf record -m ,16M) or a faster disk.",
	},
	[TRBE_CAUSE_FAULT] = {
		"fault",
		"The trace buffer stopped on a fault, or the code ran on a CPU that could not trace.",
		"See the traced machine's kernel log, and run 'trbe doctor' there.",
	},
	[TRBE_CAUSE_OVERRUN] = {
		"overrun",
		"The ETR overran its buffer, and overwrote the oldest trace.",
		"Record with a larger ring (perf record -m ,16M), or trace less with --filter.",
	},
	[TRBE_CAUSE_OVERFLOW] = {
		"overflow",
		"The trace unit made trace faster than it could be stored.",
		"Turn off branch_broadcast and cycacc, or trace less with --filter.",
	},
	[TRBE_CAUSE_LOST_RECORDS] = {
		"lost_records",
		"perf lost records that describe the trace or the code.",
		"Record with a larger data ring (perf record -m 16M,16M).",
	},
	[TRBE_CAUSE_MISSING_TRACE] = {
		"missing_trace",
		"An AUX record announces trace that is not in the file.",
		"Use the file as it was recorded, and let the recorder finish writing it.",
	},
	[TRBE_CAUSE_CUT_SHORT] = {
		"cut_short",
		"The capture ends early.",
		"Copy the whole file again, or stop the recorder with Ctrl-C instead of a kill.",
	},
	[TRBE_CAUSE_NO_SYNC] = {
		"no_sync",
		"The trace starts in mid-stream, and cannot be read before its next sync.",
		"Record with a larger buffer, so that it keeps the start.",
	},
	[TRBE_CAUSE_BAD_PACKET] = {
		"bad_packet",
		"The trace is damaged, and cannot be read up to its next sync.",
		"Copy the capture again; 'trbe decode --format packets' shows the damage.",
	},
	[TRBE_CAUSE_INCONSISTENT] = {
		"inconsistent",
		"The trace contradicts the code.",
		"Pass --symfs with the very files that ran; code that modifies itself needs a jitdump file.",
	},
	[TRBE_CAUSE_NO_PATH] = {
		"no_path",
		"The trace unit gave a count of instructions (a Q element) without their path.",
		"Record with Q elements turned off.",
	},
	[TRBE_CAUSE_UNSUPPORTED] = {
		"unsupported",
		"The trace comes from a unit that is not described, or in a form that OpenCSD refuses.",
		"Record ETE or ETMv4 instruction trace, without data or conditional-instruction trace.",
	},
	[TRBE_CAUSE_MISSING_IMAGE] = {
		"missing_image",
		"The code that ran was not found.",
		"Pass --symfs with the traced machine's files, or run 'trbe pack' there; kernel trace needs 'trbe record --kernel' or 'perf record --kcore'.",
	},
	[TRBE_CAUSE_MISMATCHED_IMAGE] = {
		"mismatched_image",
		"The file that was found is not the one that ran.",
		"Pass --symfs with the very build that was traced.",
	},
	[TRBE_CAUSE_AMBIGUOUS_IMAGE] = {
		"ambiguous_image",
		"Several images used this address in turn, and the trace does not say which ran.",
		"Record with timestamps: 'trbe record', or perf without --per-thread.",
	},
	[TRBE_CAUSE_UNMAPPED] = {
		"unmapped",
		"The capture does not say what code was at this address.",
		"Record with mmap records on, and with a data ring large enough to lose none; a snapshot needs a memory dump there.",
	},
	[TRBE_CAUSE_UNKNOWN_THREAD] = {
		"unknown_thread",
		"The trace does not say which thread ran.",
		"Record with cs_etm/contextid/ from the initial PID namespace, or trace a command instead of CPUs.",
	},
	[TRBE_CAUSE_CHANGED_CODE] = {
		"changed_code",
		"The code was changed in memory, and the capture does not say which bytes ran.",
		"Record with 'trbe record' as root. Code must not be writable while it runs, unless a jitdump logs each change; remove uprobes and breakpoints.",
	},
	[TRBE_CAUSE_UNTRACED] = {
		"untraced",
		"A thread that should have been traced ran where the capture has no trace of it.",
		"Start the program under 'trbe record', with the arm_trbe and arm_ete drivers; for -a, keep the CPUs online.",
	},
	[TRBE_CAUSE_PROTECTED_PROGRAM] = {
		"protected_program",
		"A thread began a setuid or unreadable program, and the kernel stopped tracing it.",
		"Trace whole CPUs with 'trbe record -a', or run a readable copy that is not setuid.",
	},
	[TRBE_CAUSE_OUTLIVED] = {
		"outlived",
		"A child process ran on after the traced one had ended, and so after the recording.",
		"Make the command wait for its children, or attach to the child with 'trbe record -p'.",
	},
	[TRBE_CAUSE_OVERWRITTEN] = {
		"overwritten",
		"A snapshot has some of a thread's trace, but what it ran next, on another CPU, was overwritten.",
		"Record with a larger ring, or keep the thread on one CPU with taskset.",
	},
};

static const struct cause *describe(enum trbe_cause cause)
{
	static const struct cause unknown = { "unknown", "", "" };

	return (size_t)cause < G_N_ELEMENTS(causes) ? &causes[cause] : &unknown;
}

const char *trbe_cause_name(enum trbe_cause cause)
{
	return describe(cause)->name;
}

const char *trbe_cause_meaning(enum trbe_cause cause)
{
	return describe(cause)->meaning;
}

const char *trbe_cause_remedy(enum trbe_cause cause)
{
	return describe(cause)->remedy;
}

const char *trbe_branch_name(enum trbe_branch_kind kind)
{
	static const char *const names[] = {
		[TRBE_BRANCH_NONE] = "none",
		[TRBE_BRANCH_JUMP] = "jump",
		[TRBE_BRANCH_CONDITIONAL] = "conditional",
		[TRBE_BRANCH_CALL] = "call",
		[TRBE_BRANCH_INDIRECT_JUMP] = "indirect_jump",
		[TRBE_BRANCH_INDIRECT_CALL] = "indirect_call",
		[TRBE_BRANCH_RETURN] = "return",
		[TRBE_BRANCH_EXCEPTION_RETURN] = "exception_return",
	};

	return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : "unknown";
}

const char *trbe_exception_name(unsigned int type)
{
	static const char *const names[] = {
		[0] = "reset",	     [1] = "debug_halt", [2] = "call",
		[3] = "trap",	     [4] = "serror",	 [6] = "instruction_debug",
		[7] = "data_debug",  [10] = "alignment", [11] = "instruction_fault",
		[12] = "data_fault", [14] = "irq",	 [15] = "fiq",
	};

	return type < G_N_ELEMENTS(names) && names[type] ? names[type] : "unknown";
}
