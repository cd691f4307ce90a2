/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads that decode batches ahead of one consumer. The consumer's own thread is one of them: when
 * the batch that it needs is not ready, it decodes one rather than wait.
 */
#ifndef TRBE_RUN_POOL_H
#define TRBE_RUN_POOL_H

#include "decode/run/capture.h"
#include "decode/run/decoder.h"

struct job {
	struct segment batch;
	GBytes *owner; /* of its bytes */
	struct ops ops;
	unsigned int worker; /* the thread that decoded it; 0 is the consumer's */

	/* The pool's own. */
	enum {
		JOB_WAITING,
		JOB_RUNNING,
		JOB_DONE
	} state;
	struct decoder *unfinished; /* the decoder that has more of the batch, or NULL */
	GList link;
};

struct pool;

struct pool *pool_new(struct trbe_capture *capture, enum detail detail);

/* Every job must have been released. */
void pool_free(struct pool *pool);

/* Starts as many threads as @bytes of trace are worth. Returns how many there are beside ours. */
unsigned int pool_grow(struct pool *pool, u64 bytes);

/* Takes over @owner. */
struct job *pool_submit(struct pool *pool, const struct segment *batch, GBytes *owner);

/* Returns once the job has its ops. */
void pool_wait(struct pool *pool, struct job *job);

/* Replaces the job's ops with the next part of a long batch. Returns false if there is none. */
bool pool_continue(struct job *job);

/* Takes a job back, in whatever state it is. */
void pool_release(struct pool *pool, struct job *job);

#endif
