/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The last page faults of a process, in small rings that overwrite themselves. They take no
 * privilege, and tell the address and the thread of a crash that nobody was in time to look at.
 */
#ifndef TRBE_AUX_READER_STOPS_FAULTS_H
#define TRBE_AUX_READER_STOPS_FAULTS_H

#include "decode/input/stops.h"

struct faults;

/*
 * Follows @pid, from its next exec on with @after_exec, and the children that it starts. With
 * @outcomes it also notes the registers, and which faults the kernel resolved. Returns NULL if it
 * cannot, and the functions below then find nothing.
 */
struct faults *faults_new(int pid, bool after_exec, bool outcomes);
void faults_free(struct faults *faults);

/* The address of the thread's last fault if that was at @pc, or TRBE_NO_ADDRESS. */
u64 faults_address(struct faults *faults, int tid, u64 pc);

/*
 * For a process that has died: finds the one thread whose last fault was not resolved. Fills in its
 * IDs and registers, and the @address.
 */
bool faults_find_fatal(struct faults *faults, int pid, struct kept_thread *thread, u64 *address);

#endif
