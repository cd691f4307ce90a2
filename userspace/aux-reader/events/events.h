/* SPDX-License-Identifier: GPL-2.0 */
/* The perf events of a recording, and the rings that they write to. */
#ifndef TRBE_AUX_READER_EVENTS_EVENTS_H
#define TRBE_AUX_READER_EVENTS_EVENTS_H

#include <poll.h>
#include <signal.h>
#include <trbe/record.h>

#include "userspace/aux-reader/events/ring.h"
#include "userspace/aux-reader/records.h"

/* What a thread gets when it hits the trigger's breakpoint. */
#define BREAKPOINT_SIGNAL SIGSTOP

/* The trace event owns the rings. The BRBE events are turned on and off together with it. */
enum {
	KIND_TRACE,
	KIND_SIDEBAND,
	KIND_BRANCHES,
	KIND_BRBE_SNAPSHOTS,
	MAX_KINDS
};

struct event_kind {
	const char *name;
	struct perf_event_attr attr;
};

/* There is one event for each kind, channel and thread. */
struct event {
	int fd;
	int tid; /* -1 for a whole CPU */
	unsigned int kind;
	uint64_t id;
};

/* A ring, and the events that share it. */
struct channel {
	int cpu;     /* -1 if it follows one thread */
	bool traced; /* if not, it has only side-band records and no AUX area */
	struct ring ring;
	struct ring unused_ring; /* what it had while it waited for its CPU */
	GArray *events;		 /* of struct event */
	unsigned int polled;	 /* the index of an event whose thread is still alive */
	u64 lost_before;	 /* the records lost by events that have been replaced */
};

struct events {
	struct event_kind kinds[MAX_KINDS];
	unsigned int nr_kinds;
	struct channel *channels; /* the first is a traced one */
	unsigned int nr_channels;
	size_t ring_size, data_size;
	GArray *online;	    /* the CPUs that were online at the start */
	GArray *sources;    /* those that can write trace to these rings */
	GArray *offline;    /* the others that are plugged in */
	int tid;	    /* the first thread, or -1 for whole CPUs */
	int cgroup;	    /* its folder, if only its tasks are traced; or -1 */
	bool shared_sink;   /* the CPUs have no TRBE */
	int priority;	    /* for real-time threads; 0 if there is to be no back-pressure */
	bool aux_snapshots; /* the kernel overwrites old trace, and it is read only on request */
	bool kernel;
	GHashTable *
		first_ids; /* for the ID of each later event, that of the one whose place it took */
	/* why there are BRBE samples but no BRBE snapshots, or NULL */
	const char *brbe_snapshot_obstacle;

	GMutex lock;
	bool frozen;
	GMutex marks_lock;
	GByteArray *marks; /* those that have not been taken yet */
};

/*
 * Opens the events with tracing off, or waiting for an exec, and the side band on. With @thread
 * not 0 there is one ring, which follows that thread alone. Close them after a failure too.
 */
int events_open(struct events *events, const struct trbe_record_opts *opts, int thread,
		struct trbe_error *err);
int events_set_filter(struct events *events, const char *filter, struct trbe_error *err);
void events_close(struct events *events);

/*
 * The kernel removes the events of a whole CPU when that goes offline. This opens new ones on the
 * same ring, with tracing off. Returns false if the CPU is online and has no side band.
 */
bool channel_reopen(struct events *events, struct channel *channel);

/* Whether the events of a whole CPU are still there. */
bool channel_is_alive(const struct channel *channel);

/* The time on perf's clock, or 0 if the kernel does not say. */
static inline u64 events_now(const struct events *events)
{
	return perf_time(events->channels->ring.control);
}

/* For upkeep.c. The first returns a descriptor or -1, and the second 0 or a negative errno. */
int events_open_kind(const struct events *events, unsigned int kind, int tid, int cpu);
int channel_share_ring(const struct channel *channel, int fd);

/* In kinds.c, for events_open(): fills in @events->kinds, once the size of the rings is settled. */
int kinds_describe(struct events *events, const struct trbe_record_opts *opts, int thread,
		   struct trbe_error *err);

/* The IDs in the trace are those of the initial namespace, and mean nothing in another. */
bool context_ids_allowed(void);

/* In control.c. After events_freeze(), which any thread may call, tracing stays off. */
void events_enable(struct events *events);
void events_disable(struct events *events);
void events_freeze(struct events *events);
void channel_enable(struct events *events, struct channel *channel);

/* Any thread may leave a mark of the present time. The collector moves them to its batch. */
void events_mark(struct events *events, enum mark_kind type, int pid);
void events_mark_untraced(struct events *events, int cpu, int pid);
void events_take_marks(struct events *events, GByteArray *batch);

/* Prepares @pollfd for poll(), given what the last call left in it; start with it zeroed. */
void channel_poll(struct channel *channel, struct pollfd *pollfd);

/* How many records did not fit in the data ring. */
uint64_t channel_lost_records(const struct channel *channel);

#endif
