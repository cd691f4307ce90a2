/* SPDX-License-Identifier: GPL-2.0 */
/* The code that one thread saw at one time, against which branch records are read. */
#ifndef TRBE_ANALYSIS_BRBE_CODE_VIEW_H
#define TRBE_ANALYSIS_BRBE_CODE_VIEW_H

#include "decode/flow/a64.h"
#include "decode/image/machine.h"

struct code_view {
	const struct machine *machine;
	const struct task *task;
	int cpu;
	struct when when;
	struct code code; /* the last answer */
};

struct code_view view_of(const struct machine *machine, int cpu, int tid, u64 time);
struct trbe_location view_locate(struct code_view *view, u64 address);

/* Returns false if the code there is unknown. */
bool view_decode(struct code_view *view, u64 address, struct a64_instruction *instruction);

enum record_fit {
	RECORD_FITS,
	RECORD_IS_BARRIER, /* some cores record an ISB as a branch; the trace does not */
	RECORD_UNKNOWN,	   /* there is no code to check it against */
	RECORD_MISFITS,
};

/* Checks a branch record against the code, and describes it in @branch. */
enum record_fit view_fit(struct code_view *view, u64 from, u64 to, struct trbe_branch *branch);

#endif
