/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of perf.data that <linux/perf_event.h> does not describe. All are little-endian. */
#ifndef TRBE_INPUT_PERF_FORMAT_H
#define TRBE_INPUT_PERF_FORMAT_H

#include <linux/perf_event.h>

#include "decode/base/build_id.h"

#define PERF_MAGIC	      "PERFILE2"
#define COUNTS_MAGIC	      "TRBECNTS" /* of the other file that may be given as an input */
#define PERF_PIPE_HEADER_SIZE 16

/* A capture folder keeps copies of /proc/kcore, /proc/kallsyms and /proc/modules in this folder. */
#define KCORE_FOLDER "kcore_dir"

/* perf's name for the kernel. In an MMAP record, the name of a symbol follows it. */
#define KERNEL_NAME "[kernel.kallsyms]"

struct perf_section {
	u64 offset;
	u64 size;
};

/* A pipe has the first two fields only. A section for each feature follows the data. */
struct perf_header {
	char magic[8];
	u64 size;
	u64 attr_size; /* of a perf_event_attr and the section of its IDs that follows it */
	struct perf_section attrs;
	struct perf_section data;
	struct perf_section unused;
	u64 features[4];
};

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_EVENT_DESC = 12,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_AUXTRACE = 18,
};

/* Records that the recorder writes. They have no sample ID. */
enum perf_user_record {
	RECORD_ATTR = 64,
	RECORD_OWN = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* What follows the perf_event_header in each kind of record. */

struct mmap_body {
	u32 pid, tid;
	u64 start, size, offset;
};

struct mmap2_body {
	struct mmap_body map;
	union {
		struct {
			u32 major, minor;
			u64 inode, generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			u8 build_id_size, reserved[3];
			u8 build_id[MAX_BUILD_ID_SIZE];
		};
	};
	u32 prot, flags;
};

struct comm_body {
	u32 pid, tid;
};

struct fork_body {
	u32 pid, parent_pid, tid, parent_tid;
	u64 time;
};

struct aux_body {
	u64 offset, size, flags;
};

#define MISC_BUILD_ID_SIZE BIT(15)

struct build_id_body {
	u32 pid;
	u8 id[MAX_BUILD_ID_SIZE];
	u8 size; /* with MISC_BUILD_ID_SIZE */
	u8 reserved[3];
};

/*
 * A record of our own, with a part of the vDSO, whose bytes follow. It reuses the number of perf's
 * retired HEADER_EVENT_TYPE, which every perf passes over.
 */
#define VDSO_MAGIC    "trbevdso"
#define MAX_VDSO_SIZE (1 << 20)

struct vdso_body {
	char magic[8];
	u32 offset, total;
};

/* Another record of our own with that number: clocks that were read together. */
#define CLOCK_PAIR_MAGIC "trbetime"

struct clock_pair {
	u64 counter;   /* CNTVCT_EL0 */
	u64 monotonic; /* CLOCK_MONOTONIC, in nanoseconds */
};

struct clock_pair_body {
	char magic[8];
	struct clock_pair pair;
	u64 wall;      /* CLOCK_REALTIME at the same moment; 0 before release 0.2 */
	u8 unused[40]; /* perf 7.3 warns of a record of this type that has under 80 bytes */
};

/* A third kind, in which the recorder says what it did, for the audit. */
#define MARK_MAGIC "trbemark"

enum mark_kind {
	MARK_STARTED,  /* an end will follow, unless the recorder is killed */
	MARK_ON,       /* tracing has been turned on for every thread */
	MARK_OFF,      /* it is about to be turned off */
	MARK_UNTRACED, /* the recorder could not attach to all of a CPU or a process */
	MARK_FINISHED, /* with a process, it was that one's exit that ended the recording */
	MARK_BLIND, /* a CPU has no side band, so no mapping is known until it is described again */
	MARK_SIGHTED, /* ends one MARK_BLIND; all mappings are described after it */
	MARK_CLOSED,  /* nothing follows */
	MARK_DROPPED, /* a flight recorder left out the records of what ran, from or up to here */
};

/* In MARK_STARTED: the driver stops and starts the event at each switch, and flags every loss. */
#define MARK_EACH_STRETCH BIT(0)

struct mark_body {
	char magic[8];
	u32 type, flags;
	u64 time;     /* on perf's clock, or 0 if the recorder cannot read that */
	int cpu, pid; /* or -1 */
	u64 bytes;    /* in MARK_DROPPED: the trace that those records stood for */
	u8 unused[32];
};

/* A fourth: one CPU's block, as in AUXTRACE_INFO, in place of a guess made while it was offline. */
#define LATE_UNIT_MAGIC "trbeunit"

/* An ID_INDEX record is a 64-bit count of these. */
struct id_index_entry {
	u64 id, index, cpu, tid;
};

/* The trace follows, outside the size in the record's header, padded to 8 bytes. */
struct auxtrace_body {
	u64 size, offset, reference;
	u32 index, tid, cpu, reserved;
};

/* Before perf 5.10 this ends at @cycles. */
struct time_conv_body {
	u64 shift, mult, zero;
	u64 cycles, mask;
	u8 has_zero, is_short, reserved[6];
};

static inline u64 convert_counter(const struct time_conv_body *clock, u64 counter)
{
	if (clock->is_short)
		counter = clock->cycles + ((counter - clock->cycles) & clock->mask);
	return clock->zero + (u64)((unsigned __int128)counter * clock->mult >> clock->shift);
}

#define AUXTRACE_CS_ETM 3

struct auxtrace_info_body {
	u32 type, reserved;
	u64 version;
	u32 cpus, pmu_type;
	u64 snapshot;
};

/* Then, for each CPU: a magic, its number, a count of parameters (not in version 0), and those. */
#define CS_ETM_VERSION	   2
#define CS_ETM_MAGIC_ETMV3 0x3030303030303030ULL
#define CS_ETM_MAGIC_ETMV4 0x4040404040404040ULL
#define CS_ETM_MAGIC_ETE   0x5050505050505050ULL

enum cs_etm_parameter {
	CS_ETM_CONFIGR,
	CS_ETM_TRACEIDR,
	CS_ETM_IDR0,
	CS_ETM_IDR1,
	CS_ETM_IDR2,
	CS_ETM_IDR8,
	CS_ETM_AUTHSTATUS,
	CS_ETE_DEVARCH,
	CS_ETE_TS_SOURCE,
	CS_ETE_PARAMETERS,
};

#endif
