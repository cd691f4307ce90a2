// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread gets a hardware breakpoint, as a perf event, so the program's code stays as it is
 * and nothing remains if we are killed. ptrace holds a thread at the moments that matter: when
 * the function's file has just been mapped, when the breakpoint fires, and when it crashes.
 *
 * The breakpoint raises SIGURG, which a program ignores unless it asks for it, should one be on
 * its way as we leave. A tracer is a thread, and the kernel detaches all its tracees when it ends.
 */
#include "userspace/aux-reader/trigger/trigger.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/thread.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

struct tracee {
	int tid;
	int breakpoint; /* -1 while the function is not mapped */
	bool in_mmap;
};

struct trigger {
	int pid;
	bool before_exec;
	const struct site *site;
	void (*fired)(void *context, enum trbe_ending why);
	void *context;
	GHashTable *tracees; /* by tid */
	pthread_t thread;
	sem_t attached;
	int error;
};

static long trace(enum __ptrace_request request, int tid, unsigned long address, unsigned long data)
{
	return syscall(SYS_ptrace, request, tid, address, data);
}

static int open_breakpoint(int tid, uint64_t address)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long), /* what x86 demands; arm64 reads it as one instruction */
		.sample_period = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	struct f_owner_ex owner = { F_OWNER_TID, tid };
	int fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	fcntl(fd, F_SETOWN_EX, &owner);
	fcntl(fd, F_SETSIG, SIGURG);
	fcntl(fd, F_SETFL, O_ASYNC);
	return fd;
}

static void arm(struct trigger *trigger, struct tracee *tracee)
{
	uint64_t address;

	if (trigger->before_exec || tracee->breakpoint >= 0)
		return;
	address = site_address(trigger->site, tracee->tid);
	if (address)
		tracee->breakpoint = open_breakpoint(tracee->tid, address);
}

/* A mapping is there for all the threads of its process, also those that make no system calls. */
static void arm_process(struct trigger *trigger, int tid)
{
	g_autoptr(GArray) tids = proc_threads(tid);

	for (unsigned int i = 0; i < tids->len; i++) {
		struct tracee *tracee =
			g_hash_table_lookup(trigger->tracees, &g_array_index(tids, int, i));

		if (tracee)
			arm(trigger, tracee);
	}
}

static void free_tracee(void *tracee)
{
	close_fd(&((struct tracee *)tracee)->breakpoint);
	g_free(tracee);
}

static struct tracee *add_tracee(struct trigger *trigger, int tid)
{
	struct tracee *tracee = g_new(struct tracee, 1);

	*tracee = (struct tracee){ .tid = tid, .breakpoint = -1 };
	g_hash_table_replace(trigger->tracees, &tracee->tid, tracee);
	arm(trigger, tracee);
	return tracee;
}

/* Repeats until no thread is new, since a thread that is not seized yet may start another. */
static int attach(struct trigger *trigger)
{
	const unsigned long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
				      PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
				      PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;
	unsigned int known;
	int error = -ESRCH;

	do {
		g_autoptr(GArray) tids = proc_threads(trigger->pid);

		known = g_hash_table_size(trigger->tracees);
		for (unsigned int i = 0; i < tids->len; i++) {
			int tid = g_array_index(tids, int, i);

			if (g_hash_table_contains(trigger->tracees, &tid))
				continue;
			if (trace(PTRACE_SEIZE, tid, 0, options))
				error = -errno;
			else if (add_tracee(trigger, tid)->breakpoint < 0 && !trigger->before_exec)
				trace(PTRACE_INTERRUPT, tid, 0, 0);
		}
	} while (g_hash_table_size(trigger->tracees) > known);
	return known ? 0 : error;
}

static void on_syscall(struct trigger *trigger, struct tracee *tracee)
{
	struct __ptrace_syscall_info info = { 0 };

	trace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(info), (unsigned long)&info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
		tracee->in_mmap = info.entry.nr == SYS_mmap;
	else if (tracee->in_mmap)
		arm_process(trigger, tracee->tid);
}

static bool breakpoint_fired(const struct tracee *tracee)
{
	uint64_t count = 0;

	return tracee->breakpoint >= 0 && read(tracee->breakpoint, &count, sizeof(count)) > 0 &&
	       count;
}

/* Whether a thread that is about to exit is dying of a signal that dumps core. */
static bool has_crashed(int tid)
{
	unsigned long status = 0;
	int signal;

	trace(PTRACE_GETEVENTMSG, tid, 0, (unsigned long)&status);
	signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/* Lets a stopped thread go on as if we were not there. Returns true if the trigger fired. */
static bool on_stop(struct trigger *trigger, int tid, int signal, int event)
{
	struct tracee *tracee = g_hash_table_lookup(trigger->tracees, &tid);
	bool called;

	if (event == PTRACE_EVENT_EXEC)
		trigger->before_exec = false;
	if (!tracee || event == PTRACE_EVENT_EXEC)
		tracee = add_tracee(trigger, tid);
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		trace(PTRACE_LISTEN, tid, 0, 0);
		return false;
	}
	if (event == PTRACE_EVENT_EXIT && has_crashed(tid)) {
		trigger->fired(trigger->context, TRBE_ENDING_CRASHED);
		trace(PTRACE_CONT, tid, 0, 0);
		return true;
	}
	if (signal == SYSCALL_STOP)
		on_syscall(trigger, tracee);
	called = signal == SIGURG && breakpoint_fired(tracee);
	if (called) {
		trigger->fired(trigger->context, TRBE_ENDING_CALLED);
		close_fd(&tracee->breakpoint);
	}
	if (called || event || signal == SYSCALL_STOP)
		signal = 0;
	trace(tracee->breakpoint < 0 && !called ? PTRACE_SYSCALL : PTRACE_CONT, tid, 0, signal);
	return called;
}

/* Handles one change of state. Returns false when there is nothing more to watch for. */
static bool watch(struct trigger *trigger)
{
	siginfo_t info;
	int status, error;

	/*
	 * WNOWAIT leaves the event pending, since the process's exit status is for its parent to
	 * collect.
	 */
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	error = waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	if (error)
		return errno == EINTR;

	if (info.si_code == CLD_TRAPPED) {
		int tid = info.si_pid;

		info.si_pid = 0;
		waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
		return !info.si_pid ||
		       !on_stop(trigger, tid, info.si_status & 0xff, info.si_status >> 8);
	}
	if (info.si_pid == trigger->pid)
		return false;
	waitpid(info.si_pid, &status, __WALL | __WNOTHREAD);
	g_hash_table_remove(trigger->tracees, &info.si_pid);
	return true;
}

static void *run(void *argument)
{
	struct trigger *trigger = argument;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	trigger->error = attach(trigger);
	sem_post(&trigger->attached);
	while (!trigger->error && watch(trigger))
		;
	g_hash_table_remove_all(trigger->tracees);
	return NULL;
}

static void destroy(struct trigger *trigger)
{
	g_hash_table_unref(trigger->tracees);
	sem_destroy(&trigger->attached);
	g_free(trigger);
}

struct trigger *trigger_new(int pid, bool after_exec, const struct site *site,
			    void (*fired)(void *context, enum trbe_ending why), void *context,
			    struct trbe_error *err)
{
	int trial = open_breakpoint(pid, getpagesize());
	struct trigger *trigger;
	int error;

	if (trial < 0) {
		set_error(err, trial, "cannot set a hardware breakpoint in process %d: %s", pid,
			  g_strerror(-trial));
		return NULL;
	}
	close(trial);

	trigger = g_new(struct trigger, 1);
	*trigger = (struct trigger){
		.pid = pid,
		.before_exec = after_exec,
		.site = site,
		.fired = fired,
		.context = context,
		.tracees = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, free_tracee),
	};
	sem_init(&trigger->attached, 0, 0);
	error = thread_start(&trigger->thread, run, trigger, 0);
	if (!error) {
		while (sem_wait(&trigger->attached))
			;
		error = trigger->error;
		if (!error)
			return trigger;
		pthread_join(trigger->thread, NULL);
	}
	destroy(trigger);
	set_error(
		err, error,
		"cannot watch process %d with ptrace: %s; detach any debugger, and see the sysctl kernel.yama.ptrace_scope",
		pid, g_strerror(-error));
	return NULL;
}

void trigger_free(struct trigger *trigger)
{
	if (!trigger)
		return;
	pthread_cancel(trigger->thread);
	pthread_join(trigger->thread, NULL);
	destroy(trigger);
}
