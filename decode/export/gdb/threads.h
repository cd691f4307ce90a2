/* SPDX-License-Identifier: GPL-2.0 */
/* The registers and the memory that GDB sees of each thread, at a replay's cursor. */
#ifndef TRBE_EXPORT_GDB_THREADS_H
#define TRBE_EXPORT_GDB_THREADS_H

#include "decode/analysis/replay/replay.h"

struct thread_views;

struct thread_views *thread_views_new(struct replay *replay);
void thread_views_free(struct thread_views *views);

/* As replay_move(), but it reads as much of the trace as that needs. */
struct halt thread_views_move(struct thread_views *views, const struct motion *motion);

/* Returns TRBE_NO_ADDRESS if it is unknown. */
u64 thread_pc(struct thread_views *views, int tid);

/* Appends the target description, which lists the registers. */
void describe_registers(GString *text);

/* These append bytes in hexadecimal: all registers, and what is known from @address on. */
void read_registers(struct thread_views *views, int tid, GString *reply);
void read_memory(struct thread_views *views, int tid, u64 address, size_t size, GString *reply);

#endif
