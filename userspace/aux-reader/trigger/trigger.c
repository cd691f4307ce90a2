// SPDX-License-Identifier: GPL-2.0
/*
 * Each thread gets a hardware breakpoint, as a perf event, so the program's code stays as it is
 * and nothing remains if we are killed. ptrace holds a thread at the moments that matter: when
 * the function's file has just been mapped or unmapped, when the breakpoint fires, and when it crashes.
 *
 * The breakpoint raises SIGSTOP, since a thread may block any other signal. A tracer is a thread,
 * and the kernel detaches all its tracees when it ends.
 */
#include "userspace/aux-reader/trigger/trigger.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/events/events.h"
#include "userspace/aux-reader/open_event.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/seize.h"
#include "userspace/aux-reader/stops/death.h"
#include "userspace/aux-reader/stops/inspect.h"
#include "userspace/aux-reader/thread.h"
#include "userspace/aux-reader/trigger/linked.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)

/* Where the function is in a process. */
struct place {
	uint64_t address; /* or 0 */
	bool lasting;	  /* it cannot be unloaded, so system calls need not be watched */
};

struct tracee {
	int tid;
	int breakpoint;	    /* -1 while the function is not mapped */
	uint64_t hits_seen; /* those whose signal has been taken back */
	struct place place;
	bool in_mmap;
};

struct trigger {
	struct trigger_plan plan;
	bool before_exec;
	GHashTable *tracees; /* by tid */
	pthread_t thread;
	int tracer; /* its ID */
	sem_t attached;
	int error;
	int unarmed; /* why a thread got no breakpoint, or 0 */
};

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
	int fd = open_event(&attr, tid, -1);

	if (fd < 0)
		return -errno;
	fcntl(fd, F_SETOWN_EX, &owner);
	fcntl(fd, F_SETSIG, BREAKPOINT_SIGNAL);
	fcntl(fd, F_SETFL, O_ASYNC);
	return fd;
}

static uint64_t hits(const struct tracee *tracee)
{
	uint64_t count = 0;

	if (tracee->breakpoint < 0 || read(tracee->breakpoint, &count, sizeof(count)) < 0)
		return 0;
	return count;
}

static struct place find_place(const struct trigger *trigger, int tid)
{
	uint64_t address;

	if (!trigger->plan.site)
		return (struct place){ .lasting = true };
	address = trigger->before_exec ? 0 : site_address(trigger->plan.site, tid);
	return (struct place){ address, address && is_linked_code(tid, address) };
}

/* A breakpoint that has been hit stays, for its thread's stop to fire the trigger. */
static void arm(struct trigger *trigger, struct tracee *tracee, struct place place)
{
	if (place.address == tracee->place.address || hits(tracee))
		return;
	close_fd(&tracee->breakpoint);
	tracee->place = place;
	if (!place.address)
		return;
	tracee->breakpoint = open_breakpoint(tracee->tid, place.address);
	if (tracee->breakpoint < 0 && tracee->breakpoint != -ESRCH)
		trigger->unarmed = tracee->breakpoint;
}

/* A mapping is there for all the threads of its process, also those that make no system calls. */
static void arm_process(struct trigger *trigger, struct tracee *mapper)
{
	g_autoptr(GArray) tids = NULL;
	struct place place;
	const int *tid;

	if (trigger->before_exec ||
	    site_address(trigger->plan.site, mapper->tid) == mapper->place.address)
		return;
	place = find_place(trigger, mapper->tid);
	tids = proc_threads(mapper->tid);
	for_each_item(tid, tids) {
		struct tracee *tracee = g_hash_table_lookup(trigger->tracees, tid);

		if (tracee)
			arm(trigger, tracee, place);
	}
}

/* SIGCONT cancels a SIGSTOP that is on its way, which would otherwise outlast us. */
static void free_tracee(void *argument)
{
	struct tracee *tracee = argument;
	bool signalled;

	ioctl(tracee->breakpoint, PERF_EVENT_IOC_DISABLE, 0);
	signalled = hits(tracee) > tracee->hits_seen;
	close_fd(&tracee->breakpoint);
	if (signalled)
		kill(tracee->tid, SIGCONT);
	g_free(tracee);
}

static struct tracee *add_tracee(struct trigger *trigger, int tid, struct place place)
{
	struct tracee *tracee = g_new(struct tracee, 1);

	*tracee = (struct tracee){ .tid = tid, .breakpoint = -1 };
	tracee->place.lasting = !trigger->plan.site;
	g_hash_table_replace(trigger->tracees, &tracee->tid, tracee);
	arm(trigger, tracee, place);
	return tracee;
}

static int attach(struct trigger *trigger)
{
	const unsigned long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
				      PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
				      PTRACE_O_TRACESYSGOOD;
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
	int ret = seize_process(trigger->plan.pid, options, tids), *tid;
	struct place place;

	/* A thread that is slow to stop gets its breakpoint when it does, before it can run. */
	if (ret && ret != -ETIMEDOUT)
		return ret;
	place = find_place(trigger, proc_living_thread(trigger->plan.pid));
	for_each_item(tid, tids)
		add_tracee(trigger, *tid, place);
	return 0;
}

static void on_syscall(struct trigger *trigger, struct tracee *tracee)
{
	struct __ptrace_syscall_info info = { 0 };

	ptrace_request(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(info), (unsigned long)&info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
		tracee->in_mmap = info.entry.nr == SYS_mmap || info.entry.nr == SYS_munmap;
	else if (tracee->in_mmap)
		arm_process(trigger, tracee);
}

/* From then on the stop's signal is ours to pass on. Returns false if the thread has been killed. */
static bool collect_stop(int tid)
{
	siginfo_t info = { 0 };

	waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);
	return info.si_pid;
}

/* Lets a stopped thread go on as if we were not there. */
static void resume(struct trigger *trigger, struct tracee *tracee, int signal, int event)
{
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		ptrace_request(PTRACE_LISTEN, tracee->tid, 0, 0);
		return;
	}
	if (signal == SYSCALL_STOP)
		on_syscall(trigger, tracee);
	if (event || signal == SYSCALL_STOP)
		signal = 0;
	ptrace_request(tracee->place.lasting ? PTRACE_CONT : PTRACE_SYSCALL, tracee->tid, 0,
		       signal);
}

/* Its threads are our tracees already, and only have to be told to stop. */
static void inspect(struct trigger *trigger, struct trbe_stop *stop)
{
	const struct trigger_plan *plan = &trigger->plan;
	g_autoptr(GArray) tids = NULL;
	const int *tid;

	if (plan->site)
		plan->freeze(plan->context);
	if (plan->keep_callers) {
		tids = proc_threads(stop->pid);
		for_each_item(tid, tids)
			if (*tid != stop->tid)
				ptrace_request(PTRACE_INTERRUPT, *tid, 0, 0);
		inspect_stopped(plan->journal, stop, plan->site);
	} else {
		journal_add(plan->journal, stop, NULL);
	}
	plan->fired(plan->context, stop);
}

/*
 * Returns true if the trigger fired. The thread is then left for the kernel to detach: arm64 turns
 * a thread's breakpoints off until it has stepped over the one that it hit, and a ptrace request to
 * go on would cancel that step, and leave them off for good.
 */
static bool on_stop(struct trigger *trigger, int tid, int signal, int event)
{
	struct tracee *tracee = g_hash_table_lookup(trigger->tracees, &tid);
	struct journal *journal = trigger->plan.journal;
	struct trbe_stop stop;

	if (tracee && hits(tracee)) {
		stop = journal_stop(journal, TRBE_STOP_CALL, proc_signals(tid).pid);
		stop.tid = tid;
		stop.function = trigger->plan.function;
		inspect(trigger, &stop);
		tracee->hits_seen = !event && signal == BREAKPOINT_SIGNAL && collect_stop(tid);
		return true;
	}
	if (is_crashing(journal, tid, event << 8 | signal, &stop) &&
	    !journal_has_crash(journal, stop.pid)) {
		inspect(trigger, &stop);
		if (trigger->plan.site)
			return true;
	}

	if (event == PTRACE_EVENT_EXEC)
		trigger->before_exec = false;
	if (!tracee || event == PTRACE_EVENT_EXEC)
		tracee = add_tracee(trigger, tid, find_place(trigger, tid));
	if (collect_stop(tid))
		resume(trigger, tracee, signal, event);
	return false;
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

	if (info.si_code == CLD_TRAPPED)
		return !on_stop(trigger, info.si_pid, info.si_status & 0xff, info.si_status >> 8);
	if (info.si_pid == trigger->plan.pid)
		return false;
	waitpid(info.si_pid, &status, __WALL | __WNOTHREAD);
	g_hash_table_remove(trigger->tracees, &info.si_pid);
	return true;
}

static void remove_tracees(void *tracees)
{
	g_hash_table_remove_all(tracees);
}

static void *run(void *argument)
{
	struct trigger *trigger = argument;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	trigger->tracer = gettid();
	trigger->error = attach(trigger);
	sem_post(&trigger->attached);
	/* The breakpoints must be gone before the tracees are let go. */
	pthread_cleanup_push(remove_tracees, trigger->tracees);
	while (!trigger->error && watch(trigger))
		;
	pthread_cleanup_pop(true);
	return NULL;
}

static void destroy(struct trigger *trigger)
{
	g_hash_table_unref(trigger->tracees);
	sem_destroy(&trigger->attached);
	g_free(trigger);
}

struct trigger *trigger_new(const struct trigger_plan *plan, struct trbe_error *err)
{
	int pid = plan->pid, trial = plan->site ? open_breakpoint(pid, getpagesize()) : -1;
	struct trigger *trigger;
	int error;

	if (plan->site && trial < 0) {
		set_error(err, trial, "cannot set a hardware breakpoint in process %d: %s", pid,
			  g_strerror(-trial));
		return NULL;
	}
	close_fd(&trial);

	trigger = g_new(struct trigger, 1);
	*trigger = (struct trigger){
		.plan = *plan,
		.before_exec = plan->after_exec,
		.tracees = g_hash_table_new_full(g_int_hash, g_int_equal, NULL, free_tracee),
	};
	sem_init(&trigger->attached, 0, 0);
	/* With the in-tree driver, other threads overwrite the rings until it has frozen them. */
	error = thread_start(&trigger->thread, run, trigger, host_privileges().realtime_priority);
	if (!error) {
		semaphore_wait(&trigger->attached);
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

int trigger_free(struct trigger *trigger)
{
	int unarmed;

	if (!trigger)
		return 0;
	pthread_cancel(trigger->thread);
	pthread_join(trigger->thread, NULL);
	await_detach(trigger->tracer);
	unarmed = trigger->unarmed;
	destroy(trigger);
	return unarmed;
}
