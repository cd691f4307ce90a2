// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/stops/death.h"

#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/seize.h"
#include "userspace/aux-reader/stops/inspect.h"

/* The first form of struct pidfd_info, which has the exit status since Linux 6.15. */
struct exit_info {
	u64 mask, cgroup;
	u32 ids[11];
	int status;
};

#define GET_EXIT_INFO  _IOWR(0xff, 11, struct exit_info)
#define INFO_WITH_EXIT BIT(3)

static bool dumps_core(int signal)
{
	return signal > 0 && signal < 32 && CORE_SIGNALS & SIGNAL_BIT(signal);
}

/* Only a fault has an address; in a signal that was sent, the same bytes name the sender. */
static bool has_address(const siginfo_t *info)
{
	return info->si_code > 0 && info->si_code != SI_KERNEL &&
	       (info->si_signo == SIGSEGV || info->si_signo == SIGBUS || info->si_signo == SIGILL ||
		info->si_signo == SIGFPE || info->si_signo == SIGTRAP);
}

bool is_crashing(const struct journal *journal, int tid, int status, struct trbe_stop *crash)
{
	int signal = status & 0xff, event = status >> 8;
	unsigned long exit_status = 0;
	struct proc_signals signals;
	siginfo_t info = { 0 };

	if (event == PTRACE_EVENT_EXIT)
		ptrace_request(PTRACE_GETEVENTMSG, tid, 0, (unsigned long)&exit_status);
	if (event)
		signal = WIFSIGNALED(exit_status) ? WTERMSIG(exit_status) : 0;
	if (!dumps_core(signal))
		return false;
	signals = proc_signals(tid);
	if (!event && signals.handled & SIGNAL_BIT(signal))
		return false;

	*crash = journal_stop(journal, TRBE_STOP_CRASH, signals.pid);
	crash->tid = tid;
	crash->signal = signal;
	if (!event && !ptrace_request(PTRACE_GETSIGINFO, tid, 0, (unsigned long)&info)) {
		crash->code = info.si_code;
		if (has_address(&info))
			crash->fault_address = (uintptr_t)info.si_addr;
	}
	return true;
}

static bool may_be_page_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS;
}

void find_fault_address(struct faults *faults, struct trbe_stop *crash)
{
	struct kept_thread thread = { .tid = crash->tid };

	if (!crash->code && may_be_page_fault(crash->signal) && tracee_registers(&thread))
		crash->fault_address =
			faults_address(faults, crash->tid, thread.registers[REGISTER_PC]);
}

/* The status of our own child stays for its parent to collect. */
static bool find_exit_status(int pid, int pidfd, int *status)
{
	struct exit_info info = { .mask = INFO_WITH_EXIT };
	siginfo_t child = { 0 };

	if (!waitid(P_PIDFD, pidfd, &child, WEXITED | WNOHANG | WNOWAIT) && child.si_pid) {
		*status = child.si_code == CLD_EXITED ? W_EXITCODE(child.si_status, 0) :
							child.si_status;
		return true;
	}
	if (proc_zombie_status(pid, status))
		return true;
	if (ioctl(pidfd, GET_EXIT_INFO, &info) || !(info.mask & INFO_WITH_EXIT))
		return false;
	*status = info.status;
	return true;
}

void note_exit(struct journal *journal, struct faults *faults, int pid, int pidfd)
{
	g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(struct kept_thread));
	g_autoptr(GArray) no_callers = g_array_new(FALSE, FALSE, sizeof(u64));
	struct trbe_stop stop = journal_stop(journal, TRBE_STOP_EXIT, pid);
	struct kept_thread thread;
	int status;

	if (journal_has_crash(journal, pid) || !find_exit_status(pid, pidfd, &status))
		return;
	if (WIFSIGNALED(status)) {
		stop.signal = WTERMSIG(status);
		stop.kind = dumps_core(stop.signal) ? TRBE_STOP_CRASH : TRBE_STOP_KILLED;
	} else {
		stop.exit_status = WEXITSTATUS(status);
	}
	if (may_be_page_fault(stop.signal) &&
	    faults_find_fatal(faults, pid, &thread, &stop.fault_address)) {
		stop.tid = thread.tid;
		stop.pc = thread.registers[REGISTER_PC];
		thread.time = stop.time;
		thread.callers = no_callers;
		g_array_append_val(threads, thread);
	}
	journal_add(journal, &stop, threads);
}
