/* SPDX-License-Identifier: GPL-2.0 */
/* The question that the image layer answers, what code ran at an address, and its answer. */
#ifndef TRBE_IMAGE_CODE_H
#define TRBE_IMAGE_CODE_H

#include "decode/base/util.h"

/* What is known of when some code ran. */
struct when {
	u64 earliest, latest;
	/*
	 * A thread changes its mappings only inside the kernel. If @tid has not been there between
	 * the time @anchor and the code, that time decides for its own changes. 0 if none is known.
	 */
	u64 anchor;
	int tid;
};

/* The times from @from on, and before @until. */
struct lifetime {
	u64 from, until;
};

static inline bool lifetime_covers(struct lifetime lifetime, u64 begin, u64 end)
{
	return begin >= lifetime.from && end < lifetime.until;
}

/* The answer for a stretch of addresses. */
struct code {
	u64 start, end;
	const u8 *bytes; /* those at @start, or NULL; not the image's if they were patched */
	enum trbe_cause failure;  /* why there are none */
	struct trbe_image *image; /* may be set without bytes */
	u64 bias;		  /* an address less this is the image address */
	struct lifetime lifetime; /* other times for which the answer is known to be the same */
};

/* Leaves of the stretch only what lies between @start and @end. */
static inline void code_narrow(struct code *code, u64 start, u64 end)
{
	if (start > code->start) {
		if (code->bytes)
			code->bytes += start - code->start;
		code->start = start;
	}
	code->end = MIN(code->end, end);
}

#endif
