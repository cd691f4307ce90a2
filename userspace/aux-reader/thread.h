/* SPDX-License-Identifier: GPL-2.0 */
/* The library's own threads, and the eventfds that wake them. */
#ifndef TRBE_AUX_READER_THREAD_H
#define TRBE_AUX_READER_THREAD_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

#define load_acquire(pointer)	      __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/*
 * Starts a thread that blocks every signal, under SCHED_FIFO if @priority is not 0. Returns 0 or a
 * negative errno.
 */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument, int priority);

/* Starts one that has the lowest real-time priority, or if that is not allowed an ordinary one. */
int thread_start_urgent(pthread_t *thread, void *(*run)(void *), void *argument);

/* Since Linux 6.12, an ordinary thread that has called this takes the CPU as soon as it wakes. */
void thread_shorten_slice(void);

/* Binds this thread to a CPU. That fails while it is offline, and is undone when it goes offline. */
bool thread_move_to(int cpu);
bool thread_bind(pthread_t thread, int cpu);

/* An eventfd is readable from the time that it is signalled until it is cleared. Neither blocks. */
int eventfd_open(void);
void eventfd_signal(int fd);
void eventfd_clear(int fd);

/* Closes *@fd unless it is negative, and sets it to -1. */
void close_fd(int *fd);

/* Goes on waiting after a signal. */
void semaphore_wait(sem_t *semaphore);

#endif
