/* SPDX-License-Identifier: GPL-2.0 */
/* Running processes, as /proc shows them. One that has gone looks empty. */
#ifndef TRBE_AUX_READER_PROC_H
#define TRBE_AUX_READER_PROC_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct proc_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	unsigned int major;
	unsigned int minor;
	unsigned int prot;
	unsigned int flags;
	char *name; /* a path, a name such as "[vdso]", or "" */
};

/* Arrays of int, in the kernel's order. */
GArray *proc_processes(void);
GArray *proc_threads(int pid);

/* While threads exit, a list of them can miss one that stays. This count cannot. */
unsigned int proc_thread_count(int pid);

/* A process's threads and their children, in ascending order; NULL if the threads are changing. */
GArray *proc_family(int pid);

/*
 * A thread whose /proc entry shows the process's memory. The main thread's does not once it exits.
 */
int proc_living_thread(int pid);

/* Whether the thread still has its program, which a zombie does not. */
bool proc_is_alive(int tid);

/* Whether a thread is in the kernel for good. */
bool proc_is_exiting(int tid);

/* In each set, bit 0 is signal 1. */
struct proc_signals {
	int pid;	  /* the thread's process */
	uint64_t pending; /* those that no other thread can take */
	uint64_t blocked;
	uint64_t handled; /* caught or ignored */
	bool dumping;	  /* the process is dumping core */
};

struct proc_signals proc_signals(int tid);

struct proc_sleep {
	long call; /* the number of its system call, or -1 */
	uint64_t sp, pc;
};

/* Whether a thread is not running, and then where it is. It takes the right to use ptrace on it. */
bool proc_sleep(int tid, struct proc_sleep *sleep);

/* How often a thread has left its CPU. */
uint64_t proc_switches(int tid);

/* The status that wait() will give for a process that has ended, and has not been waited for. */
bool proc_zombie_status(int pid, int *status);

/* The executable mappings, as an array of struct proc_mapping. */
GArray *proc_code_mappings(int pid);

/* A path to a mapping's file that works from here, whatever the process's root; NULL for none. */
char *proc_mapping_path(int pid, const struct proc_mapping *mapping);

/* The ID that the process has in its own PID namespace. */
int proc_own_pid(int pid);

#endif
