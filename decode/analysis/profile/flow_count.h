/* SPDX-License-Identifier: GPL-2.0 */
/* How often one range of a binary ran, or one of its branches was taken. */
#ifndef TRBE_ANALYSIS_PROFILE_FLOW_COUNT_H
#define TRBE_ANALYSIS_PROFILE_FLOW_COUNT_H

#include "decode/base/util.h"

/* The end of a branch that lies in another binary, or is unknown. */
#define OUTSIDE UINT64_MAX

/*
 * A range runs from the instruction at @from to that at @to, inclusive. Addresses are those of
 * the ELF file, or for the kernel offsets from _text.
 */
struct flow_count {
	u64 from, to;
	enum trbe_branch_kind kind; /* of a branch, if it is known */
	u64 count;
	u64 mispredicts; /* at most @count */
};

#endif
