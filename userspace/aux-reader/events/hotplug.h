/* SPDX-License-Identifier: GPL-2.0 */
/* Hears of the CPUs that come online, from the kernel's uevents. */
#ifndef TRBE_AUX_READER_EVENTS_HOTPLUG_H
#define TRBE_AUX_READER_EVENTS_HOTPLUG_H

#include <stdbool.h>

/* A CPU runs tasks for a moment before its uevent is sent. */
#define UEVENT_DELAY_NS 50000000

/* Returns a descriptor, or a negative errno. */
int hotplug_open(void);

/* Takes the next without waiting; @cpu is -1 if uevents were dropped. Returns false for none. */
bool hotplug_next(int fd, int *cpu);

#endif
