/* SPDX-License-Identifier: GPL-2.0 */
/* How a function can be left, as its code shows. */
#ifndef TRBE_AUX_READER_SLOW_EXITS_H
#define TRBE_AUX_READER_SLOW_EXITS_H

#include "decode/base/util.h"

/* With the one at its start, that is as many breakpoints as Arm's cores have. */
#define MAX_EXITS 5

struct exits {
	/* Its return instructions, as offsets. None if there are too many, or it may leave by a jump. */
	unsigned int count;
	u64 offsets[MAX_EXITS];
	bool loops_to_start; /* so its first instruction may run more than once in a call */
};

struct exits exits_find(const u8 *code, size_t size);

#endif
