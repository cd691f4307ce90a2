/* SPDX-License-Identifier: GPL-2.0 */
/* The code that one thread saw at one moment, such as that of a sample. */
#ifndef TRBE_IMAGE_CODE_VIEW_H
#define TRBE_IMAGE_CODE_VIEW_H

#include "decode/image/machine.h"

struct code_view {
	const struct machine *machine;
	const struct task *task;
	int cpu;
	struct when when;
	struct code code; /* the last answer, which often holds the next address too */
};

struct code_view view_of(const struct machine *machine, int cpu, int tid, u64 time);

/* The result is valid until the next call with @view. */
const struct code *view_find(struct code_view *view, u64 address);

struct trbe_location view_locate(struct code_view *view, u64 address);

#endif
