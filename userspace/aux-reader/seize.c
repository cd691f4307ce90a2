// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/seize.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/proc.h"

#define TIMEOUT_US (2LL * G_USEC_PER_SEC)
#define POLL_US	   100

enum thread_state {
	FREE,
	STOPPING,
	STILL /* stopped, or dead and waiting for its tracer */
};

long ptrace_request(int request, int tid, unsigned long address, unsigned long data)
{
	return syscall(SYS_ptrace, request, tid, address, data);
}

static enum thread_state state_of(int tid)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, tid, &info,
		   WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD))
		return FREE;
	return info.si_pid ? STILL : STOPPING;
}

/* ptrace refuses a thread that is exiting as it does one that we may not trace. */
static bool is_exiting(int tid)
{
	char target;
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);

	return readlink(path, &target, 1) < 0 && errno == ENOENT;
}

struct pass {
	unsigned int still, stopping, exiting;
	int error;
};

static void seize_thread(struct pass *pass, int pid, int tid, unsigned long options, GArray *tids)
{
	enum thread_state state = state_of(tid);

	if (state == STILL) {
		g_array_append_val(tids, tid);
		pass->still++;
	} else if (state == STOPPING || !ptrace_request(PTRACE_SEIZE, tid, 0, options)) {
		if (state == FREE)
			ptrace_request(PTRACE_INTERRUPT, tid, 0, 0);
		pass->stopping++;
	} else if (errno != ESRCH && !is_exiting(tid)) {
		pass->error = -EPERM;
	} else if (tid == pid) {
		/* The main thread is counted until the last has gone. */
		pass->still++;
	} else {
		pass->exiting += host_has("/proc/%d/stat", tid);
	}
}

int seize_process(int pid, unsigned long options, GArray *tids)
{
	s64 deadline = g_get_monotonic_time() + TIMEOUT_US;

	do {
		g_autoptr(GArray) threads = proc_threads(pid);
		struct pass pass = { 0 };
		unsigned int count;

		/* The newest come last, and are the likeliest to be gone soon. */
		g_array_set_size(tids, 0);
		for (unsigned int i = threads->len; i--;)
			seize_thread(&pass, pid, g_array_index(threads, int, i),
				     options | PTRACE_O_TRACECLONE, tids);
		count = proc_thread_count(pid);
		if (pass.error)
			return pass.error;
		if (count <= pass.still && !pass.stopping)
			return tids->len ? 0 : -ESRCH;
		/* A thread that is exiting may need this CPU; one that is new is best caught at once. */
		if (count <= pass.still + pass.stopping + pass.exiting)
			g_usleep(POLL_US);
	} while (g_get_monotonic_time() < deadline);
	return -ETIMEDOUT;
}

bool await_stop(int tid, int64_t deadline, int *status)
{
	siginfo_t info = { 0 };

	while (state_of(tid) == STOPPING && g_get_monotonic_time() < deadline)
		g_usleep(POLL_US);
	waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD);
	if (status)
		*status = info.si_status;
	return info.si_pid && info.si_code == CLD_TRAPPED;
}

/* pthread_join() returns when the thread gives up its memory, which is before it detaches them. */
void await_detach(int tracer)
{
	s64 deadline = g_get_monotonic_time() + TIMEOUT_US;

	while (!tgkill(getpid(), tracer, 0) && g_get_monotonic_time() < deadline)
		g_usleep(POLL_US);
}
