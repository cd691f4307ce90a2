/* SPDX-License-Identifier: GPL-2.0 */
/* Records that the recorder adds to the kernel's while it drains the rings. */
#ifndef TRBE_AUX_READER_RECORDS_H
#define TRBE_AUX_READER_RECORDS_H

#include "decode/export/perf_data.h"

struct lost_body {
	u64 id, count;
};

/* Reads the counter and CLOCK_MONOTONIC together, so that a jitdump file can be dated. */
void append_clock_pair(GByteArray *bytes);

/* How the counter converts to perf's clock, and the time on that; 0 if the kernel does not say. */
struct time_conv_body read_perf_clock(const struct perf_event_mmap_page *page);
u64 perf_time(const struct perf_event_mmap_page *page);

/* Fills in the magic. */
void append_mark(GByteArray *bytes, struct mark_body mark);

void append_lost(GByteArray *bytes, u64 count, const struct record_id *id);

#endif
