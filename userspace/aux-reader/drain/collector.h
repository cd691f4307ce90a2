/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread that drains the rings into batches of records. It only copies, so that neither the
 * disk nor the decoder holds it up until a large backlog has gathered.
 */
#ifndef TRBE_AUX_READER_DRAIN_COLLECTOR_H
#define TRBE_AUX_READER_DRAIN_COLLECTOR_H

#include "userspace/aux-reader/drain/late_cpus.h"

struct collector_plan {
	int pidfd; /* of the process to end with, or -1 */
	/* the caller turns the events on and off, and takes batches only at the end */
	bool passive;
	s64 on_us, off_us; /* the duty cycle, or 0 */
	bool long_wait;	   /* drop the records of trace that was overwritten long ago */
	struct late_cpus *late;
	/*
	 * If set, the thread calls this for each snapshot that collector_snapshot() asks for, and for
	 * the one after a stop. It must call @pause, which turns tracing off, with @events.
	 */
	void (*inspect)(void *context, void (*pause)(void *events), void *events);
	void *context;
};

struct collector;

/* Gets ready, with tracing still off. */
struct collector *collector_new(struct events *events, const struct collector_plan *plan,
				struct trbe_error *err);

/* Turns tracing on, unless that is left to an exec or to others. */
void collector_go(struct collector *collector);

/* Both are safe in a signal handler. The first reason to end is the one that is kept. */
void collector_end(struct collector *collector, enum trbe_ending why);
void collector_snapshot(struct collector *collector);

/* For another thread, which has turned tracing off: returns when the rings have been saved. */
void collector_save(struct collector *collector);

/* Waits for the next batch, unless @wait is false. An empty one is the last. */
GByteArray *collector_take(struct collector *collector, bool wait);

/* Valid after the last batch. */
const struct trbe_record_summary *collector_summary(const struct collector *collector);

void collector_free(struct collector *collector);

#endif
