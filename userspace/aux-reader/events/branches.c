// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/events/branches.h"

#include <unistd.h>

#include "userspace/aux-reader/host.h"

#define EVENTS_DIR "/sys/kernel/tracing/events"
#define WRAP_DIR   EVENTS_DIR "/brbe/brbe_wrap"

/*
 * A prime, so that no loop keeps step with it. It is fixed because perf core holds a frequency by
 * restarting the PMU at each tick, and that empties BRBE.
 */
#define DEFAULT_PERIOD 1000003

void branches_ask_samples(struct perf_event_attr *attr, const struct trbe_record_opts *opts)
{
	attr->type = PERF_TYPE_HARDWARE;
	attr->config = PERF_COUNT_HW_CPU_CYCLES;
	attr->sample_period = opts->branch_period ?: DEFAULT_PERIOD;
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE |
				   PERF_SAMPLE_BRANCH_USER |
				   (opts->kernel ? PERF_SAMPLE_BRANCH_KERNEL : 0);
}

void branches_ask_snapshots(struct perf_event_attr *attr)
{
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = host_number(0, WRAP_DIR "/id");
	attr->sample_type |= PERF_SAMPLE_RAW;
	/* The tracepoint is in the kernel, whichever level is traced. */
	attr->exclude_kernel = 0;
	attr->exclude_hv = 0;
}

const char *branches_snapshot_obstacle(void)
{
	struct privileges may = host_privileges();

	if (!host_has("/sys/module/arm_ete"))
		return "the in-tree driver takes none; load arm_trbe and arm_ete in its place";
	if (!host_has("/sys/module/arm_brbe_snapshot"))
		return "their module is not loaded; modprobe arm_brbe_snapshot";
	if (!may.sys_admin && !may.perfmon &&
	    host_number(2, "/proc/sys/kernel/perf_event_paranoid") >= 0)
		return "they come from a raw tracepoint; run as root or with CAP_PERFMON";
	if (!host_number(0, WRAP_DIR "/id"))
		return WRAP_DIR " cannot be read; mount tracefs, and let this user read it";
	return NULL;
}

#define append_literal(bytes, text) g_byte_array_append(bytes, (const u8 *)(text), sizeof(text))

static void append_file(GByteArray *bytes, const char *path)
{
	g_autofree char *text = NULL;
	gsize size = 0;

	g_file_get_contents(path, &text, &size, NULL);
	append_u64(bytes, size);
	g_byte_array_append(bytes, (const u8 *)text, size);
}

/* The head of a trace.dat file, in the version of it that perf calls 0.5. */
void branches_describe_snapshots(GByteArray *bytes)
{
	static const u8 machine[] = { 0, sizeof(long) }; /* 0 is little-endian */
	g_autoptr(GByteArray) data = g_byte_array_new();
	u32 body[2] = { 0 };

	append_literal(data, "\x17\x08\x44tracing0.5");
	append_value(data, machine);
	append_u32(data, getpagesize());
	append_literal(data, "header_page");
	append_file(data, EVENTS_DIR "/header_page");
	append_literal(data, "header_event");
	append_file(data, EVENTS_DIR "/header_event");
	append_u32(data, 0); /* ftrace's own events */
	append_u32(data, 1); /* systems */
	append_literal(data, "brbe");
	append_u32(data, 1); /* its events */
	append_file(data, WRAP_DIR "/format");
	append_u32(data, 0); /* bytes of kallsyms */
	append_u32(data, 0); /* bytes of printk formats */
	append_padding(data);

	body[0] = data->len;
	append_record(bytes, RECORD_TRACING_DATA, 0, body, sizeof(body), NULL, NULL);
	g_byte_array_append(bytes, data->data, data->len);
}
