/* SPDX-License-Identifier: GPL-2.0 */
/* The traced machine, as its side-band records tell: threads, address spaces and images. */
#ifndef TRBE_IMAGE_MACHINE_H
#define TRBE_IMAGE_MACHINE_H

#include "decode/image/address_space.h"

struct task {
	int pid, tid;
	const char *comm; /* its last name, or NULL */
	u64 born;	  /* the time of its first record */
	bool forked;	  /* that record is a fork, so the thread did not run before it */
	struct address_space *space;
	struct task *previous; /* the earlier thread with the same ID, or NULL */
};

struct machine {
	struct image_source source;
	GHashTable *tasks;     /* the latest of each thread ID */
	GHashTable *processes; /* the latest address space of each process ID */
	GHashTable *cores;     /* each CPU's address space, in an Arm snapshot */
	struct address_space *kernel;
	GHashTable *named;	      /* the latest image of each name */
	GHashTable *late_texts;	      /* by the recorder's number for each */
	GHashTable *anonymous_code;   /* the image of each process that has any */
	struct trbe_image *forgotten; /* stands for all code while @blind is not 0 */
	unsigned int blind; /* how many reasons there are to think that records are missed */
	GPtrArray *images;
	GPtrArray *jits;
	GPtrArray *all_tasks;
	GPtrArray *all_spaces;
	bool has_changes; /* some code may differ from its image */
	u64 updates;	  /* calls of machine_update(), each of which may change any answer */
};

struct machine *machine_new(struct recording *recording, const struct trbe_open_opts *opts);
void machine_free(struct machine *machine);

/* Takes in the side-band records that have gathered. No lookup may run meanwhile. */
void machine_update(struct machine *machine);

/* Adds a file that is known to have run, though no record says where. */
struct trbe_image *machine_add_file(struct machine *machine, const char *name,
				    const struct build_id *id);

/* The thread that had this ID at @time, or NULL. */
const struct task *machine_task(const struct machine *machine, int tid, u64 time);

/* The space that holds @address for @task, which may be NULL, on @cpu; NULL if it is unknown. */
const struct address_space *machine_space(const struct machine *machine, int cpu,
					  const struct task *task, u64 address);

/*
 * What code was at @address on @cpu, for @task, which may be NULL, at the time @when. The answer
 * holds for a stretch around @address, which never crosses from user addresses into the kernel's.
 */
void machine_find_code(const struct machine *machine, int cpu, const struct task *task, u64 address,
		       const struct when *when, struct code *code);

/* @code must be the answer for @address. */
static inline struct trbe_location location_in(const struct code *code, u64 address)
{
	if (!code->bytes)
		return (struct trbe_location){ .address = address };
	return (struct trbe_location){ address, code->image, address - code->bias };
}

#define KERNEL_START BIT(63)

static inline bool is_kernel_address(u64 address)
{
	return address >= KERNEL_START;
}

#endif
