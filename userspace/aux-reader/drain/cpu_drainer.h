/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Back-pressure. A real-time thread on each CPU takes that CPU from the traced program at every
 * watermark, for as long as it needs to move the kernel's ring into a larger copy. However slow the
 * machine is, the program cannot run in the meantime.
 *
 * If a copy fills up too, because the disk or the decoder is behind, the thread stops the program
 * with SIGSTOP.
 */
#ifndef TRBE_AUX_READER_DRAIN_CPU_DRAINER_H
#define TRBE_AUX_READER_DRAIN_CPU_DRAINER_H

#include "userspace/aux-reader/events/events.h"

struct cpu_drainers;

/*
 * The drainers signal the eventfd @drain_fd when a copy is worth draining. Returns NULL and sets
 * errno if they cannot start.
 */
struct cpu_drainers *cpu_drainers_start(struct events *events, int drain_fd);

/* The ring to drain in place of a channel's. */
struct ring *cpu_drainers_ring(struct cpu_drainers *drainers, unsigned int channel);

/* Returns when every copy has all that was in the kernel's ring, or as much as fits. */
void cpu_drainers_sync(struct cpu_drainers *drainers);

/* Lets stopped programs go on; call it after draining. */
void cpu_drainers_release(struct cpu_drainers *drainers);

void cpu_drainers_free(struct cpu_drainers *drainers);

#endif
