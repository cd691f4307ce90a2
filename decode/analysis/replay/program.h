/* SPDX-License-Identifier: GPL-2.0 */
/* The program that a process ran last, as a debugger sees it: an executable and its libraries. */
#ifndef TRBE_ANALYSIS_REPLAY_PROGRAM_H
#define TRBE_ANALYSIS_REPLAY_PROGRAM_H

#include "decode/image/machine.h"
#include "decode/image/cfi.h"

/* An ELF file at one address. */
struct module {
	struct trbe_image *image;
	char *path;	/* on the traced machine, unless another file had that too */
	u64 bias;	/* an address less this is the image address */
	u64 start, end; /* of its code */
	u64 time;	/* of its mapping */
};

/* Either may be NULL. */
static inline bool is_same_file(const struct module *a, const struct module *b)
{
	return a && b && a->image == b->image && a->bias == b->bias;
}

struct program {
	const struct machine *machine;
	const struct task *task;
	GArray *modules;				      /* oldest first */
	const struct module *executable, *interpreter, *vdso; /* each may be NULL */
	struct trbe_image *first_file; /* that was mapped, even if it is missing; or NULL */
	u64 entry;		       /* where the kernel started it, or TRBE_NO_ADDRESS */

	/*
	 * The modules that hold at @time. Those that come later are among them if they overlap no
	 * other, so that breakpoints can be set in them.
	 */
	GPtrArray *current;
	u64 time;
	size_t mapped; /* how many of @modules are no later than @time */

	GHashTable *cfi; /* by image */
};

struct program *program_new(const struct machine *machine, const struct task *task);
void program_free(struct program *program);

/* Moves to @time. Times are coarse, so @running, which the trace has identified, overrules it. */
void program_seek(struct program *program, u64 time, const struct trbe_location *running);

/* Whether code that the process ran at @time belongs to a program that an exec has replaced. */
bool program_replaced(const struct program *program, u64 time, const struct trbe_location *running);

/* The current module with code at @address, or NULL. */
const struct module *program_module_at(const struct program *program, u64 address);

/*
 * The bytes at @address, with the number that follow in @size. NULL unless they are code or
 * read-only data, which are all that a capture knows of memory.
 */
const u8 *program_read(const struct program *program, u64 address, size_t *size);

/* As cfi_find(), for an address in @module. */
const struct unwind_row *program_unwind_row(struct program *program, const struct module *module,
					    u64 address);

/* Fills in the module's first program header of that type, if there is one. */
bool module_segment(const struct module *module, u32 type, GElf_Phdr *header);

/* The path that the executable gives for its dynamic linker, or NULL. */
const char *program_interpreter_path(const struct program *program);

#endif
