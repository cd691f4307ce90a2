/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The branch log: what the CPUs really did, written without the packet encoder.
 *
 * A file is LOG_MAGIC and then chunks, in an order that is the order of execution both for each
 * CPU and for each thread. A chunk is a struct log_chunk and then entries. An entry is a byte,
 * holding a kind and flags, and two LEB128 numbers:
 *
 *   a branch    from - the previous entry's to, then to - from, both zigzag coded
 *   LOG_LOST    count, behind: that many traced branches did not reach the buffer, and the last
 *               of them lies that many traced branches back on this CPU
 *   LOG_MARKER  an enum log_marker, and its value
 *
 * An exception is written as a branch from its return address to its vector, and a third number:
 * its ETE type.
 */
#ifndef HWTRACE_LOG_FORMAT_H
#define HWTRACE_LOG_FORMAT_H

#include <stdint.h>

#define LOG_MAGIC      "HWTRLOG1"
#define LOG_MAGIC_SIZE 8

/* Little-endian. The first entry's "previous to" is 0. */
struct log_chunk {
	uint32_t size;
	uint32_t thread; /* CONTEXTIDR */
	uint16_t cpu;
	uint16_t el;
};

enum log_kind {
	LOG_JUMP,
	LOG_CONDITIONAL,
	LOG_CALL,
	LOG_INDIRECT,
	LOG_INDIRECT_CALL,
	LOG_RETURN,
	LOG_ERET, /* the last of the branch instructions */
	LOG_ISB,  /* logged only where BRBE records it */
	LOG_WAIT, /* WFI and its kin: never logged */
	LOG_EXCEPTION,
	LOG_LOST,
	LOG_MARKER,
};

#define LOG_KIND_MASK	 0x0f
#define LOG_TRACED	 0x10 /* the ETE traced it */
#define LOG_RECORDED	 0x20 /* BRBE recorded it */
#define LOG_MISPREDICTED 0x40
#define LOG_UNTRACED	 0x80 /* a followed thread ran it while the ETE was not tracing */

enum log_marker {
	LOG_WRAP,
	LOG_TRIGGER,
	LOG_FAULT, /* value: TRBSR_EL1 */
	LOG_OVERFLOW,
	LOG_INTERRUPT,
	LOG_ETE_ON, /* value: 1 if the TRBE runs in circular mode */
	LOG_ETE_OFF,
	LOG_POWER_DOWN,
	LOG_FREEZE,	     /* value: the PMU's overflow flags */
	LOG_FORCED_OVERFLOW, /* value: the step */
	LOG_INVALIDATE,
	LOG_BRBE_READ, /* record 0 was read; value: how many are valid */
	LOG_MARKERS,
};

#endif
