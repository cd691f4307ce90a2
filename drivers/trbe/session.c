// SPDX-License-Identifier: GPL-2.0
/*
 * The life of the event that is scheduled on a CPU, and of its AUX handle.
 *
 * Whatever happens (a perf callback, an interrupt, a retry, idle, hotplug), the response is the
 * same: halt() ends what is running and writes its record, and run() starts what is wanted now.
 * The source restarts each time, so every record begins with a sync and decodes alone.
 *
 * Only the CPU itself touches its session, with interrupts off. A pause or resume may still
 * arrive in the middle, from an NMI or a tracepoint; it is put off until an irq_work.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/irq_work.h>
#include <linux/module.h>

#include "compat.h"
#include "internal.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

EXPORT_TRACEPOINT_SYMBOL_GPL(trbe_wrap);

static bool keep_enabled = true;
module_param(keep_enabled, bool, 0644);
MODULE_PARM_DESC(keep_enabled, "Keep tracing after a loss, where perf would disable the event");

#define LOST   PERF_AUX_FLAG_TRUNCATED
#define FAILED (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)

/* Retries slow down by an eighth each, which bounds both their cost and the loss they add. */
#define FIRST_RETRY_NS (50 * NSEC_PER_USEC)
#define LAST_RETRY_NS  (2 * NSEC_PER_MSEC)
#define RETRY_MODE     HRTIMER_MODE_REL_PINNED_HARD

#define REST_AFTER_REFUSAL_NS (10 * NSEC_PER_MSEC)

enum hardware_state {
	HALTED,
	TRACING,
	DISCARDING
};

/**
 * struct trbe_session - what a CPU is doing
 * @event:	the attached event, if any
 * @source:	its trace unit
 * @task_losing: the last record of its task, in any ring, was a loss without trace
 * @state:	what the hardware does
 * @handle:	open while TRACING
 * @ring:	the ring behind @handle
 * @window:	the part of it that the TRBE has
 * @wrap_told:	the tracepoint has fired for this window
 * @watching:	@event is not scheduled, and only its source is to run
 * @asleep:	the CPU may lose power
 * @busy:	a change of state is under way
 * @outdated:	a request came in while @busy
 * @waiting:	trace is wanted, but could not start
 * @polling:	@timer runs, or @work is about to start it
 * @fault:	a fault for @work to log, if that is its cause
 * @retry_ns:	the time to the next retry
 * @timer:	retries while @waiting, since nothing tells a driver that the reader made room
 * @work:	does what is unsafe in an NMI or in the scheduler
 */
struct trbe_session {
	struct perf_event *event;
	const struct trbe_source *source;
	bool *task_losing;
	enum hardware_state state;
	struct perf_output_handle handle;
	struct trbe_ring *ring;
	struct trbe_window window;
	bool wrap_told;
	bool watching;
	bool asleep;
	bool busy;
	bool outdated;
	bool waiting;
	bool polling;
	struct trbe_result fault;
	u32 retry_ns;
	struct hrtimer timer;
	struct irq_work work;
};

static DEFINE_PER_CPU(struct trbe_session, sessions);

/*
 * perf core takes TRUNCATED, or a refused handle, as a request to disable the event until the
 * reader enables it again. All that runs meanwhile is lost, and if the disable lands after the
 * reader's enable, so is everything else. We need the flag and not the disable.
 *
 * The request is just this field, which an irq_work or the next schedule-out tests first. Neither
 * can run until interrupts are on again. Nothing else sets it for an event that never overflows.
 */
static void withdraw_disable(struct perf_event *event)
{
	if (READ_ONCE(keep_enabled))
		event->pending_disable = 0;
}

/*
 * We leave room in the ring, so perf core refuses a handle only if there is no ring or its tail is
 * nonsense. It then wakes the reader, under PREEMPT_RT from a thread that preempts the traced task.
 * If each schedule-in asked again, that task would never run. hw.config holds when to ask next.
 */
static bool begin_record(struct trbe_session *s)
{
	struct hw_perf_event *hw = &s->event->hw;

	if (hw->config && ktime_get_mono_fast_ns() < hw->config)
		return false;
	s->ring = perf_aux_output_begin(&s->handle, s->event);
	hw->config = s->ring ? 0 : ktime_get_mono_fast_ns() + REST_AFTER_REFUSAL_NS;
	if (!s->ring)
		withdraw_disable(s->event);
	return s->ring;
}

/* Writes no record if there is neither trace nor a flag. */
static void end_record(struct trbe_session *s, u64 size, u64 flags)
{
	if (size || flags) {
		s->ring->losing = !size;
		*s->task_losing = !size;
		/* Only here: some kernels write an empty record for the format flag alone. */
		perf_aux_output_flag(&s->handle, flags | PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	}
	perf_aux_output_end(&s->handle, size);
	withdraw_disable(s->event);
}

/*
 * One record stands for the whole episode, however many attempts fail in it. But a task that joins
 * the episode, or was traced elsewhere meanwhile, needs its own, or its trace would seem unbroken.
 */
static void end_without_trace(struct trbe_session *s, u64 flags)
{
	if (s->ring->losing && *s->task_losing)
		flags = 0;
	if (flags == LOST)
		trbe_count(TRBE_RING_FULL);
	end_record(s, 0, flags);
}

static bool plan_window(struct trbe_session *s, const struct trbe_cpu *trbe)
{
	bool watermark = s->event->attr.config1 & TRBE_CONFIG1_WATERMARK;
	struct trbe_space space = { .size = s->ring->size, .head = s->handle.head };

	if (s->ring->snapshot) {
		/* With records of half a ring, there is always a whole one in it. */
		space.free = space.size;
		space.wakeup = space.head + space.size / 2;
	} else {
		/* perf counts the byte before the tail as taken. */
		space.free = s->handle.size + 1;
		space.wakeup = s->handle.wakeup;
	}
	return trbe_plan_window(&trbe->geometry, &space, watermark, &s->window);
}

/* Moves the head up to @position, over bytes that belong to no record. */
static void skip_to(struct trbe_session *s, u64 position)
{
	trbe_ring_pad(s->ring, s->handle.head, position);
	if (s->ring->snapshot)
		s->handle.head = position;
	else if (position != s->handle.head)
		WARN_ON_ONCE(perf_aux_output_skip(&s->handle, position - s->handle.head));
}

static bool start_tracing(struct trbe_session *s, const struct trbe_cpu *trbe)
{
	bool was_refused = s->event->hw.config;

	if (!begin_record(s))
		return false;
	/* Only now can a record tell of what ran meanwhile. */
	if (was_refused) {
		end_without_trace(s, LOST);
		if (!begin_record(s))
			return false;
	}
	if (!plan_window(s, trbe)) {
		end_without_trace(s, LOST);
		return false;
	}
	if (!s->ring->announced) {
		s->source->announce(s->event);
		s->ring->announced = true;
	}

	skip_to(s, s->window.start);
	trace_trbe_start(s->event, s->window.start, s->window.limit, s->window.trigger);
	trbe_hw_start(s->ring, &s->window);
	if (s->source->start(s->event)) {
		trbe_hw_reset();
		end_without_trace(s, FAILED);
		return false;
	}
	trbe_count(TRBE_STARTS);
	s->wrap_told = false;
	s->state = TRACING;
	return true;
}

/* No trace can be kept, but a stateful source has to see all that runs. */
static void keep_track(struct trbe_session *s, const struct trbe_cpu *trbe)
{
	if (!s->source->stateful(s->event))
		return;
	if (trbe->status == TRBE_OK) {
		trbe_hw_start_discarding();
		if (!s->source->start(s->event)) {
			s->state = DISCARDING;
			return;
		}
		trbe_hw_reset();
	}
	s->source->lose_track(s->event);
}

static void report_fault(struct trbe_session *s, const struct trbe_result *result)
{
	trbe_count(TRBE_FAULTS);
	trace_trbe_fault(s->event, s->window.start + result->size, result->syndrome);
	if (s->ring->faulted)
		return;
	s->ring->faulted = true;
	/* The scheduler's locks may be held, and a console may want them. */
	s->fault = *result;
	irq_work_queue(&s->work);
}

/* Accounts for the way a run ended, and returns the flags of its record. */
static u64 account(struct trbe_session *s, const struct trbe_result *result)
{
	trbe_count(TRBE_STOPS);
	switch (result->cause) {
	case TRBE_BY_REQUEST:
		break;
	case TRBE_BY_WATERMARK:
		trbe_count(TRBE_WATERMARKS);
		break;
	case TRBE_BY_SPURIOUS_IRQ:
		trbe_count(TRBE_SPURIOUS);
		break;
	case TRBE_BY_WRAP:
		trbe_count(TRBE_WRAPS);
		if (!s->wrap_told)
			trace_trbe_wrap(s->event, s->window.limit, false);
		/* Nobody can know whether anything ran between the wrap and now. */
		return LOST;
	case TRBE_BY_FAULT:
		report_fault(s, result);
		return FAILED;
	}
	return 0;
}

/*
 * A snapshot's head is the driver's to move. What lies ahead of it is the oldest trace, so leave no
 * stray bytes there, and move past a spoiled window: the reader then knows that it is overwritten.
 */
static void advance_snapshot(struct trbe_session *s, const struct trbe_result *result)
{
	u32 guard = this_cpu_read(trbe_cpus.geometry.guard);

	if (result->spoiled)
		skip_to(s, s->window.limit + guard);
	else if (result->cause == TRBE_BY_WRAP)
		trbe_ring_pad(s->ring, s->window.limit, s->window.limit + guard);
	s->handle.head += result->size;
}

/* Returns false if the buffer failed before it took any trace. */
static bool stop_tracing(struct trbe_session *s)
{
	struct trbe_result result;
	u64 flags;

	s->source->stop(s->event);
	trbe_hw_stop(s->ring, &s->window, &result);
	flags = account(s, &result);
	trace_trbe_stop(s->event, s->window.start, result.size, flags);

	if (s->ring->snapshot)
		advance_snapshot(s, &result);
	if (result.size)
		s->retry_ns = FIRST_RETRY_NS;
	end_record(s, result.size, flags);
	return result.size || !flags;
}

/* Returns false if starting again at once would only fail in the same way. */
static bool halt(struct trbe_session *s)
{
	enum hardware_state state = s->state;

	s->state = HALTED;
	if (state == TRACING)
		return stop_tracing(s);
	if (state == DISCARDING) {
		s->source->stop(s->event);
		trbe_hw_reset();
	}
	return true;
}

/* Returns whether trace is running. */
static bool try_tracing(struct trbe_session *s, const struct trbe_cpu *trbe, bool healthy)
{
	if (trbe->status != TRBE_OK) {
		if (begin_record(s))
			end_without_trace(s, FAILED);
		return false;
	}
	if (healthy && start_tracing(s, trbe))
		return true;

	s->waiting = true;
	if (!s->polling) {
		s->polling = true;
		irq_work_queue(&s->work);
	}
	return false;
}

static void run(struct trbe_session *s, bool healthy)
{
	const struct trbe_cpu *trbe = this_cpu_ptr(&trbe_cpus);

	s->waiting = false;
	if (!s->event || s->asleep)
		return;
	if (!s->watching && (READ_ONCE(s->event->hw.state) & PERF_HES_STOPPED))
		return;
	if (s->watching || compat_aux_paused(s->event) || !try_tracing(s, trbe, healthy))
		keep_track(s, trbe);
}

/* An NMI runs to its end before we go on, so a compiler barrier is all the ordering needed. */
static void set_busy(struct trbe_session *s, bool busy)
{
	barrier();
	WRITE_ONCE(s->busy, busy);
	barrier();
}

static void refresh(struct trbe_session *s)
{
	if (READ_ONCE(s->busy)) {
		s->outdated = true;
		irq_work_queue(&s->work);
		return;
	}
	set_busy(s, true);
	run(s, halt(s));
	set_busy(s, false);
}

irqreturn_t trbe_interrupt(int irq, void *unused)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);
	u64 syndrome;

	set_busy(s, true);
	syndrome = read_sysreg_s(SYS_TRBSR_EL1);
	if (s->state == TRACING && trbe_hw_wrapped(syndrome)) {
		trace_trbe_wrap(s->event, s->window.limit, true);
		s->wrap_told = true;
	}

	if (!(syndrome & TRBSR_EL1_IRQ)) {
		/* Also what is left of a real one, if the event stopped first. */
		trbe_count(TRBE_SPURIOUS);
	} else if (s->state == HALTED) {
		trbe_count(TRBE_SPURIOUS);
		trbe_hw_reset();
	} else {
		run(s, halt(s));
	}
	set_busy(s, false);
	return IRQ_RETVAL(syndrome & TRBSR_EL1_IRQ);
}

static enum hrtimer_restart retry(struct hrtimer *timer)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	if (s->waiting)
		refresh(s);

	/* Cleared before the test, so that an NMI which starts to wait is seen by one of us. */
	WRITE_ONCE(s->polling, false);
	barrier();
	if (!READ_ONCE(s->waiting))
		return HRTIMER_NORESTART;

	s->polling = true;
	s->retry_ns = min_t(u32, s->retry_ns + s->retry_ns / 8, LAST_RETRY_NS);
	hrtimer_forward_now(timer, ns_to_ktime(s->retry_ns));
	return HRTIMER_RESTART;
}

static void catch_up(struct irq_work *work)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	if (s->fault.cause == TRBE_BY_FAULT) {
		pr_err_ratelimited("CPU%d: trace lost to a buffer fault, TRBSR_EL1=%#llx\n",
				   smp_processor_id(), s->fault.syndrome);
		s->fault.cause = TRBE_BY_REQUEST;
	}
	if (xchg(&s->outdated, false))
		refresh(s);
	if (s->polling && !hrtimer_is_queued(&s->timer))
		hrtimer_start(&s->timer, ns_to_ktime(s->retry_ns), RETRY_MODE);
}

static void stop_polling(struct trbe_session *s)
{
	if (!s->polling)
		return;
	s->polling = false;
	hrtimer_try_to_cancel(&s->timer);
}

int trbe_attach(struct perf_event *event, const struct trbe_source *source, bool *losing)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	if (s->event)
		return -EBUSY;
	s->source = source;
	s->task_losing = losing;
	s->retry_ns = FIRST_RETRY_NS;
	WRITE_ONCE(s->event, event);
	return 0;
}
EXPORT_SYMBOL_GPL(trbe_attach);

void trbe_update(struct perf_event *event)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	if (s->event == event)
		refresh(s);
}
EXPORT_SYMBOL_GPL(trbe_update);

void trbe_detach(struct perf_event *event)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	if (WARN_ON_ONCE(s->event != event || s->state != HALTED))
		return;
	WRITE_ONCE(s->event, NULL);
	stop_polling(s);
}
EXPORT_SYMBOL_GPL(trbe_detach);

void trbe_report_absence(struct perf_event *event)
{
	const struct trbe_source *source = this_cpu_read(sessions.source);

	/* As after a refused handle, but with no rest. */
	event->hw.config = ktime_get_mono_fast_ns();
	if (source->stateful(event))
		source->lose_track(event);
}
EXPORT_SYMBOL_GPL(trbe_report_absence);

void trbe_watch(struct perf_event *event, const struct trbe_source *source)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	if (WARN_ON_ONCE(trbe_attach(event, source, NULL)))
		return;
	s->watching = true;
	refresh(s);
}
EXPORT_SYMBOL_GPL(trbe_watch);

void trbe_unwatch(struct perf_event *event)
{
	this_cpu_write(sessions.watching, false);
	trbe_update(event);
	trbe_detach(event);
}
EXPORT_SYMBOL_GPL(trbe_unwatch);

/* The CPU's status has changed. */
void trbe_session_refresh(void)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	refresh(s);
	if (!s->waiting)
		stop_polling(s);
}

/* Every start programs every register, so closing the record is all the saving there is to do. */
void trbe_session_sleep(void)
{
	this_cpu_write(sessions.asleep, true);
	trbe_session_refresh();
}

void trbe_session_wake(void)
{
	struct trbe_session *s = this_cpu_ptr(&sessions);

	if (!s->asleep)
		return;
	/* Every idle exit comes here, traced or not, and many have lost nothing. */
	if (!trbe_hw_is_quiet())
		trbe_hw_reset();
	WRITE_ONCE(s->asleep, false);
	refresh(s);
}

void trbe_sessions_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct trbe_session *s = per_cpu_ptr(&sessions, cpu);

		compat_hrtimer_setup(&s->timer, retry, RETRY_MODE);
		s->work = IRQ_WORK_INIT_HARD(catch_up);
	}
}

void trbe_sessions_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct trbe_session *s = per_cpu_ptr(&sessions, cpu);

		irq_work_sync(&s->work);
		hrtimer_cancel(&s->timer);
	}
}
