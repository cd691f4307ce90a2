// SPDX-License-Identifier: GPL-2.0
/* A recording, from its options to its end. */
#include "userspace/aux-reader/session/record.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/output.h"
#include "decode/base/reporter.h"
#include "userspace/aux-reader/code/keeper.h"
#include "userspace/aux-reader/doctor/doctor.h"
#include "userspace/aux-reader/drain/collector.h"
#include "userspace/aux-reader/events/attach.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/session/output.h"
#include "userspace/aux-reader/session/review.h"
#include "userspace/aux-reader/slow/slow_watch.h"
#include "userspace/aux-reader/stops/crash_watch.h"
#include "userspace/aux-reader/stops/death.h"
#include "userspace/aux-reader/stops/inspect.h"
#include "userspace/aux-reader/synthesize/code.h"
#include "userspace/aux-reader/synthesize/events.h"
#include "userspace/aux-reader/thread.h"
#include "userspace/aux-reader/trigger/trigger.h"

#define MAX_RING_SIZE (1024 * MIB)

/* How much trbe_record_wait() passes on at most before it lets the caller decode. */
#define BYTES_PER_WAIT (8 * MIB)

struct trbe_recording {
	struct trbe_record_opts opts;
	int thread; /* the only one to trace, or 0 */
	int pidfd;
	struct reporter *reporter;
	GArray *filter_sites;
	GArray *trigger_sites;
	struct events events;
	struct hold *hold; /* until tracing is on */
	struct late_cpus late;
	struct review *review;
	struct collector *collector;
	struct journal *journal;
	struct crash_watch *crash_watch;
	struct faults *faults; /* only if there is no other way to catch a crash */
	struct trigger *trigger;
	struct slow_watch *slow_watch;
	struct keeper *keeper;
	struct output *output;
	struct trbe_error stream_error;
	struct trbe_record_summary summary;
	bool over;
};

static bool is_cpu_list(const char *text)
{
	g_autoptr(GArray) cpus = cpu_list_parse(text);

	return cpus || !strcmp(text, "all");
}

static const char *objection(const struct trbe_record_opts *o, int thread)
{
	bool names_functions =
		(o->functions && *o->functions) || o->start || o->snapshot_at || o->slow_function;

	if (!o->output && !o->stream)
		return "a recording needs an output or a stream";
	if (o->pid < 0 || (!o->pid && (o->program || (!o->cpus && !thread))))
		return "a recording needs a process or CPUs to trace";
	if (o->cpus && !is_cpu_list(o->cpus))
		return "a list of CPUs looks like 0,2-3";
	if (o->cpus && names_functions)
		return "functions can be named only when tracing a process, not whole CPUs or a cgroup";
	if (o->slow_function && (o->snapshot_at || o->duty_period_ns))
		return "a snapshot after a slow call does not go with one at a call, or with windows";
	if (!o->slow_function != !o->slow_ns || (o->slow_calls && !o->slow_function))
		return "a snapshot after a slow call needs a function and a duration";
	if (o->cpus && o->ptrace)
		return "ptrace is for a command or a process, not whole CPUs or a cgroup";
	if (o->lossless && o->no_watermark)
		return "a recording without loss needs the watermark";
	if (o->branch_period && !o->branches)
		return "a period for branch samples needs --branches";
	if (o->stop && !o->start)
		return "a function to stop at needs one to start at";
	if ((o->duty_on_ns || o->duty_period_ns) &&
	    (o->duty_on_ns < 1000 || o->duty_period_ns / 1000 <= o->duty_on_ns / 1000))
		return "a window must last 1 microsecond or more, and be shorter than its period";
	return NULL;
}

static int check_opts(const struct trbe_record_opts *opts, int thread, struct trbe_error *err)
{
	const char *text = objection(opts, thread);
	size_t size = opts->ring_size;

	if (text)
		return set_error(err, -EINVAL, "%s", text);
	if (size && (size & (size - 1) || size < smallest_ring_size() || size > MAX_RING_SIZE))
		return set_error(err, -EINVAL,
				 "the size of a ring must be a power of two from %zu KiB to 1 GiB",
				 smallest_ring_size() / KIB);
	return 0;
}

static int find_process(struct trbe_recording *r, struct trbe_error *err)
{
	if (!r->opts.pid)
		return 0;
	r->pidfd = syscall(SYS_pidfd_open, r->opts.pid, 0);
	if (r->pidfd >= 0)
		return 0;
	if (errno == ESRCH || errno == EINVAL || errno == ENOENT)
		return set_error(err, -ESRCH, "there is no process %d; give its ID, not a thread's",
				 r->opts.pid);
	return set_error(err, -errno, "cannot watch process %d: %s", r->opts.pid,
			 g_strerror(errno));
}

static int open_events(struct trbe_recording *r, struct trbe_error *err)
{
	g_autoptr(GString) filter = g_string_new(NULL);
	const char *function = r->opts.snapshot_at ?: r->opts.slow_function;
	int ret = filter_build(filter, r->filter_sites, &r->opts, err);

	if (!ret && function)
		ret = sites_find_one(r->trigger_sites, function, &r->opts, err);
	if (!ret)
		ret = late_cpus_init(&r->late, r->opts.cpus, err);
	if (ret)
		return ret;
	return attach(&r->events, &r->opts, r->thread, filter->str, &r->hold, err);
}

static void freeze(void *recording)
{
	events_freeze(&((struct trbe_recording *)recording)->events);
}

/*
 * The thread is still held. The end of the recording saves the rings too, but after a child's crash
 * the rest of the command would overwrite them by then.
 */
static void on_stop(void *recording, const struct trbe_stop *stop)
{
	struct trbe_recording *r = recording;

	if (r->opts.snapshot_at)
		collector_end(r->collector, stop->kind == TRBE_STOP_CRASH ? TRBE_ENDING_CRASHED :
									    TRBE_ENDING_CALLED);
	else if (r->events.aux_snapshots && stop->pid != r->opts.pid)
		collector_save(r->collector);
}

static bool keeps_callers(const struct trbe_recording *r)
{
	return r->opts.callers && r->opts.pid && !r->opts.cpus;
}

static void inspect_snapshot(void *recording, void (*pause)(void *events), void *events)
{
	struct trbe_recording *r = recording;
	struct trbe_stop stop = journal_stop(r->journal, TRBE_STOP_SNAPSHOT, r->opts.pid);

	inspect_running(r->journal, &stop, pause, events);
}

static int start_collector(struct trbe_recording *r, struct trbe_error *err)
{
	struct collector_plan plan = {
		.pidfd = r->pidfd,
		.passive = r->thread,
		.long_wait = r->opts.slow_function,
		.late = &r->late,
		.on_us = r->opts.duty_on_ns / 1000,
		.off_us = r->opts.duty_period_ns / 1000 - r->opts.duty_on_ns / 1000,
		.inspect = keeps_callers(r) && r->events.aux_snapshots ? inspect_snapshot : NULL,
		.context = r,
	};

	r->journal = journal_new(r->events.channels->ring.control);
	r->collector = collector_new(&r->events, &plan, err);
	return r->collector ? 0 : err->code;
}

static int start_trigger(struct trbe_recording *r, struct trbe_error *err)
{
	struct trigger_plan plan = {
		.pid = r->opts.pid,
		.after_exec = r->opts.program,
		.site = r->opts.snapshot_at ? (void *)r->trigger_sites->data : NULL,
		.function = r->opts.snapshot_at,
		.keep_callers = r->opts.callers,
		.journal = r->journal,
		.freeze = freeze,
		.fired = on_stop,
		.context = r,
	};

	if (!r->opts.snapshot_at && !r->opts.ptrace)
		return 0;
	r->trigger = trigger_new(&plan, err);
	return r->trigger ? 0 : err->code;
}

static void pause_tracing(void *recording)
{
	events_disable(&((struct trbe_recording *)recording)->events);
}

static void save_slow_call(void *recording, bool last)
{
	struct trbe_recording *r = recording;

	if (last)
		collector_end(r->collector, TRBE_ENDING_SLOW);
	else
		collector_save(r->collector);
}

static int watch_for_slow_calls(struct trbe_recording *r, struct trbe_error *err)
{
	struct slow_plan plan = {
		.opts = &r->opts,
		.site = (void *)r->trigger_sites->data,
		.journal = r->journal,
		.pause = pause_tracing,
		.save = save_slow_call,
		.context = r,
	};

	if (!r->opts.slow_function)
		return 0;
	r->slow_watch = slow_watch_new(&plan, err);
	return r->slow_watch ? 0 : err->code;
}

/* A trigger catches crashes itself. */
static void watch_for_crashes(struct trbe_recording *r)
{
	if (!keeps_callers(r) || r->opts.snapshot_at || r->opts.ptrace)
		return;
	r->crash_watch = crash_watch_new(r->opts.pid, r->opts.program, r->journal, on_stop, r);
	if (!r->crash_watch)
		r->faults = faults_new(r->opts.pid, r->opts.program, true);
}

static void go(void *collector)
{
	collector_go(collector);
}

/* The threads are held until tracing is on, so that their trace goes on from what is kept. */
static void start_tracing(struct trbe_recording *r)
{
	struct trbe_stop stop = journal_stop(r->journal, TRBE_STOP_ATTACH, r->opts.pid);

	if (keeps_callers(r) && !r->opts.program)
		inspect_running(r->journal, &stop, go, r->collector);
	else
		collector_go(r->collector);
	g_clear_pointer(&r->hold, hold_release);
}

/* Side-band records are on by now, so the kernel reports whatever changes from here on. */
static void describe_code(struct trbe_recording *r, GByteArray *synthesized,
			  const struct kernel *kernel)
{
	struct record_id id = synthesized_id(&r->events);

	describe_vdso(synthesized, r->opts.output);
	if (kernel)
		describe_kernel(synthesized, kernel, &id);
	if (r->opts.cpus)
		describe_processes(synthesized, id, NULL);
	else if (!r->opts.program)
		describe_process(synthesized, r->thread ? getpid() : r->opts.pid, &id);
}

static void start_keeper(struct trbe_recording *r, const struct kernel *kernel)
{
	struct keeper_plan plan = {
		.opts = &r->opts,
		.thread = r->thread,
		.cgroup = r->events.cgroup,
		.clock = r->events.channels->ring.control,
		.kernel = kernel,
		.reporter = r->reporter,
	};

	r->keeper = keeper_new(&plan);
}

static int write_synthesized(struct trbe_recording *r, GByteArray *synthesized,
			     const struct kernel *kernel, struct trbe_error *err)
{
	int ret = 0;

	review_batch(r->review, synthesized);
	if (r->opts.stream)
		ret = trbe_feed(r->opts.stream, synthesized->data, synthesized->len, err);
	if (ret || !r->opts.output)
		return ret;
	r->output = output_open(r->opts.output, synthesized, kernel, err);
	return r->output ? 0 : err->code;
}

/*
 * Opening an event patches the kernel's text, which is therefore copied only now. Tracing is on
 * before the trigger can fire, and an earlier capture is moved only when nothing else can fail.
 */
static int begin(struct trbe_recording *r, struct trbe_error *err)
{
	g_autoptr(GByteArray) synthesized = g_byte_array_new();
	struct kernel text = { 0 }, *kernel = r->opts.kernel ? &text : NULL;
	int ret = synthesize_events(synthesized, &r->events, err);

	if (!ret && kernel)
		watch_for_crashes(r);
	if (!ret && kernel)
		ret = kernel_read(kernel, err);
	if (!ret) {
		start_keeper(r, kernel);
		/* It comes second where it can, since the keeper has more need of descriptors. */
		if (!kernel)
			watch_for_crashes(r);
		describe_code(r, synthesized, kernel);
		start_tracing(r);
		ret = start_trigger(r, err) ?: watch_for_slow_calls(r, err);
	}
	if (!ret)
		ret = write_synthesized(r, synthesized, kernel, err);
	kernel_clear(&text);
	return ret;
}

/* For a task, the loss on such a CPU shows when it runs there. */
static void own_up_to_cpus(struct trbe_recording *r)
{
	g_autoptr(GArray) chosen = cpu_list_parse(r->opts.cpus);
	const int *cpu;

	for_each_item(cpu, chosen ?: r->events.online) {
		if (cpu_list_has(r->events.sources, *cpu))
			continue;
		report_warning(r->reporter, "CPU %d cannot trace; see trbe doctor", *cpu);
		if (r->opts.cpus)
			events_mark_untraced(&r->events, *cpu, TRBE_NO_ID);
	}
}

static int set_up(struct trbe_recording *r, const struct trbe_record_opts *opts,
		  struct trbe_error *err)
{
	int ret = copy_opts(&r->opts, sizeof(r->opts), opts, err);

	r->reporter = reporter_new(
		&(struct trbe_open_opts){ .warn = r->opts.warn, .context = r->opts.context });
	if (r->opts.cgroup && !r->opts.cpus)
		r->opts.cpus = "all";
	if (!ret)
		ret = check_opts(&r->opts, r->thread, err);
	if (!ret && r->opts.output && r->opts.program)
		ret = output_file_spares(r->opts.output, r->opts.program, err);
	if (!ret)
		ret = doctor_check(err);
	if (!ret)
		ret = find_process(r, err);
	if (!ret)
		ret = open_events(r, err);
	if (!ret) {
		own_up_to_cpus(r);
		ret = start_collector(r, err);
	}
	if (!ret)
		ret = begin(r, err);
	if (ret)
		return ret;
	if (r->opts.cpus && !context_ids_allowed())
		report_warning(
			r->reporter,
			"inside a PID namespace, the trace of whole CPUs names no threads, and its user code cannot be decoded; trace a command or a process, or record outside the container");
	if (r->events.brbe_snapshot_obstacle && !r->opts.lossless)
		report_warning(r->reporter, "--bridge will have no snapshots to use: %s",
			       r->events.brbe_snapshot_obstacle);
	return 0;
}

static void destroy(struct trbe_recording *r)
{
	hold_release(r->hold);
	trigger_free(r->trigger);
	slow_watch_free(r->slow_watch, NULL, NULL);
	crash_watch_free(r->crash_watch);
	faults_free(r->faults);
	keeper_free(r->keeper);
	collector_free(r->collector);
	g_clear_pointer(&r->journal, journal_free);
	events_close(&r->events);
	late_cpus_clear(&r->late);
	review_free(r->review);
	g_array_unref(r->trigger_sites);
	g_array_unref(r->filter_sites);
	close_fd(&r->pidfd);
	reporter_free(r->reporter);
	g_free(r);
}

static struct trbe_recording *start(const struct trbe_record_opts *opts, int thread,
				    struct trbe_error *err)
{
	struct trbe_recording *r = g_new0(struct trbe_recording, 1);
	struct trbe_error ignored;

	r->thread = thread;
	r->pidfd = r->late.hotplug = -1;
	r->review = review_new(&r->events);
	r->filter_sites = sites_new();
	r->trigger_sites = sites_new();
	if (set_up(r, opts, err ? err : &ignored))
		g_clear_pointer(&r, destroy);
	return r;
}

struct trbe_recording *trbe_record_start(const struct trbe_record_opts *opts,
					 struct trbe_error *err)
{
	return start(opts, 0, err);
}

struct trbe_recording *record_this_thread(const struct trbe_record_opts *opts, int *fd,
					  struct trbe_error *err)
{
	struct trbe_recording *r = start(opts, gettid(), err);

	if (r)
		*fd = g_array_index(r->events.channels->events, struct event, KIND_TRACE).fd;
	return r;
}

/*
 * An empty batch ends the stream. If the output or the stream fails, the other still gets the rest.
 */
static void pass_on(struct trbe_recording *r, const GByteArray *batch)
{
	bool failed = r->output && !output_write(r->output, batch);

	if (r->opts.stream && !r->stream_error.code)
		failed |= trbe_feed(r->opts.stream, batch->data, batch->len, &r->stream_error) != 0;
	if (failed)
		trbe_record_stop(r);
}

static void pass_on_stops(struct trbe_recording *r)
{
	g_autoptr(GByteArray) stops = journal_take(r->journal);

	if (stops)
		pass_on(r, stops);
}

static int conclude(struct trbe_recording *r, struct trbe_error *err)
{
	g_autoptr(GByteArray) end = g_byte_array_new();
	int ret, untimed, unarmed = trigger_free(g_steal_pointer(&r->trigger));
	struct trbe_error problem;

	g_clear_pointer(&r->crash_watch, crash_watch_free);
	r->summary = *collector_summary(r->collector);
	untimed = slow_watch_free(g_steal_pointer(&r->slow_watch), &r->summary, &problem);
	if (r->summary.ending == TRBE_ENDING_EXITED)
		note_exit(r->journal, r->faults, r->opts.pid, r->pidfd);
	journal_summarize(r->journal, &r->summary);
	pass_on_stops(r);
	append_mark(end, (struct mark_body){
				 .type = MARK_CLOSED, .cpu = TRBE_NO_ID, .pid = TRBE_NO_ID });
	pass_on(r, end);
	pass_on(r, g_byte_array_set_size(end, 0));
	ret = r->output ? output_close(g_steal_pointer(&r->output), err) : 0;

	r->over = true;
	review_finish(r->review, &r->summary);
	if (!ret && r->stream_error.code)
		ret = set_error(err, r->stream_error.code, "%s", r->stream_error.message);
	if (!ret && untimed)
		ret = set_error(err, untimed, "%s", problem.message);
	if (!ret && unarmed && r->summary.ending != TRBE_ENDING_CALLED)
		ret = set_error(
			err, unarmed,
			"a call of %s may have been missed, since a thread got no hardware breakpoint: %s; raise ulimit -n, and detach any debugger",
			r->opts.snapshot_at, g_strerror(-unarmed));
	return ret;
}

int trbe_record_wait(struct trbe_recording *recording, struct trbe_error *err)
{
	for (size_t done = 0; !recording->over && done < BYTES_PER_WAIT;) {
		g_autoptr(GByteArray) batch = collector_take(recording->collector, !done);
		g_autoptr(GByteArray) code = NULL;

		if (!batch)
			break;
		code = keeper_take(recording->keeper, !batch->len);
		if (code)
			pass_on(recording, code);
		if (!batch->len)
			return conclude(recording, err);
		review_batch(recording->review, batch);
		pass_on(recording, batch);
		pass_on_stops(recording);
		done += batch->len;
	}
	return !recording->over;
}

void trbe_record_stop(struct trbe_recording *recording)
{
	collector_end(recording->collector, TRBE_ENDING_STOPPED);
}

void trbe_record_snapshot(struct trbe_recording *recording)
{
	collector_snapshot(recording->collector);
}

const struct trbe_record_summary *trbe_record_summary(struct trbe_recording *recording)
{
	return recording->over ? &recording->summary : NULL;
}

void trbe_record_free(struct trbe_recording *recording)
{
	if (!recording)
		return;
	trbe_record_stop(recording);
	while (trbe_record_wait(recording, NULL) > 0)
		;
	destroy(recording);
}
