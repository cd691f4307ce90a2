/* SPDX-License-Identifier: GPL-2.0 */
/* libtrbe: a function's source and instructions, with exact counts. The rules of trbe.h hold. */
#ifndef TRBE_ANNOTATE_H
#define TRBE_ANNOTATE_H

#include <trbe/correlate.h>

#ifdef __cplusplus
extern "C" {
#endif

struct trbe_disassembly {
	size_t size;	 /* in bytes */
	char opcode[12]; /* as objdump writes it */
	char text[200];	 /* ".inst 0x..." if it is not known */
};

struct trbe_disassembler;

/* What Capstone does not know goes to LLVM, if that is installed. */
struct trbe_disassembler *trbe_disassembler_new(void);
void trbe_disassembler_free(struct trbe_disassembler *disassembler);

/* The instruction at @code, valid until the next call. Give those of a T32 IT block in order. */
const struct trbe_disassembly *trbe_disassemble(struct trbe_disassembler *disassembler,
						enum trbe_isa isa, const uint8_t *code, size_t size,
						uint64_t address);

/* The locations from here on have their image addresses as addresses too. */

/* This struct never changes. */
struct trbe_target {
	struct trbe_location location; /* without an image if the code there is unknown */
	uint64_t count;
};

struct trbe_instruction {
	struct trbe_location location;
	const char *opcode, *text;
	const struct trbe_source *source; /* or NULL */
	const struct trbe_inline *copy;	  /* or NULL */
	uint64_t count;

	enum trbe_branch_kind kind;
	uint64_t taken;
	const struct trbe_target *targets; /* where it went when taken, most often first */
	size_t nr_targets;
	const struct trbe_branch_cost *cost; /* what BRBE sampled of it, or NULL */
	uint64_t mispredicts;		     /* an estimate from that */

	/* If a loop starts here: how often it was entered, and how often its body ran in all. */
	uint64_t loop_entries, loop_trips;

	uint64_t cycles; /* as in struct trbe_totals; here and below too */
};

struct trbe_line {
	const char *file;
	unsigned int line;
	const char *text; /* NULL if the file was not found */
	bool has_code;
	uint64_t count;	       /* that of its hottest instruction, summed over its inlined copies */
	uint64_t instructions; /* all that ran for it */
	uint64_t cycles;
};

/* As trbe_printable(), but tabs become spaces. */
char *trbe_source_printable(const char *text);

struct trbe_annotated {
	struct trbe_image *image;
	const struct trbe_symbol *symbol;
	const struct trbe_symbol *inlined; /* if set, only its copies in @symbol are here */
	uint64_t entries, total;
	const struct trbe_instruction *const *instructions; /* ending with NULL */
	const struct trbe_line *const *lines;		    /* the same; its own file comes first */
	uint64_t cycles;
};

struct trbe_annotation;

/*
 * Annotates the functions that ran and that one of @names, which end with NULL, stands for, as in
 * struct trbe_events_opts. A name that no such function has stands for inlined copies. Fails with
 * -ENODATA if a name stands for nothing. @counts must be up to date, and stay as they are.
 */
struct trbe_annotation *trbe_annotate(struct trbe_counts *counts, const char *const *names,
				      struct trbe_error *err);

/* Hottest first. Past the last one there is NULL. */
const struct trbe_annotated *trbe_annotation_function(struct trbe_annotation *annotation,
						      size_t index);

void trbe_annotation_free(struct trbe_annotation *annotation);

#ifdef __cplusplus
}
#endif

#endif
