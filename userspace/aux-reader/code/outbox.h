/* SPDX-License-Identifier: GPL-2.0 */
/* Where the keeper's threads leave their records for the capture, and the clock that dates them. */
#ifndef TRBE_AUX_READER_CODE_OUTBOX_H
#define TRBE_AUX_READER_CODE_OUTBOX_H

#include <linux/perf_event.h>

#include "decode/input/perf/code_format.h"

struct outbox {
	GMutex lock;
	GByteArray *records;
	const struct perf_event_mmap_page *clock;
};

/* @clock is a ring's control page, which must outlive the outbox. */
void outbox_init(struct outbox *outbox, const struct perf_event_mmap_page *clock);
void outbox_clear(struct outbox *outbox);

/* The time on perf's clock, or 0 if the kernel does not say how to compute that. */
u64 outbox_now(const struct outbox *outbox);

/* Adds one record, in which @size bytes follow @body. */
void outbox_add(struct outbox *outbox, const struct code_body *body, const void *bytes,
		size_t size);

/* Adds as many records as the bytes at @body's addresses take, with no others between them. */
void outbox_add_parts(struct outbox *outbox, const struct code_body *body, const u8 *bytes);

/* Returns the records that have gathered, or NULL if there are none. */
GByteArray *outbox_take(struct outbox *outbox);

#endif
