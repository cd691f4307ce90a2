// SPDX-License-Identifier: GPL-2.0
/* The cs_etm PMU, which joins each CPU's trace unit to its TRBE. */
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "compat.h"
#include "ete.h"

#define CONTEXT_TERMS (ETE_CONFIG_CONTEXTID1 | ETE_CONFIG_CONTEXTID2)
#define ALL_TERMS                                                                          \
	(CONTEXT_TERMS | ETE_CONFIG_BROADCAST | ETE_CONFIG_CYCACC | ETE_CONFIG_TIMESTAMP | \
	 ETE_CONFIG_RETSTACK)

/* The payload of PERF_RECORD_AUX_OUTPUT_HW_ID. */
#define HW_ID_TRACE_ID	    GENMASK_ULL(7, 0)
#define HW_ID_SINK_ID	    GENMASK_ULL(39, 8)
#define HW_ID_MINOR_VERSION GENMASK_ULL(59, 56)

static bool ete_stateful(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;

	return ete_has_section(&ete_event->filters);
}

/*
 * perf decodes all per-thread rings as one stream, and gives up if that has two trace IDs or one
 * ID from two CPUs. So those rings get one announcement among them.
 */
static void ete_announce(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;
	unsigned int cpu = smp_processor_id();

	if (ete_event->reader && atomic_xchg(&ete_event->reader->announced, 1))
		return;
	perf_report_aux_output_id(event, FIELD_PREP(HW_ID_MINOR_VERSION, 1) |
						 FIELD_PREP(HW_ID_SINK_ID, ete_sink_id(cpu)) |
						 FIELD_PREP(HW_ID_TRACE_ID, ete_trace_id(cpu)));
}

static const struct trbe_source ete_source = {
	.start = ete_hw_start,
	.stop = ete_hw_stop,
	.stateful = ete_stateful,
	.announce = ete_announce,
};

static int check_attr(const struct perf_event_attr *attr)
{
	if (attr->config & ~ALL_TERMS || attr->config1 & ~TRBE_CONFIG1_WATERMARK ||
	    attr->config3 & ~ETE_CONFIG3_CC_THRESHOLD)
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
	u64 needed = ete_needed_terms(event->attr.config);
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

static void ete_event_destroy(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;

	ete_shared_put(ete_event->traced);
	ete_shared_put(ete_event->reader);
	kfree(ete_event);
}

static int share_state(struct perf_event *event, struct ete_event *ete_event)
{
	ete_event->flow = &ete_event->cpu_flow;
	if (!event->hw.target)
		return 0;

	ete_event->traced = ete_shared_get(event->hw.target, ETE_TRACED);
	if (!ete_event->traced)
		return -ENOMEM;
	ete_event->flow = &ete_event->traced->flow;
	if (event->cpu >= 0 || event->parent)
		return 0;

	ete_event->reader = ete_shared_get(current, ETE_READER);
	return ete_event->reader ? 0 : -ENOMEM;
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
	event->pmu_private = ete_event;
	err = share_state(event, ete_event);
	if (err) {
		ete_event_destroy(event);
		return err;
	}
	event->destroy = ete_event_destroy;

	/* CONTEXTIDR holds IDs of the initial PID namespace, which no other may learn. */
	ete_event->config = event->attr.config;
	if ((event->parent ?: event)->ns != &init_pid_ns)
		ete_event->config &= ~CONTEXT_TERMS;
	event->hw.state = PERF_HES_STOPPED;
	return 0;
}

static void ete_event_start(struct perf_event *event, int flags)
{
	if (!(flags & PERF_EF_RESUME)) {
		if (!(event->hw.state & PERF_HES_STOPPED))
			return;
		/* This takes a lock, so it is not for a resume, which may be in an NMI. */
		perf_event_addr_filters_sync(event);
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
	if (!(flags & PERF_EF_PAUSE))
		WRITE_ONCE(event->hw.state, PERF_HES_STOPPED);
	trbe_update(event);
}

/*
 * Between two tasks with inherited events, perf core would rather swap the contexts than switch
 * the events. Each task would go on with the other's filter addresses and start/stop state, in the
 * other's record. It does not swap a pinned context. Our callers hold the context's lock.
 */
static void pin_context(struct perf_event *event, int change)
{
	lockdep_assert_held(&event->ctx->lock);
	event->ctx->pin_count += change;
}

static int ete_event_add(struct perf_event *event, int flags)
{
	struct ete_event *ete_event = event->pmu_private;
	int err = trbe_attach(event, &ete_source, &ete_event->flow->losing);

	if (err)
		return err;
	pin_context(event, 1);
	if (flags & PERF_EF_START)
		ete_event_start(event, 0);
	return 0;
}

static void ete_event_del(struct perf_event *event, int flags)
{
	ete_event_stop(event, PERF_EF_UPDATE);
	pin_context(event, -1);
	trbe_detach(event);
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
