/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A perf ring: a control page, a data area for records, and an AUX area for trace.
 *
 * Heads and tails count bytes from the start of the recording, and never wrap. A writer stores its
 * head with release order after the bytes, and a reader loads it with acquire order; the tails go
 * the other way, so that no byte is written again before it has been read.
 */
#ifndef TRBE_AUX_READER_EVENTS_RING_H
#define TRBE_AUX_READER_EVENTS_RING_H

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "userspace/aux-reader/thread.h"

struct area {
	uint8_t *bytes;
	size_t size; /* a power of two */
};

struct ring {
	struct perf_event_mmap_page *control;
	struct area data;
	struct area aux;
};

/* Maps an event's ring; @aux_size may be 0. With @overwrite the kernel ignores the AUX tail. */
int ring_map(struct ring *ring, int fd, size_t data_size, size_t aux_size, bool overwrite);

/* Makes a ring of the same shape in plain memory, all of it present. */
int ring_alloc(struct ring *ring, size_t data_size, size_t aux_size);

/* Takes every page fault that reading the ring could cause. */
void ring_touch(struct ring *ring);

void ring_unmap(struct ring *ring);

/* These copy the bytes from @position on, across the area's end. */
void area_read(const struct area *area, uint64_t position, void *to, size_t size);
void area_append(const struct area *area, uint64_t position, GByteArray *to, size_t size);
void area_copy(const struct area *area, uint64_t position, struct area *to, size_t size);

#endif
