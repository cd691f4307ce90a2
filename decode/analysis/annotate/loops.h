/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The loops of a function, in the flow that ran. A loop's head is the instruction that every way into
 * it passes. A branch backwards need not close one, since compilers put rare blocks last.
 */
#ifndef TRBE_ANALYSIS_ANNOTATE_LOOPS_H
#define TRBE_ANALYSIS_ANNOTATE_LOOPS_H

#include <trbe/annotate.h>

#include "decode/base/util.h"

/* Fills in the loops of a function's instructions, which are in the order of their addresses. */
void find_loops(struct trbe_instruction *instructions, size_t count, size_t entry);

#endif
