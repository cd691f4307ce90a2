// SPDX-License-Identifier: GPL-2.0
/* The cs_etm PMU, which joins each CPU's trace unit to its TRBE. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "compat.h"
#include "ete.h"

#define CONTEXT_TERMS (ETE_CONFIG_CONTEXTID1 | ETE_CONFIG_CONTEXTID2)
#define ALL_TERMS                                                                          \
	(CONTEXT_TERMS | ETE_CONFIG_BROADCAST | ETE_CONFIG_CYCACC | ETE_CONFIG_TIMESTAMP | \
	 ETE_CONFIG_RETSTACK)

#define FREEZE_TERMS	  (ETE_CONFIG1_FREEZE | ETE_CONFIG1_FREEZE_GROUP)
#define ALL_CONFIG1_TERMS (TRBE_CONFIG1_WATERMARK | FREEZE_TERMS | COMPAT_CONFIG3_IN_CONFIG1)

/* The payload of PERF_RECORD_AUX_OUTPUT_HW_ID. */
#define HW_ID_TRACE_ID	    GENMASK_ULL(7, 0)
#define HW_ID_SINK_ID	    GENMASK_ULL(39, 8)
#define HW_ID_MINOR_VERSION GENMASK_ULL(59, 56)

static int ete_start(struct perf_event *event)
{
	ete_filters_adopt_section(event->pmu_private);
	return ete_hw_start(event);
}

static bool ete_stateful(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;

	return ete_has_section(&ete_event->comparators);
}

/* A start point may have passed unseen, and to trace too much is the lesser evil. */
static void ete_lose_track(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;

	ete_filters_adopt_section(ete_event);
	ete_event->flow->section = ETE_SECTION_INSIDE;
}

/*
 * perf decodes all per-thread rings as one stream, and gives up if that has two trace IDs or one
 * ID from two CPUs. So those rings get one announcement among them.
 */
static void ete_announce(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;
	unsigned int cpu = smp_processor_id();

	if (ete_event->announced && atomic_xchg(&ete_event->announced->flag, 1))
		return;
	compat_report_aux_output_id(event, FIELD_PREP(HW_ID_MINOR_VERSION, 1) |
						   FIELD_PREP(HW_ID_SINK_ID, ete_sink_id(cpu)) |
						   FIELD_PREP(HW_ID_TRACE_ID, ete_trace_id(cpu)));
}

const struct trbe_source ete_source = {
	.start = ete_start,
	.stop = ete_hw_stop,
	.stateful = ete_stateful,
	.lose_track = ete_lose_track,
	.announce = ete_announce,
};

static int check_attr(const struct perf_event_attr *attr)
{
	if (ete_terms(attr->config) & ~ALL_TERMS || attr->config1 & ~ALL_CONFIG1_TERMS ||
	    compat_config3(attr) & ~ETE_CONFIG3_CC_THRESHOLD)
		return -EINVAL;
	if (FIELD_GET(ETE_CONFIG1_FREEZE, attr->config1) > _NSIG)
		return -EINVAL;
	/* Any of our sinks may be named, though a CPU can only write to its own. */
	if (attr->config2 > ete_sink_id(nr_cpu_ids - 1))
		return -EINVAL;
	if (attr->config & ETE_CONFIG_CONTEXTID2 && !is_kernel_in_hyp_mode())
		return -EINVAL;
	if (attr->exclude_host || attr->exclude_idle ||
	    attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return -EOPNOTSUPP;
	return 0;
}

static int check_cpus(struct perf_event *event)
{
	u64 needed = ete_needed_terms(ete_terms(event->attr.config));
	int cpu;

	if (!(event->attach_state & PERF_ATTACH_TASK) && !per_cpu(ete_cpus, event->cpu).ready)
		return -ENODEV;

	for_each_possible_cpu(cpu) {
		const struct ete_cpu *ete = per_cpu_ptr(&ete_cpus, cpu);

		if (trbe_event_covers(event, cpu) && ete->ready && needed & ~ete_hw_terms(ete))
			return -EOPNOTSUPP;
	}
	return trbe_check_event(event);
}

static DEFINE_MUTEX(hooks_lock);
static unsigned int hook_users;

static int hook(void)
{
	int err = ete_switch_hook();

	if (err)
		return err;
	err = ete_maps_hook();
	if (err)
		goto unhook_switch;
	err = ete_unmap_hook();
	if (err)
		goto unhook_maps;
	return 0;

unhook_maps:
	ete_maps_unhook();
unhook_switch:
	ete_switch_unhook();
	return err;
}

/*
 * Filters are set under a lock that must not be held to enable a tracepoint. So the hooks are in
 * place for as long as there is any event. An inherited one keeps its parent alive.
 */
static int get_hooks(void)
{
	int err;

	guard(mutex)(&hooks_lock);
	err = hook_users ? 0 : hook();
	if (!err)
		hook_users++;
	return err;
}

static void put_hooks(void)
{
	guard(mutex)(&hooks_lock);
	if (--hook_users)
		return;
	ete_unmap_unhook();
	ete_maps_unhook();
	ete_switch_unhook();
}

static void ete_event_destroy(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;

	if (ete_event->task)
		ete_task_leave(ete_event);
	ete_shared_put(ete_event->announced);
	if (!event->parent) {
		ete_shared_put(ete_event->frozen);
		put_hooks();
	}
	kfree(ete_event);
}

/*
 * Between two related tasks, perf core would rather swap their contexts than switch their events,
 * even disabled ones. Each task would go on with the other's layout and start/stop state, in the
 * other's record. One of the two contexts is always inherited, and a pinned one is not swapped.
 * The pin only forbids that shortcut, so it stays for the context's life.
 */
static void pin_context(struct perf_event *event)
{
	struct perf_event_context *ctx = compat_inherited_context(event);

	guard(raw_spinlock_irqsave)(&ctx->lock);
	ctx->pin_count++;
}

static int share_freeze(struct perf_event *event, struct ete_event *ete_event)
{
	u64 terms = event->attr.config1 & FREEZE_TERMS;

	if (!(terms & ETE_CONFIG1_FREEZE))
		return 0;
	if (event->parent)
		ete_event->frozen = ((struct ete_event *)event->parent->pmu_private)->frozen;
	else
		ete_event->frozen = ete_shared_get(current->group_leader, terms);
	return ete_event->frozen ? 0 : -ENOMEM;
}

static int share_state(struct perf_event *event, struct ete_event *ete_event)
{
	int err;

	ete_event->flow = &ete_event->cpu_flow;
	if (!event->hw.target)
		return 0;

	err = ete_task_join(ete_event);
	if (err)
		return err;
	if (event->parent)
		pin_context(event);
	if (event->cpu >= 0 || event->parent)
		return 0;

	ete_event->announced = ete_shared_get(current, ETE_ANNOUNCED);
	return ete_event->announced ? 0 : -ENOMEM;
}

static int ete_event_init(struct perf_event *event)
{
	struct ete_event *ete_event;
	int err;

	if (event->attr.type != ete_pmu.type)
		return -ENOENT;
	/* An inherited event was checked as its parent, and refusing it would fail the fork. */
	if (!event->parent) {
		err = check_attr(&event->attr) ?: check_cpus(event);
		if (err)
			return err;
	}

	ete_event = kzalloc(sizeof(*ete_event), GFP_KERNEL);
	if (!ete_event)
		return -ENOMEM;
	err = event->parent ? 0 : get_hooks();
	if (err) {
		kfree(ete_event);
		return err;
	}
	ete_event->event = event;
	ete_event->standing_by_on = -1;
	ete_event->config = ete_terms(event->attr.config);
	/* CONTEXTIDR holds IDs of the initial PID namespace, which no other may learn. */
	if ((event->parent ?: event)->ns != &init_pid_ns)
		ete_event->config &= ~CONTEXT_TERMS;
	/* With VHE, CONTEXTIDR_EL1 holds what a guest or a reset left there. */
	if (is_kernel_in_hyp_mode())
		ete_event->config &= ~ETE_CONFIG_CONTEXTID1;
	event->hw.state = PERF_HES_STOPPED;
	event->pmu_private = ete_event;

	/* From here on the task's CPU may use the event. */
	err = share_freeze(event, ete_event) ?: share_state(event, ete_event);
	if (err)
		ete_event_destroy(event);
	else
		event->destroy = ete_event_destroy;
	return err;
}

static void note_action(struct perf_event *event, int flags)
{
	struct ete_event *ete_event = event->pmu_private;
	int action = flags & (PERF_EF_PAUSE | PERF_EF_RESUME);

	if (action)
		WRITE_ONCE(ete_event->flow->last_action, action);
}

/* perf core pauses and resumes one event, but a thread that moves on has another on the next CPU. */
static void take_over_pause(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;
	int action = READ_ONCE(ete_event->flow->last_action);

	/* Without a group there is nothing that could resume it. */
	if (action && event->nr_siblings)
		compat_set_aux_paused(event, action == PERF_EF_PAUSE);
}

static void ete_event_start(struct perf_event *event, int flags)
{
	note_action(event, flags);
	if (!(flags & PERF_EF_RESUME)) {
		if (!(event->hw.state & PERF_HES_STOPPED) || !ete_freeze_enter(event))
			return;
		/* This takes locks, so it is not for a resume, which may be in an NMI. */
		ete_prepare(event);
		WRITE_ONCE(event->hw.state, 0);
	}
	trbe_update(event);
}

static void ete_event_stop(struct perf_event *event, int flags)
{
	/*
	 * A stop without flags is perf core throttling our whole group, for a member that samples
	 * too often. Trace adds no samples, and stopping would lose some without a word.
	 */
	if (!flags)
		return;
	note_action(event, flags);
	if (!(flags & PERF_EF_PAUSE))
		WRITE_ONCE(event->hw.state, PERF_HES_STOPPED);
	trbe_update(event);
}

static int ete_event_add(struct perf_event *event, int flags)
{
	int err = ete_schedule_in(event);

	if (err)
		return err;
	take_over_pause(event);
	if (flags & PERF_EF_START)
		ete_event_start(event, 0);
	return 0;
}

static void ete_event_del(struct perf_event *event, int flags)
{
	/* perf core stops an event whose ring is unmapped, and does not start it for a new one. */
	if (event->hw.state & PERF_HES_STOPPED)
		trbe_report_absence(event);
	ete_event_stop(event, PERF_EF_UPDATE);
	ete_freeze_leave(event);
	ete_schedule_out(event);
}

/* There is no count. */
static void ete_event_read(struct perf_event *event)
{
}

struct pmu ete_pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE | PERF_PMU_CAP_AUX_PAUSE,
	.attr_groups = ete_pmu_groups,
	.task_ctx_nr = perf_sw_context,
	.event_init = ete_event_init,
	.add = ete_event_add,
	.del = ete_event_del,
	.start = ete_event_start,
	.stop = ete_event_stop,
	.read = ete_event_read,
	.setup_aux = trbe_setup_aux,
	.free_aux = trbe_free_aux,
	.nr_addr_filters = ETE_MAX_FILTERS,
	.addr_filters_validate = ete_filters_validate,
	.addr_filters_sync = ete_filters_sync,
};
