/* SPDX-License-Identifier: GPL-2.0 */
/* Checks branch records against the instructions at their addresses. */
#ifndef TRBE_ANALYSIS_BRBE_RECORD_FIT_H
#define TRBE_ANALYSIS_BRBE_RECORD_FIT_H

#include "decode/base/a64.h"
#include "decode/image/code_view.h"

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
