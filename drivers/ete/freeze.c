// SPDX-License-Identifier: GPL-2.0
/*
 * The freeze term, for a flight recorder. Such a tool holds its program with ptrace, and learns of
 * a crash or a breakpoint only once it has been woken. By then other threads may have overwritten
 * the trace that it wants. The driver sees the thread leave its CPU, and stops all trace there.
 */
#include <linux/sched/signal.h>
#include <linux/smp.h>

#include "ete.h"

/* The flag of the event that is tracing on each CPU. Other CPUs only compare it. */
static DEFINE_PER_CPU(const struct ete_shared *, running_flag);
static DEFINE_PER_CPU(call_single_data_t, freeze_call);
/* A call cannot be sent by two CPUs at once. */
static DEFINE_RAW_SPINLOCK(call_lock);

/* Only the task itself replaces it. */
static struct sighand_struct *own_handlers(void)
{
	return rcu_dereference_protected(current->sighand, true);
}

static bool is_deadly(int signal)
{
	return sig_kernel_coredump(signal) && !sigismember(&current->blocked, signal) &&
	       READ_ONCE(own_handlers()->action[signal - 1].sa.sa_handler) == SIG_DFL;
}

static bool is_cue(const kernel_siginfo_t *info, int cue)
{
	return info->si_signo == cue && info->si_code == POLL_IN;
}

/* ptrace's own stops pass for SIGTRAP, with codes above those of any real one. */
static bool is_stopped_at_signal(int cue)
{
	const kernel_siginfo_t *info = current->last_siginfo;
	int signal = info ? READ_ONCE(info->si_signo) : 0;

	if (signal < 1 || signal > _NSIG || info->si_code > SI_KERNEL)
		return false;
	return is_deadly(signal) || is_cue(info, cue);
}

/* The scheduler's locks are held, so the queue's can only be tried. */
static bool has_queued_cue(int cue)
{
	struct sigqueue *queued;
	bool found = false;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !spin_trylock(&own_handlers()->siglock))
		return false;
	list_for_each_entry(queued, &current->pending.list, list)
		found |= is_cue(&queued->info, cue);
	spin_unlock(&own_handlers()->siglock);
	return found;
}

/* The thread may be preempted on its way to the stop. */
static bool is_about_to_stop(int cue)
{
	sigset_t *pending = &current->pending.signal;

	if (!task_sigpending(current))
		return false;
	for (int signal = 1; signal < SIGRTMIN; signal++)
		if (sigismember(pending, signal) && is_deadly(signal))
			return true;
	return sigismember(pending, cue) && has_queued_cue(cue);
}

static void freeze_this_cpu(void *unused)
{
	const struct ete_shared *flag = this_cpu_read(running_flag);

	/* A CPU that found the call still pending relies on this one to see its flag. */
	smp_mb();
	if (flag && atomic_read(&flag->flag))
		ete_stop_scheduled();
}

static void freeze(struct ete_shared *flag)
{
	int cpu;

	/* Fully ordered, which pairs with ete_freeze_enter() and freeze_this_cpu(). */
	if (atomic_xchg(&flag->flag, 1))
		return;

	guard(raw_spinlock)(&call_lock);
	for_each_online_cpu(cpu)
		if (READ_ONCE(per_cpu(running_flag, cpu)) == flag)
			smp_call_function_single_async(cpu, per_cpu_ptr(&freeze_call, cpu));
}

/* The event is about to start on this CPU. Returns false if it is frozen. */
bool ete_freeze_enter(struct perf_event *event)
{
	const struct ete_event *ete_event = event->pmu_private;

	if (!ete_event->frozen)
		return true;
	this_cpu_write(running_flag, ete_event->frozen);
	/* We see the flag, or the CPU that sets it sees that we are running. */
	smp_mb();
	return !atomic_read(&ete_event->frozen->flag);
}

/* The event has stopped, and is leaving this CPU. */
void ete_freeze_leave(struct perf_event *event)
{
	const struct ete_event *ete_event = event->pmu_private;
	int cue = FIELD_GET(ETE_CONFIG1_FREEZE, event->attr.config1);

	if (!ete_event->frozen)
		return;
	this_cpu_write(running_flag, NULL);
	if (event->hw.target == current && (is_stopped_at_signal(cue) || is_about_to_stop(cue)))
		freeze(ete_event->frozen);
}

void ete_freeze_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_CSD(per_cpu_ptr(&freeze_call, cpu), freeze_this_cpu, NULL);
}
