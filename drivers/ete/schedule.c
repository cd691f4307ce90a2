// SPDX-License-Identifier: GPL-2.0
/*
 * Which event has the current CPU's trace unit. Everything but the hooks runs with interrupts off.
 *
 * Mostly that is the event that perf core has scheduled. But a task goes on passing start and stop
 * points while its events are disabled, and perf core then tells the driver nothing. So when such a
 * task runs, one of its events stands by: the unit watches for the points, and its trace is dropped.
 */
#include <linux/smp.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "ete.h"

/**
 * struct ete_schedule - a CPU's events
 * @scheduled:	the one that perf core has added
 * @standby:	or else the one that watches for points
 * @running:	the current task or, during a switch, the next
 * @running_id:	its thread ID
 * @mm:		the memory map in which @scheduled traces, or NULL; only ever compared
 * @following:	the event has filters that depend on a layout
 */
struct ete_schedule {
	struct perf_event *scheduled;
	struct perf_event *standby;
	const struct task_struct *running;
	pid_t running_id;
	const struct mm_struct *mm;
	bool following;
};

static DEFINE_PER_CPU(struct ete_schedule, schedules);

static struct tracepoint *sched_switch;

/* Works out the comparators with which @event is about to start on this CPU. */
void ete_prepare(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;

	perf_event_addr_filters_sync(event);
	/* The task's lock comes next: we see a new layout, or its writer sees this. */
	this_cpu_write(schedules.following, ete_event->filters.name_files);
	ete_filters_place(ete_event);
}

static void refresh(void *unused)
{
	struct ete_schedule *schedule = this_cpu_ptr(&schedules);
	struct perf_event *event = schedule->scheduled ?: schedule->standby;

	if (event && ete_filters_place(event->pmu_private))
		trbe_update(event);
}

static bool is_following(int cpu, void *unused)
{
	return READ_ONCE(per_cpu(schedules, cpu).following);
}

/* A layout has changed. Returns once every CPU has the new addresses. */
void ete_refresh_cpus(void)
{
	on_each_cpu_cond(is_following, refresh, NULL, true);
}

/*
 * Until the exec() that enables an event, its task runs the tool's code and not the program's. An
 * event without filters may be one that perf core is about to refuse, even another user's.
 */
static bool may_stand_by(struct perf_event *event)
{
	return READ_ONCE(event->state) >= PERF_EVENT_STATE_OFF && !event->attr.enable_on_exec &&
	       !list_empty(&perf_event_addr_filters(event)->list);
}

/* Prefers the event for this CPU, but a task may also run where it has none. */
static struct ete_event *claim_standby(struct ete_task *task)
{
	struct ete_event *ete_event, *chosen = NULL;
	int cpu = smp_processor_id();

	guard(raw_spinlock)(&task->lock);
	list_for_each_entry(ete_event, &task->events, node) {
		if (!may_stand_by(ete_event->event))
			continue;
		if (trbe_event_covers(ete_event->event, cpu)) {
			chosen = ete_event;
			break;
		}
		chosen = chosen ?: ete_event;
	}
	if (chosen)
		chosen->standing_by_on = cpu;
	return chosen;
}

static void release_standby(struct ete_event *ete_event)
{
	this_cpu_write(schedules.following, false);
	/* The event may be freed from here on; pairs with ete_stop_watching_for(). */
	smp_store_release(&ete_event->standing_by_on, -1);
}

static void start_watching(struct ete_schedule *schedule)
{
	struct ete_event *ete_event = NULL;

	scoped_guard(rcu) {
		struct ete_task *task = ete_task_find(schedule->running);

		if (task && READ_ONCE(task->has_points))
			ete_event = claim_standby(task);
	}
	if (!ete_event)
		return;

	ete_prepare(ete_event->event);
	if (!ete_has_section(&ete_event->comparators)) {
		release_standby(ete_event);
		return;
	}
	schedule->standby = ete_event->event;
	trbe_watch(schedule->standby, &ete_source);
}

static void stop_watching(struct ete_schedule *schedule)
{
	struct perf_event *event = schedule->standby;

	if (!event)
		return;
	trbe_unwatch(event);
	schedule->standby = NULL;
	release_standby(event->pmu_private);
}

static void replace_standby(void *event)
{
	struct ete_schedule *schedule = this_cpu_ptr(&schedules);

	if (schedule->standby != event)
		return;
	stop_watching(schedule);
	start_watching(schedule);
}

/* @ete_event is no longer in its task's list. Returns once no CPU uses it. */
void ete_stop_watching_for(struct ete_event *ete_event)
{
	/* Pairs with release_standby(). */
	int cpu = smp_load_acquire(&ete_event->standing_by_on);

	if (cpu >= 0)
		smp_call_function_single(cpu, replace_standby, ete_event->event, true);
}

int ete_schedule_in(struct perf_event *event)
{
	struct ete_schedule *schedule = this_cpu_ptr(&schedules);
	struct ete_event *ete_event = event->pmu_private;
	int err;

	stop_watching(schedule);
	err = trbe_attach(event, &ete_source, &ete_event->flow->losing);
	if (err)
		return err;
	schedule->scheduled = event;
	WRITE_ONCE(schedule->mm, current->mm);
	return 0;
}

void ete_schedule_out(struct perf_event *event)
{
	struct ete_schedule *schedule = this_cpu_ptr(&schedules);

	trbe_detach(event);
	schedule->scheduled = NULL;
	WRITE_ONCE(schedule->mm, NULL);
	this_cpu_write(schedules.following, false);
	if (event->hw.target) {
		ete_hw_set_thread(schedule->running_id);
		start_watching(schedule);
	}
}

static void end_record(void *unused)
{
	struct perf_event *event = this_cpu_read(schedules.scheduled);

	if (event)
		trbe_update(event);
}

static bool is_tracing_in(int cpu, void *mm)
{
	return READ_ONCE(per_cpu(schedules, cpu).mm) == mm;
}

/* Returns once each CPU that runs the current process is in a new record. Interrupts must be on. */
void ete_end_records(void)
{
	struct mm_struct *mm = current->mm;

	guard(preempt)();
	/* exec() gives a task another map without a switch, and then comes here. */
	if (this_cpu_read(schedules.scheduled))
		this_cpu_write(schedules.mm, mm);
	on_each_cpu_cond_mask(is_tracing_in, end_record, mm, true,
			      atomic_read(&mm->mm_users) > 1 ? cpu_online_mask :
							       cpumask_of(smp_processor_id()));
}

void ete_stop_scheduled(void)
{
	struct perf_event *event = this_cpu_read(schedules.scheduled);

	if (event)
		event->pmu->stop(event, PERF_EF_UPDATE);
}

/* This comes before perf core's part of the switch. */
static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	struct ete_schedule *schedule = this_cpu_ptr(&schedules);

	stop_watching(schedule);
	schedule->running = next;
	schedule->running_id = task_pid_nr(next);
	/* A task's record holds one thread, so its ID stays until the event is scheduled out. */
	if (!schedule->scheduled || !schedule->scheduled->hw.target)
		ete_hw_set_thread(schedule->running_id);
	if (!schedule->scheduled)
		start_watching(schedule);
	else if (!schedule->scheduled->hw.target)
		WRITE_ONCE(schedule->mm, next->mm);
}

static void find_sched_switch(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sched_switch"))
		sched_switch = tracepoint;
}

static void note_running(void *unused)
{
	this_cpu_write(schedules.running, current);
	this_cpu_write(schedules.running_id, task_pid_nr(current));
	ete_hw_set_thread(task_pid_nr(current));
}

/* An ID that is no longer kept up to date would mislead the next user of the register. */
static void forget_running(void *unused)
{
	ete_hw_set_thread(0);
}

int ete_switch_hook(void)
{
	int err;

	check_trace_callback_type_sched_switch(on_switch);
	/* The tracepoint's symbol is not exported. */
	if (!sched_switch)
		for_each_kernel_tracepoint(find_sched_switch, NULL);
	err = sched_switch ? tracepoint_probe_register(sched_switch, on_switch, NULL) : -ENODEV;
	if (!err)
		on_each_cpu(note_running, NULL, true);
	return err;
}

void ete_switch_unhook(void)
{
	tracepoint_probe_unregister(sched_switch, on_switch, NULL);
	if (!compat_kernel_writes_context_id())
		on_each_cpu(forget_running, NULL, true);
}
