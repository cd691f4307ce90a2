/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records in which the recorder says how a process ended or what set off a snapshot, and where
 * its threads were at that moment. They have the type that every perf passes over.
 */
#ifndef TRBE_INPUT_PERF_STOP_FORMAT_H
#define TRBE_INPUT_PERF_STOP_FORMAT_H

#include "decode/base/util.h"

#define STOP_MAGIC "trbestop"

/* The fields are those of struct trbe_stop. The function's name follows, if there is one. */
struct stop_body {
	char magic[8];
	u32 serial; /* a number that no other stop in the capture has */
	u32 kind;
	int pid, tid;
	u64 time;
	int signal, code;
	int exit_status;
	u32 reserved;
	u64 fault_address;
	u64 call_begin;
	u64 unused[2]; /* perf 7.3 warns of a record of this type that has under 80 bytes */
};

/* x0 to x30, and then these, as in struct user_pt_regs. */
enum {
	REGISTER_FP = 29,
	REGISTER_LR,
	REGISTER_SP,
	REGISTER_PC,
	REGISTER_PSTATE,
	NR_KEPT_REGISTERS
};

/* A caller is an address of A64 code, which leaves its two low bits for these. */
#define CALLER_INTERRUPTED BIT(0) /* a signal struck here; it is no return address */
#define CALLER_AFTER_HOLE  BIT(1) /* frames may be missing before this one */
#define CALLER_FLAGS	   3ULL

#define THREAD_MAGIC "trberegs"

#define THREAD_WHOLE_STACK BIT(0) /* the last caller is the thread's outermost frame */
#define THREAD_RAN_ON	   BIT(1) /* it may have run between the end of its trace and this */

/* The most callers that follow one body. More come in further records, in order. */
#define CALLERS_PER_RECORD 4096

/* It comes after its stop. Its callers follow as 64-bit words, innermost first. */
struct thread_body {
	char magic[8];
	u32 serial; /* of the stop */
	int tid;
	u64 time;
	u32 flags;
	u32 first; /* how many callers the records before this one had */
	u64 known; /* a bit for each register that was read */
	u64 registers[NR_KEPT_REGISTERS];
};

#endif
