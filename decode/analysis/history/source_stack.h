/* SPDX-License-Identifier: GPL-2.0 */
/* A stack as a person reads it: with source lines, and a frame for each inlined call. */
#ifndef TRBE_ANALYSIS_HISTORY_SOURCE_STACK_H
#define TRBE_ANALYSIS_HISTORY_SOURCE_STACK_H

#include <trbe/history.h>

#include "decode/analysis/calls/frame.h"

/* @callers are innermost first, and the first stands for the running function. */
struct trbe_stack *source_stack_new(const GArray *callers, bool whole);
void source_stack_free(struct trbe_stack *stack);

#endif
