// SPDX-License-Identifier: GPL-2.0
/* What a recording asks of the kernel: the attributes of each kind of event. */
#include <sys/stat.h>

#include "userspace/aux-reader/events/branches.h"
#include "userspace/aux-reader/events/events.h"
#include "userspace/aux-reader/host.h"

/* PROC_PID_INIT_INO, which has been the same since namespaces had inodes. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

/*
 * Level n asks for a timestamp every 2^(n - 1) cycles: 4,096, or 256 along with cycle counts. More
 * without those would halve the speed of counting, since each cuts a run of atoms at a new place.
 * Both levels are odd, and so still turn timestamps on where the term is only a flag.
 */
#define TIMESTAMP_LEVEL		    13
#define TIMESTAMP_LEVEL_WITH_CYCLES 9

bool context_ids_allowed(void)
{
	struct stat st;

	return stat("/proc/self/ns/pid", &st) || st.st_ino == INITIAL_PID_NAMESPACE;
}

static struct perf_event_attr *add_kind(struct events *events, const char *name,
					const struct trbe_record_opts *opts, int thread)
{
	struct event_kind *kind = &events->kinds[events->nr_kinds++];

	kind->name = name;
	kind->attr = (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER7,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | SAMPLE_ID_TYPE,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID | PERF_FORMAT_LOST,
		.disabled = 1,
		.inherit = !opts->cpus && !thread,
		.enable_on_exec = opts->program && !opts->cpus,
		.exclude_kernel = !opts->kernel,
		.exclude_hv = !opts->kernel,
		.sample_id_all = 1,
		.watermark = 1,
		.wakeup_watermark = events->data_size / 4,
	};
	return &kind->attr;
}

/* Our driver stops all the rings of a group at the trigger, long before our tracer could. */
static void ask_to_freeze(struct perf_event_attr *attr)
{
	static unsigned int groups;

	if (pmu_set_term(attr, "freeze", BREAKPOINT_SIGNAL))
		pmu_set_term(attr, "freeze_group",
			     __atomic_add_fetch(&groups, 1, __ATOMIC_RELAXED));
}

static int describe_trace(struct events *events, const struct trbe_record_opts *opts, int thread,
			  struct trbe_error *err)
{
	struct perf_event_attr *attr =
		add_kind(events, opts->kernel ? "cs_etm//" : "cs_etm//u", opts, thread);
	const struct {
		const char *name;
		u64 value;
	} terms[] = {
		{ "timestamp", opts->cycles ? TIMESTAMP_LEVEL_WITH_CYCLES : TIMESTAMP_LEVEL },
		{ "contextid", context_ids_allowed() },
		{ "cycacc", opts->cycles },
		{ "retstack", opts->return_stack },
		{ "branch_broadcast", opts->branch_broadcast },
	};

	attr->type = host_number(0, PMU_DIR "/type");
	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
		if (terms[i].value && !pmu_set_term(attr, terms[i].name, terms[i].value))
			return set_error(err, -EOPNOTSUPP, "the trace driver has no %s term",
					 terms[i].name);
	if (opts->snapshot_at)
		ask_to_freeze(attr);
	/* The rest of the ring is the margin for the interrupt's delay, and for the reader's. */
	if (!opts->no_watermark && pmu_set_term(attr, "watermark", 1))
		attr->aux_watermark = events->ring_size / 4;
	else if (opts->lossless)
		return set_error(
			err, -EOPNOTSUPP,
			"cannot record without loss: the in-tree CoreSight driver has no watermark; load arm_trbe and arm_ete in its place");
	return 0;
}

static void describe_sideband(struct events *events, const struct trbe_record_opts *opts,
			      int thread)
{
	struct perf_event_attr *attr = add_kind(events, "dummy:u", opts, thread);

	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_DUMMY;
	attr->exclude_kernel = 1;
	attr->exclude_hv = 1;
	attr->mmap = 1;
	attr->mmap2 = 1;
	attr->build_id = 1;
	attr->comm = 1;
	attr->comm_exec = 1;
	attr->task = 1;
	attr->context_switch = 1;
	/* To enable it later would race with the threads that are being made. */
	attr->disabled = attr->enable_on_exec;
}

static void describe_branches(struct events *events, const struct trbe_record_opts *opts,
			      int thread)
{
	branches_ask_samples(add_kind(events, opts->kernel ? "cycles" : "cycles:u", opts, thread),
			     opts);
	events->brbe_snapshot_obstacle = branches_snapshot_obstacle();
	if (!events->brbe_snapshot_obstacle)
		branches_ask_snapshots(add_kind(events, "brbe:brbe_wrap", opts, thread));
}

int kinds_describe(struct events *events, const struct trbe_record_opts *opts, int thread,
		   struct trbe_error *err)
{
	int ret = describe_trace(events, opts, thread, err);

	if (ret)
		return ret;
	describe_sideband(events, opts, thread);
	if (opts->branches)
		describe_branches(events, opts, thread);
	return 0;
}
