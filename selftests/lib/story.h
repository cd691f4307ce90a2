/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A decoder test as a story: this code, these packets, this result.
 *
 *	g_autoptr(story_t) story = story_new();
 *
 *	PROGRAM(story, "/a", "main=0", NOP, BNE(2), NOP, RET);
 *	story_mmap(story, "/a", 0x1000);
 *	story_trace(story, 0, "start:1000 EE @1000");
 *	story_expect(story, "1000-1008 1004>100c 100c-1010 100c>1000");
 *
 * Each call writes a record as the thread and the CPU in the struct, and moves its time on by 100.
 */
#ifndef SELFTESTS_STORY_H
#define SELFTESTS_STORY_H

#include "decode/input/recording.h"
#include "selftests/lib/a64_asm.h"
#include "selftests/lib/elf_writer.h"
#include "selftests/lib/encoder.h"
#include "selftests/lib/scratch.h"

#define STORY_CPUS 4

typedef struct story {
	int cpu, pid, tid; /* 0, 10 and 10 at first; the CPU is an index into the units */
	u64 time;	   /* 1000 at first; timestamps are in the same unit */
	u8 build_id;	   /* of the programs and mappings from here on; 0 for none */
	bool lines;	   /* those programs have DWARF */

	/* These describe the whole file. Set them before the first record. */
	struct unit units[STORY_CPUS]; /* ETEs that trace thread IDs, on CPUs 0 to 3 */
	int version;		       /* of the metadata: 2 */
	bool per_thread, cpu_wide, untimed;
	u64 branch_filter; /* PERF_SAMPLE_BRANCH_*, if samples carry branch stacks */

	char *folder; /* serves as --symfs */
	GByteArray *records;
	u64 heads[STORY_CPUS];
	u64 sample_type; /* what its samples add to the fields of every record */
	GString *warnings;
} story_t;

struct story *story_new(void);
void story_free(struct story *story);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(story_t, story_free)

/* Files, in story.c. Each returns the path in the folder, which lasts as long as the test. */

const char *story_file(struct story *story, const char *name, const void *data, size_t size);
const char *story_program(struct story *story, const char *name, const char *functions,
			  const u32 *code, size_t words);

#define PROGRAM(story, name, functions, ...)                                \
	story_program(story, name, functions, (const u32[]){ __VA_ARGS__ }, \
		      sizeof((const u32[]){ __VA_ARGS__ }) / sizeof(u32))

/* Records, in story_records.c. */

void story_record(struct story *story, u32 type, u16 misc, const void *body, size_t size,
		  const char *name);
void story_mmap_size(struct story *story, const char *name, u64 address, u64 size);
void story_mmap(struct story *story, const char *name, u64 address);
void story_exec(struct story *story, const char *comm);
void story_fork(struct story *story, int pid, int tid);

/* An AUX record for @size bytes at the ring's head, and an AUXTRACE record with bytes there. */
void story_aux(struct story *story, u64 flags, u64 size);
void story_auxtrace(struct story *story, u64 offset, const u8 *data, size_t size);

/* Both. The first takes the flags as they are; the second adds the raw-format bit. */
void story_bytes(struct story *story, u64 flags, const GByteArray *bytes);
void story_trace(struct story *story, u64 flags, const char *words);

/*
 * Branch records, in story_branches.c; a story has samples or snapshots, but not both. Records are
 * FROM>TO, oldest first, then ! if mispredicted and /CYCLES. These calls leave the time alone.
 */
void story_sample(struct story *story, u64 ip, const char *records);
void story_snapshot(struct story *story, u64 offset, u32 state, const char *records);

/* The whole capture, as a perf.data pipe. */
GByteArray *story_pipe(const struct story *story);

/* Results, in story.c. */

/* The folder is the symfs, and warnings gather in the story. */
struct trbe_open_opts story_open_opts(struct story *story);

/* Returns NULL only if @err is given. */
struct trbe_capture *story_open(struct story *story, struct trbe_error *err);

/*
 * The events as words: START-END for a range, FROM>TO for a branch, irq:ADDRESS and the like for
 * an exception, !CAUSE for a gap, and [TID] where the thread changes. Pauses are left out.
 */
char *describe_events(struct trbe_capture *capture);

/* Every count of a capture as text, in a fixed order. */
char *describe_counts(struct trbe_capture *capture, enum trbe_engine engine, unsigned int jobs);

/* Every field of every selected event, a line each. @opts may be NULL. */
char *dump_events(struct trbe_capture *capture, const struct trbe_events_opts *opts);

/* Fails unless the walker on @jobs threads and OpenCSD give the same events, calls and counts. */
void assert_engines_agree(struct trbe_capture *capture, unsigned int jobs);

/* Asserts the events, and that both engines agree. Returns whether the walker took all. */
bool story_expect(struct story *story, const char *events);

#endif
