// SPDX-License-Identifier: GPL-2.0
/*
 * A program that is under ptrace all along behaves differently: it cannot use ptrace itself, signals
 * that it ignores interrupt its system calls, and its setuid children gain no privilege. So we
 * attach only between the fault and the death.
 *
 * The tracepoint at which a thread gives itself a signal wakes a real-time watcher on that CPU. The
 * kernel switches to it before it acts on the signal, and by the time that the thread runs again it
 * has a tracer. A signal from elsewhere, or a thread that an idle CPU was quick to take over, is caught
 * at the tracepoint where the signal is taken. That is in time to stop the threads as they exit, if
 * the kernel lets the watcher run before then.
 */
#include "userspace/aux-reader/stops/crash_watch.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "userspace/aux-reader/code/watchers.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/open_event.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/seize.h"
#include "userspace/aux-reader/stops/death.h"
#include "userspace/aux-reader/stops/inspect.h"
#include "userspace/aux-reader/thread.h"

#define SIGNAL_EVENTS "/sys/kernel/tracing/events/signal"

/* How long a thread may take from the tracepoint to its stop, which can include a core dump. */
#define STOP_TIMEOUT_US (2LL * G_USEC_PER_SEC)

/* A program that handles more signals than this in a second is spared the first tracepoint. */
#define MAX_HANDLED 50

/* A signal that dumps core, and the thread that gave it to itself or has taken it. */
struct notice {
	int pid, tid;
	int signal;
	bool taken;
};

/* The tracepoint's fields follow. */
struct sample {
	int pid, tid;
	u32 size;
	u16 type;
	u8 flags, preempt_count;
	int sender;
};

/* One crash's tracer. It is started ahead, since to start a thread can mean to sleep. */
struct catcher {
	struct crash_watch *watch;
	pthread_t thread;
	int tracer; /* its ID */
	sem_t called;
	struct notice notice; /* zeros if it is called only to end */
};

struct crash_watch {
	struct journal *journal;
	crash_fn *crashed;
	void *context;
	struct watchers *watchers;
	struct faults *faults;
	u64 taken_type;		  /* the number of the second tracepoint */
	int signal_at, target_at; /* where those fields of the first are, in a sample */
	int handler;		  /* the last process that was found to handle such a signal */
	GMutex lock;
	struct catcher *spare;	/* or NULL */
	unsigned int nr_raised; /* the events of the first tracepoint, which come first */
	unsigned int handled;	/* signals in this second */
	s64 second;
};

static u64 deadly_pending(const struct proc_signals *signals)
{
	return signals->pending & CORE_SIGNALS & ~signals->handled;
}

/* Unlike an interruption, which could cut a core dump short, this changes nothing for them. */
static void seize_quietly(int pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);
	const int *tid;

	for_each_item(tid, tids)
		ptrace_request(PTRACE_SEIZE, *tid, 0, PTRACE_O_TRACEEXIT);
}

/* One that the thread blocks, and has sent to its whole process, is for another to sigwait() on. */
static bool is_handled(const struct notice *notice, const struct proc_signals *signals)
{
	return !notice->taken && (signals->handled | (signals->blocked & ~signals->pending)) &
					 SIGNAL_BIT(notice->signal);
}

static void catch_crash(struct crash_watch *watch, const struct notice *notice)
{
	g_autoptr(GArray) tids = NULL;
	struct proc_signals signals;
	struct trbe_stop crash;
	int status;

	if (ptrace_request(PTRACE_SEIZE, notice->tid, 0, PTRACE_O_TRACEEXIT))
		return;
	signals = proc_signals(notice->tid);
	if (is_handled(notice, &signals)) {
		store_release(&watch->handler, notice->pid);
		return;
	}
	/* The sooner the other threads stop, the less of the ring they overwrite. */
	tids = g_array_new(FALSE, FALSE, sizeof(int));
	if (deadly_pending(&signals) & ~signals.blocked && !signals.dumping)
		seize_process(notice->pid, PTRACE_O_TRACEEXIT, tids);
	else if (!deadly_pending(&signals))
		seize_quietly(notice->pid);
	if (!await_stop(notice->tid, g_get_monotonic_time() + STOP_TIMEOUT_US, &status) ||
	    !is_crashing(watch->journal, notice->tid, status, &crash))
		return;
	find_fault_address(watch->faults, &crash);
	inspect_stopped(watch->journal, &crash, false);
	watch->crashed(watch->context, &crash);
}

/* No stop is collected, so the signal takes its course when this thread ends. */
static void *run_catcher(void *argument)
{
	struct catcher *catcher = argument;

	catcher->tracer = gettid();
	semaphore_wait(&catcher->called);
	catch_crash(catcher->watch, &catcher->notice);
	return NULL;
}

static void catcher_free(struct catcher *catcher)
{
	sem_destroy(&catcher->called);
	g_free(catcher);
}

static struct catcher *catcher_new(struct crash_watch *watch)
{
	struct catcher *catcher = g_new0(struct catcher, 1);

	catcher->watch = watch;
	sem_init(&catcher->called, 0, 0);
	if (thread_start_urgent(&catcher->thread, run_catcher, catcher))
		g_clear_pointer(&catcher, catcher_free);
	return catcher;
}

static void catcher_join(struct catcher *catcher)
{
	pthread_join(catcher->thread, NULL);
	await_detach(catcher->tracer);
	catcher_free(catcher);
}

/* The catcher moves to this CPU, to keep the thread that crashed off it. */
static void call_catcher(struct crash_watch *watch, const struct notice *notice)
{
	struct catcher *catcher;

	g_mutex_lock(&watch->lock);
	catcher = watch->spare;
	if (catcher) {
		catcher->notice = *notice;
		thread_bind(catcher->thread, sched_getcpu());
		sem_post(&catcher->called);
		sched_yield();
	}
	watch->spare = catcher_new(watch);
	g_mutex_unlock(&watch->lock);
	if (catcher)
		catcher_join(catcher);
}

static void count_handled(struct crash_watch *watch)
{
	s64 second = g_get_monotonic_time() / G_USEC_PER_SEC;
	const GArray *fds = watchers_events(watch->watchers);

	g_mutex_lock(&watch->lock);
	watch->handled = second == watch->second ? watch->handled + 1 : 1;
	watch->second = second;
	for (unsigned int i = 0; watch->handled == MAX_HANDLED && i < watch->nr_raised; i++)
		ioctl(g_array_index(fds, int, i), PERF_EVENT_IOC_DISABLE, 0);
	g_mutex_unlock(&watch->lock);
}

/* To ask /proc first would lose time, so that is only for a process that handles its faults. */
static bool is_worth_a_tracer(struct crash_watch *watch, const struct notice *notice)
{
	struct proc_signals signals;

	if (notice->taken)
		return !journal_has_crash(watch->journal, notice->pid);
	if (notice->pid != load_acquire(&watch->handler))
		return true;
	signals = proc_signals(notice->tid);
	return !is_handled(notice, &signals);
}

static void on_record(void *context, const struct perf_event_header *header, const void *body)
{
	const struct sample *sample = body;
	struct crash_watch *watch = context;
	struct notice notice;

	if (header->type != PERF_RECORD_SAMPLE)
		return;
	notice = (struct notice){ sample->pid, sample->tid,
				  .taken = sample->type == watch->taken_type };
	if (!notice.taken) {
		if ((int)load32((const u8 *)body + watch->target_at) != sample->sender)
			return;
		notice.signal = load32((const u8 *)body + watch->signal_at);
	}
	if (is_worth_a_tracer(watch, &notice))
		call_catcher(watch, &notice);
	/* Processes that take turns at handling signals count together. */
	if (!notice.taken && notice.pid == load_acquire(&watch->handler))
		count_handled(watch);
}

/* Where a field of the first tracepoint is in a sample, or 0. */
static int field_at(const char *name)
{
	g_autofree char *format = host_text(SIGNAL_EVENTS "/signal_generate/format");
	g_autofree char *label = g_strdup_printf(" %s;\toffset:", name);
	const char *line = format ? strstr(format, label) : NULL;

	return line ? offsetof(struct sample, type) + strtol(line + strlen(label), NULL, 10) : 0;
}

static struct perf_event_attr tracepoint(const char *name, bool after_exec)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_TRACEPOINT,
		.size = PERF_ATTR_SIZE_VER7,
		.config = host_number(0, SIGNAL_EVENTS "/%s/id", name),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_RAW,
		.inherit = 1,
		.disabled = after_exec,
		.enable_on_exec = after_exec,
	};
}

static char *core_signal_filter(void)
{
	GString *filter = g_string_new(NULL);

	for (int signal = 1; signal < 32; signal++)
		if (CORE_SIGNALS & SIGNAL_BIT(signal))
			g_string_append_printf(filter, "%ssig == %d", filter->len ? " || " : "",
					       signal);
	return g_string_free(filter, FALSE);
}

struct crash_watch *crash_watch_new(int pid, bool after_exec, struct journal *journal,
				    crash_fn *crashed, void *context)
{
	struct perf_event_attr raised = tracepoint("signal_generate", after_exec);
	struct perf_event_attr taken = tracepoint("signal_deliver", after_exec);
	g_autofree char *core = core_signal_filter();
	g_autofree char *deadly = g_strdup_printf("sa_handler == 0 && (%s)", core);
	g_autoptr(GArray) tids = proc_threads(pid);
	int signal_at = field_at("sig"), target_at = field_at("pid");
	struct crash_watch *watch;
	bool any = false;
	const int *tid;

	if (!raised.config || !signal_at || !target_at)
		return NULL;
	watch = g_new0(struct crash_watch, 1);
	watch->journal = journal;
	watch->crashed = crashed;
	watch->context = context;
	watch->taken_type = taken.config;
	watch->signal_at = signal_at;
	watch->target_at = target_at;
	g_mutex_init(&watch->lock);
	watch->faults = faults_new(pid, after_exec, false);
	watch->spare = catcher_new(watch);
	/* A rehearsal takes the page faults that would let a thread escape at the real thing. */
	call_catcher(watch, &(struct notice){ 0 });
	watch->watchers = watchers_new(0, 1, on_record, watch);
	g_mutex_lock(&watch->lock);
	for_each_item(tid, tids)
		any |= watchers_add_tracepoint(watch->watchers, &raised, core, *tid);
	watch->nr_raised = watchers_events(watch->watchers)->len;
	for_each_item(tid, tids)
		watchers_add_tracepoint(watch->watchers, &taken, deadly, *tid);
	g_mutex_unlock(&watch->lock);
	if (!any)
		g_clear_pointer(&watch, crash_watch_free);
	return watch;
}

void crash_watch_free(struct crash_watch *watch)
{
	if (!watch)
		return;
	watchers_free(watch->watchers);
	if (watch->spare) {
		sem_post(&watch->spare->called);
		catcher_join(watch->spare);
	}
	faults_free(watch->faults);
	g_mutex_clear(&watch->lock);
	g_free(watch);
}
