// SPDX-License-Identifier: GPL-2.0
/*
 * Snapshots of the branch record buffer on demand: for BPF programs, and at each wrap of the trace
 * buffer. The module loads on any machine; where BRBE is absent or off, a snapshot is empty.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/module.h>

#include "compat.h"
#include "trbe/trace.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static_assert(sizeof(struct perf_branch_entry) == BRBE_ENTRY_WORDS * sizeof(u64));

__bpf_kfunc_start_defs();

/**
 * bpf_brbe_snapshot() - Read this CPU's latest branches, as bpf_get_branch_snapshot() does
 * @entries: room for struct perf_branch_entry, which come newest first
 * @entries__sz: its size in bytes
 * @flags: must be 0
 *
 * Return: the number of bytes written, -ENOENT if there are no records, or -EINVAL for @flags.
 */
__bpf_kfunc notrace long bpf_brbe_snapshot(void *entries, u32 entries__sz, u64 flags)
{
	const u32 size = sizeof(struct perf_branch_entry);
	long count;
	u32 state;

	/* A test could compile to a taken branch, so a wrong call takes an empty snapshot. */
	count = brbe_snapshot(entries, !flags * (entries__sz / size), &state);
	if (flags)
		return -EINVAL;
	return count ? count * size : -ENOENT;
}

__bpf_kfunc_end_defs();

/* clang-format off */
BTF_KFUNCS_START(kfunc_ids)
BTF_ID_FLAGS(func, bpf_brbe_snapshot)
BTF_KFUNCS_END(kfunc_ids)
/* clang-format on */

static const struct btf_kfunc_id_set kfuncs = { .owner = THIS_MODULE, .set = &kfunc_ids };

/* Too large for an interrupt's stack. A CPU handles one wrap at a time. */
struct wrap_buffer {
	struct perf_branch_entry entries[BRBE_MAX_RECORDS];
};

static struct wrap_buffer __percpu *wrap_buffers;

static notrace void snapshot_wrap(void *unused, struct perf_event *event, u64 offset,
				  bool interrupt)
{
	struct perf_branch_entry *entries = this_cpu_ptr(wrap_buffers)->entries;
	unsigned int count;
	u32 state;

	/* A snapshot shortens the next sample's stack, so take none that nobody reads. */
	if (!trace_brbe_wrap_enabled())
		return;
	count = brbe_snapshot(entries, BRBE_MAX_RECORDS, &state);
	trace_brbe_wrap(offset, state, entries, count);
}

static int __init brbe_init(void)
{
	int err;

	/* Without BTF for the module, the kernel warns and reports success. */
	err = register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, &kfuncs);
	if (!err)
		err = register_btf_kfunc_id_set(BPF_PROG_TYPE_KPROBE, &kfuncs);
	if (err)
		return err;

	wrap_buffers = alloc_percpu(struct wrap_buffer);
	if (!wrap_buffers)
		return -ENOMEM;
	err = register_trace_prio_trbe_wrap(snapshot_wrap, NULL, INT_MAX);
	if (err)
		free_percpu(wrap_buffers);
	return err;
}
module_init(brbe_init);

static void __exit brbe_exit(void)
{
	unregister_trace_trbe_wrap(snapshot_wrap, NULL);
	tracepoint_synchronize_unregister();
	free_percpu(wrap_buffers);
}
module_exit(brbe_exit);

MODULE_DESCRIPTION("Arm Branch Record Buffer Extension (BRBE) snapshots");
MODULE_LICENSE("GPL");
