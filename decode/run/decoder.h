/* SPDX-License-Identifier: GPL-2.0 */
/* Turns batches of segments into ops, with the walker or, where that declines, with OpenCSD. */
#ifndef TRBE_RUN_DECODER_H
#define TRBE_RUN_DECODER_H

#include "decode/flow/walker.h"

/*
 * A consumer of ops in any order. It is called from several threads at once. Each has a number below
 * the number of jobs, and no two calls with the same @worker overlap. An AUX buffer without bytes
 * gives one slice, its gap.
 */
struct ops_sink {
	void (*consume)(void *context, unsigned int worker, const struct aux_buffer *aux,
			const struct ops *ops);
	void *context;
};

/* It is for one thread at a time, and gets faster as its caches fill. */
struct decoder;

struct decoder *decoder_new(const struct machine *machine, enum trbe_engine engine,
			    enum detail detail);
void decoder_free(struct decoder *decoder);

/* The batch's bytes must stay valid until it is done. */
void decoder_begin(struct decoder *decoder, const struct segment *batch);

/*
 * Replaces @ops with those of the batch. Only where syncs are very far apart does it stop early,
 * to keep @ops small; it then returns true, and must be called again.
 */
bool decoder_fill(struct decoder *decoder, struct ops *ops);

#endif
