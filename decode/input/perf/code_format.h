/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records in which the recorder says what code was in memory. They have the number of the
 * vDSO's, which every perf passes over. All times are on perf's clock.
 */
#ifndef TRBE_INPUT_PERF_CODE_FORMAT_H
#define TRBE_INPUT_PERF_CODE_FORMAT_H

#include "decode/base/util.h"

#define CODE_MAGIC "trbecode"

/* The most bytes that follow one body. */
#define CODE_PART_SIZE 32768

enum code_kind {
	/* A look at some of a process's memory, which was taken between @begin and @end. */
	CODE_BYTES, /* it held the bytes that follow */
	CODE_SAME,  /* it held what the process's CODE_BYTES that began at the time @value gave */
	CODE_CLEAN, /* it was still the mapped file's own pages */

	/*
	 * @value is code_checksum() of a file without a build ID, which the process mapped at
	 * @address at about the time @begin. @size is its inode number.
	 */
	CODE_CHECKSUM,

	/* The bytes at the offset @address of a file of @size bytes. Its parts come in order. */
	CODE_FILE,

	/* The kernel changed its text at @address to the bytes that follow, at some time in between. */
	CODE_POKE,

	/*
	 * From @time on, the kernel has a module or a BPF program here. Its name follows. @value is a
	 * number for it, which the two other kinds repeat.
	 */
	CODE_KERNEL_MAP,
	CODE_KERNEL_BYTES,   /* the text of that, as it was between @begin and @end */
	CODE_KERNEL_SYMBOLS, /* whole lines of /proc/kallsyms for it */

	/*
	 * @size bytes at the offset @address of the jitdump that the process has mapped at @value,
	 * or of its perf map. The parts come in order, as the file grows.
	 */
	CODE_JOURNAL,

	/* The build ID of the module that a CODE_KERNEL_MAP announced. Its init text has none. */
	CODE_KERNEL_ID,
};

/* The @value of a CODE_JOURNAL for /tmp/perf-PID.map, which is not mapped. */
#define PERF_MAP_ADDRESS 0

/* The memory was private, executable and not writable at @end, and no other process shared it. */
#define CODE_SEALED BIT(0)

/* The look was taken because the memory had just been mapped, or its protection had changed. */
#define CODE_PROMPT BIT(1)

/* A file changed before it was read, a written page could not be read, or pokes were missed. */
#define CODE_UNKNOWN BIT(2)

struct code_body {
	char magic[8];
	u16 kind, flags;
	u32 pid;
	u64 time; /* where it belongs among the side-band records; 0 for before all of them */
	u64 begin, end;
	u64 address, size;
	u64 value;
	u64 unused; /* perf 7.3 warns of a record of this type that has under 80 bytes */
};

#endif
