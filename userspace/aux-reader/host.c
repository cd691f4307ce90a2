// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/host.h"

#include <linux/capability.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "userspace/aux-reader/thread.h"

#define MAX_CPUS 8192

static char *read_text(const char *path_format, va_list args) G_GNUC_PRINTF(1, 0);
static char *read_text(const char *path_format, va_list args)
{
	g_autofree char *path = g_strdup_vprintf(path_format, args);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

char *host_text(const char *path_format, ...)
{
	va_list args;
	char *text;

	va_start(args, path_format);
	text = read_text(path_format, args);
	va_end(args);
	return text;
}

int64_t host_number(int64_t if_absent, const char *path_format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, path_format);
	text = read_text(path_format, args);
	va_end(args);
	return text ? g_ascii_strtoll(text, NULL, 0) : if_absent;
}

bool host_has(const char *path_format, ...)
{
	g_autofree char *path = NULL;
	va_list args;

	va_start(args, path_format);
	path = g_strdup_vprintf(path_format, args);
	va_end(args);
	return !access(path, F_OK);
}

GArray *cpu_list_parse(const char *text)
{
	g_auto(GStrv) items = g_strsplit(text ? text : "", ",", -1);
	bool listed[MAX_CPUS] = { 0 };
	GArray *cpus;

	if (!*items)
		return NULL;
	for (char **item = items; *item; item++) {
		char *dash = strchr(*item, '-');
		guint64 first, last;

		if (dash)
			*dash = '\0';
		if (!g_ascii_string_to_unsigned(*item, 10, 0, MAX_CPUS - 1, &first, NULL) ||
		    !g_ascii_string_to_unsigned(dash ? dash + 1 : *item, 10, first, MAX_CPUS - 1,
						&last, NULL))
			return NULL;
		while (first <= last)
			listed[first++] = true;
	}
	cpus = g_array_new(FALSE, FALSE, sizeof(int));
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (listed[cpu])
			g_array_append_val(cpus, cpu);
	return cpus;
}

GArray *host_cpus(const char *list)
{
	g_autofree char *text = host_text(CPU_DIR "/%s", list);

	return cpu_list_parse(text);
}

char *cpu_list_format(const GArray *cpus)
{
	const int *cpu = (const int *)cpus->data;
	GString *text = g_string_new(NULL);

	for (unsigned int first = 0, last; first < cpus->len; first = last + 1) {
		for (last = first; last + 1 < cpus->len && cpu[last + 1] == cpu[last] + 1;)
			last++;
		g_string_append_printf(text, "%s%d", first ? "," : "", cpu[first]);
		if (last > first)
			g_string_append_printf(text, "-%d", cpu[last]);
	}
	return g_string_free(text, FALSE);
}

bool cpu_list_has(const GArray *cpus, int cpu)
{
	for (unsigned int i = 0; i < cpus->len; i++)
		if (g_array_index(cpus, int, i) == cpu)
			return true;
	return false;
}

/* A format file reads "config:12" or "config1:8-14". */
bool pmu_set_term(struct perf_event_attr *attr, const char *term, uint64_t value)
{
	g_autofree char *format = host_text(PMU_DIR "/format/%s", term);
	unsigned long first, last;
	__u64 *word;
	char *end;

	if (format && g_str_has_prefix(format, "config:"))
		word = &attr->config;
	else if (format && g_str_has_prefix(format, "config1:"))
		word = &attr->config1;
	else
		return false;

	/* The field may be split, as in "28,30-32". Its first part takes the lowest bits. */
	end = strchr(format, ':');
	do {
		first = strtoul(end + 1, &end, 10) % 64;
		last = *end == '-' ? strtoul(end + 1, &end, 10) % 64 : first;
		*word |= (value << first) & (UINT64_MAX >> (63 - last));
		value = value >> (MAX(first, last) - first) >> 1;
	} while (*end == ',');
	return true;
}

bool cpu_shares_sink(int cpu)
{
	return !driver_is_ours() && !host_has(PMU_DIR "/sinks/trbe%d", cpu);
}

bool driver_is_ours(void)
{
	return host_has(PMU_DIR "/format/watermark");
}

static void *do_nothing(void *unused)
{
	return unused;
}

/* Capabilities, a resource limit and the cgroup all decide this, so the only test is to try. */
static bool may_run_at(int priority)
{
	pthread_t thread;

	return priority > 0 && !thread_start(&thread, do_nothing, NULL, priority) &&
	       !pthread_join(thread, NULL);
}

static int highest_priority(void)
{
	int highest = sched_get_priority_max(SCHED_FIFO);
	struct rlimit limit = { 0 };

	if (may_run_at(highest))
		return highest;
	getrlimit(RLIMIT_RTPRIO, &limit);
	highest = MIN(limit.rlim_cur, (rlim_t)highest);
	return may_run_at(highest) ? highest : 0;
}

struct privileges host_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = { 0 };
	struct rlimit locked = { 0 };
	uint64_t caps;

	syscall(SYS_capget, &header, data);
	caps = (uint64_t)data[1].effective << 32 | data[0].effective;
	getrlimit(RLIMIT_MEMLOCK, &locked);
	return (struct privileges){
		.sys_admin = caps >> CAP_SYS_ADMIN & 1,
		.perfmon = caps >> CAP_PERFMON & 1,
		.ipc_lock = caps >> CAP_IPC_LOCK & 1,
		.locked_bytes = locked.rlim_cur,
		.realtime_priority = highest_priority(),
	};
}

/* The control page, and the keeper's ring with its own. */
#define OTHER_PAGES ((size_t)6)

size_t smallest_ring_size(void)
{
	return 4 * getpagesize();
}

/*
 * Records come with context switches, not with trace, so even a small AUX ring needs room for many.
 * An ordinary user's must leave some of perf_event_mlock_kb for the keeper's ring.
 */
size_t data_ring_size(const struct privileges *may, size_t aux_size)
{
	return aux_size >= MIB && may->ipc_lock ? 512 * KIB : 256 * KIB;
}

/* Each user has perf_event_mlock_kb for each online CPU; the rest counts against the rlimit. */
size_t host_ring_allowance(const char *root, const struct privileges *may, unsigned int rings,
			   size_t wanted)
{
	g_autofree char *online = host_text("%s" CPU_DIR "/online", root);
	g_autoptr(GArray) cpus = cpu_list_parse(online);
	uint64_t allowed = host_number(0, "%s/proc/sys/kernel/perf_event_mlock_kb", root) * KIB;

	if (may->ipc_lock || may->locked_bytes == RLIM_INFINITY ||
	    host_number(2, "%s/proc/sys/kernel/perf_event_paranoid", root) < 0)
		return wanted;
	allowed = allowed * (cpus ? cpus->len : 1) + may->locked_bytes;
	for (size_t size = wanted; size >= smallest_ring_size(); size /= 2)
		if (rings * (OTHER_PAGES * getpagesize() + data_ring_size(may, size) + size) <=
		    allowed)
			return size;
	return 0;
}
