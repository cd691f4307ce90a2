/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps a process still while its events are opened. A thread or child that is made meanwhile would
 * inherit only some of them, and nothing can add the rest.
 */
#ifndef TRBE_AUX_READER_EVENTS_HOLD_H
#define TRBE_AUX_READER_EVENTS_HOLD_H

struct hold;

/* Returns NULL if ptrace is not allowed, or if some thread has not stopped within two seconds. */
struct hold *hold_process(int pid);

/* Lets it go on. The kernel does the same if we are killed. @hold may be NULL. */
void hold_release(struct hold *hold);

#endif
