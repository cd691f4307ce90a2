/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libtrbe: a capture as a target for GDB, which can then run it forwards and backwards. The rules
 * of trbe.h hold.
 */
#ifndef TRBE_REPLAY_H
#define TRBE_REPLAY_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

struct trbe_gdb;

/*
 * Takes a connection to GDB, which speaks its remote protocol on the descriptors @in and @out. They
 * may be the same, and stay open. A thread keeps GDB from timing out from now on, so call this
 * before trbe_open(). Ignore SIGPIPE, or GDB's going away may raise it.
 */
struct trbe_gdb *trbe_gdb_new(int in, int out);
void trbe_gdb_free(struct trbe_gdb *gdb);

/* Shows a line on GDB's console when the replay next stops. Any thread may call this. */
void trbe_gdb_print(struct trbe_gdb *gdb, const char *line);

/* With neither ID, the process is the one that crashed, or else the last that ran. */
struct trbe_replay_opts {
	size_t size;
	int pid; /* the process to replay */
	int tid; /* the thread to show first */
	/* Called before GDB is first answered. @ending is how the process ended, as text; or NULL. */
	void (*ready)(void *context, const char *ending);
	void *context;
};

/*
 * Serves the user code of one process, stopped at the end of its trace, until GDB leaves. Fails
 * with -ENODATA if there is no such code.
 */
int trbe_replay(struct trbe_capture *capture, struct trbe_gdb *gdb,
		const struct trbe_replay_opts *opts, struct trbe_error *err);

#ifdef __cplusplus
}
#endif

#endif
