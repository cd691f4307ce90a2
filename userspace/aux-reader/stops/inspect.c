// SPDX-License-Identifier: GPL-2.0
/*
 * ptrace gives all of a thread's registers, but to stop a thread makes some system calls fail with
 * EINTR or return early. A thread that sleeps in one of those is left alone: /proc gives its stack
 * pointer and its PC, which is enough to find all but its innermost caller.
 */
#include "userspace/aux-reader/stops/inspect.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/seize.h"
#include "userspace/aux-reader/stops/unwind.h"
#include "userspace/aux-reader/thread.h"

/* How long the threads that have stopped wait for the others. */
#define STOP_TIMEOUT_US G_USEC_PER_SEC

struct subject {
	struct kept_thread thread;
	bool seized;
	u64 switches; /* of one that is not, from before its registers were read */
};

struct inspection {
	struct journal *journal;
	struct trbe_stop stop;
	void (*meanwhile)(void *context);
	void *context;
	int tracer;
};

bool tracee_registers(struct kept_thread *thread)
{
	struct iovec all = { thread->registers, sizeof(thread->registers) };

	if (ptrace_request(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, (unsigned long)&all) ||
	    all.iov_len != sizeof(thread->registers))
		return false;
	thread->known = BIT(NR_KEPT_REGISTERS) - 1;
	return true;
}

/* The kernel resumes these after a stop as if nothing had happened. */
static bool is_restarted(long call)
{
	return call == SYS_futex || call == SYS_nanosleep || call == SYS_clock_nanosleep ||
	       call == SYS_ppoll || call == SYS_pselect6 || call == SYS_wait4 ||
	       call == SYS_waitid || call == SYS_rt_sigsuspend || call == SYS_restart_syscall;
}

static void take_hold(struct subject *subject)
{
	struct kept_thread *thread = &subject->thread;
	struct proc_sleep sleep;
	bool asleep;

	subject->switches = proc_switches(thread->tid);
	asleep = proc_sleep(thread->tid, &sleep);
	if (!asleep || sleep.call < 0 || is_restarted(sleep.call))
		subject->seized = !ptrace_request(PTRACE_SEIZE, thread->tid, 0, 0);
	if (subject->seized) {
		ptrace_request(PTRACE_INTERRUPT, thread->tid, 0, 0);
	} else if (asleep && sleep.pc) {
		thread->registers[REGISTER_SP] = sleep.sp;
		thread->registers[REGISTER_PC] = sleep.pc;
		thread->known = BIT(REGISTER_SP) | BIT(REGISTER_PC);
	}
}

static bool has_slept_on(const struct subject *subject)
{
	struct proc_sleep sleep;

	return proc_sleep(subject->thread.tid, &sleep) &&
	       proc_switches(subject->thread.tid) == subject->switches;
}

static void clear_thread(void *thread)
{
	g_array_unref(((struct kept_thread *)thread)->callers);
}

static void note(struct journal *journal, struct trbe_stop *stop, const GArray *subjects)
{
	g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(struct kept_thread));
	struct unwinder *unwinder = NULL;
	struct subject *subject;

	g_array_set_clear_func(threads, clear_thread);
	for_each_item(subject, subjects) {
		struct kept_thread *thread = &subject->thread;

		if (!thread->known)
			continue;
		unwinder = unwinder ?: unwinder_new(thread->tid);
		thread->callers = g_array_new(FALSE, FALSE, sizeof(u64));
		unwind(unwinder, thread);
		if (subject->seized || has_slept_on(subject))
			g_array_append_vals(threads, thread, 1);
		else
			clear_thread(thread);
	}
	g_clear_pointer(&unwinder, unwinder_free);
	journal_add(journal, stop, threads);
}

static GArray *subjects_new(const GArray *tids)
{
	GArray *subjects = g_array_new(FALSE, TRUE, sizeof(struct subject));

	g_array_set_size(subjects, tids->len);
	for (guint i = 0; i < tids->len; i++)
		g_array_index(subjects, struct subject, i).thread.tid = g_array_index(tids, int, i);
	return subjects;
}

/* The kernel lets the threads go when this one ends. */
static void *run(void *argument)
{
	struct inspection *in = argument;
	g_autoptr(GArray) tids = proc_threads(in->stop.pid);
	g_autoptr(GArray) subjects = NULL;
	struct subject *subject;
	s64 deadline;
	u64 time;

	in->tracer = gettid();
	if (in->stop.tid != TRBE_NO_ID)
		g_array_append_val(g_array_set_size(tids, 0), in->stop.tid);
	subjects = subjects_new(tids);
	for_each_item(subject, subjects)
		take_hold(subject);
	/* They run no more of the program, though they may need a CPU to come to their stops. */
	in->meanwhile(in->context);
	deadline = g_get_monotonic_time() + STOP_TIMEOUT_US;
	for_each_item(subject, subjects)
		if (subject->seized && await_stop(subject->thread.tid, deadline, NULL))
			tracee_registers(&subject->thread);
	time = journal_now(in->journal);
	for_each_item(subject, subjects)
		subject->thread.time = time;
	if (in->stop.tid == TRBE_NO_ID)
		in->stop.time = time;
	note(in->journal, &in->stop, subjects);
	return NULL;
}

void inspect_running(struct journal *journal, const struct trbe_stop *stop,
		     void (*meanwhile)(void *context), void *context)
{
	struct inspection inspection = { journal, *stop, meanwhile, context, 0 };
	pthread_t thread;

	if (thread_start_urgent(&thread, run, &inspection)) {
		meanwhile(context);
		journal_add(journal, stop, NULL);
		return;
	}
	pthread_join(thread, NULL);
	await_detach(inspection.tracer);
}

void inspect_stopped(struct journal *journal, struct trbe_stop *stop, bool untraced)
{
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(int));
	g_autoptr(GArray) subjects = NULL;
	struct subject *subject;

	seize_process(stop->pid, PTRACE_O_TRACEEXIT, tids);
	stop->time = journal_now(journal);
	subjects = subjects_new(tids);
	for_each_item(subject, subjects) {
		struct kept_thread *thread = &subject->thread;

		subject->seized = true;
		thread->time = stop->time;
		thread->ran_on = untraced && thread->tid != stop->tid;
		if (tracee_registers(thread) && thread->tid == stop->tid)
			stop->pc = thread->registers[REGISTER_PC];
	}
	note(journal, stop, subjects);
}
