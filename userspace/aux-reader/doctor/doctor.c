// SPDX-License-Identifier: GPL-2.0
/* Can this machine trace, and if not, why? */
#include "userspace/aux-reader/doctor/doctor.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/open_event.h"

#define LOAD_OURS    "modprobe -a arm_trbe arm_ete"
#define SWAP_DRIVERS "modprobe -r coresight-trbe coresight-etm4x coresight && " LOAD_OURS

struct examination {
	const char *root;
	const struct privileges *may;
	GArray *online;
	bool blocked;
	void (*visit)(void *context, const struct trbe_finding *finding);
	void *context;
};

/* What arm_trbe's status file can say of a CPU, other than "ok". */
static const struct ailment {
	const char *status;
	const char *text;
	const char *remedy;
} ailments[] = {
	{ "no-ete", "no ETE trace unit is visible",
	  "ETE needs an Armv9 core, and hypervisors hide it: use the host" },
	{ "no-trbe", "no TRBE trace buffer is visible",
	  "TRBE needs an Armv9 core, and hypervisors hide it: use the host" },
	{ "owned", "firmware or a hypervisor owns the trace buffer",
	  "use the host, with firmware that hands TRBE to the kernel (MDCR_EL3.NSTB)" },
	{ "kpti", "KPTI is on, and unmaps the trace buffer while user space runs",
	  "boot with kpti=off" },
	{ "no-node", "neither the device tree nor ACPI describes the TRBE interrupt",
	  "add an arm,trace-buffer-extension node; with ACPI, use firmware whose MADT gives the interrupt" },
	{ "erratum", "an erratum of this core makes its TRBE unsafe to use",
	  "keep the program on other CPUs, with taskset; neither other firmware nor another driver is a cure" },
	{ "alignment", "the TRBE needs more alignment than the driver supports",
	  "keep the program on other CPUs, with taskset" },
};

static G_GNUC_PRINTF(5, 6) void add_finding(struct examination *e, const char *topic,
					    enum trbe_verdict verdict, const char *remedy,
					    const char *format, ...)
{
	struct trbe_finding finding = { .topic = topic, .verdict = verdict, .remedy = remedy };
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	finding.text = text;
	e->blocked |= verdict == TRBE_VERDICT_BLOCKED;
	e->visit(e->context, &finding);
}

typedef bool cpu_test(const struct examination *e, int cpu, const char *word);

/* The online CPUs that pass @test, as "CPU 1" or "CPUs 0-3"; NULL if there are none. */
static char *cpus_where(const struct examination *e, cpu_test *test, const char *word)
{
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(int));
	g_autofree char *list = NULL;

	for (unsigned int i = 0; i < e->online->len; i++)
		if (test(e, g_array_index(e->online, int, i), word))
			g_array_append_vals(cpus, &g_array_index(e->online, int, i), 1);
	if (!cpus->len)
		return NULL;
	list = cpu_list_format(cpus);
	return g_strdup_printf("CPU%s %s", cpus->len > 1 ? "s" : "", list);
}

static bool file_has_word(const struct examination *e, int cpu, const char *file, const char *word)
{
	g_autofree char *text = host_text("%s" CPU_DIR "/cpu%d/trbe/%s", e->root, cpu, file);
	g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);

	return g_strv_contains((const char *const *)words, word);
}

static bool has_status(const struct examination *e, int cpu, const char *status)
{
	return file_has_word(e, cpu, "status", status);
}

static bool has_feature(const struct examination *e, int cpu, const char *feature)
{
	return file_has_word(e, cpu, "features", feature);
}

static bool has_source(const struct examination *e, int cpu, const char *unused G_GNUC_UNUSED)
{
	return host_has("%s" PMU_DIR "/cpu%d", e->root, cpu);
}

static bool lacks_source(const struct examination *e, int cpu, const char *unused G_GNUC_UNUSED)
{
	return has_status(e, cpu, "ok") && !has_source(e, cpu, NULL);
}

static bool has_in_tree_path(const struct examination *e, int cpu, const char *unused G_GNUC_UNUSED)
{
	return has_source(e, cpu, NULL) && host_has("%s" PMU_DIR "/sinks/trbe%d", e->root, cpu);
}

static bool has_shared_sink(const struct examination *e)
{
	g_autofree char *path = g_strconcat(e->root, PMU_DIR "/sinks", NULL);
	g_autoptr(GDir) sinks = g_dir_open(path, 0, NULL);
	const char *name;

	while (sinks && (name = g_dir_read_name(sinks)))
		if (!g_str_has_prefix(name, "trbe"))
			return true;
	return false;
}

static void examine_ours(struct examination *e)
{
	g_autofree char *usable = cpus_where(e, has_status, "ok");
	g_autofree char *working = cpus_where(e, has_source, NULL);
	g_autofree char *unlisted = cpus_where(e, lacks_source, NULL);
	enum trbe_verdict verdict = working ? TRBE_VERDICT_LIMITED : TRBE_VERDICT_BLOCKED;

	if (usable)
		add_finding(e, "hardware", TRBE_VERDICT_OK, NULL, "%s: ETE and TRBE are there",
			    usable);
	for (size_t i = 0; i < G_N_ELEMENTS(ailments); i++) {
		g_autofree char *cpus = cpus_where(e, has_status, ailments[i].status);

		if (cpus)
			add_finding(e, "hardware", verdict, ailments[i].remedy, "%s: %s", cpus,
				    ailments[i].text);
	}
	if (!usable && e->blocked)
		return;
	if (!host_has("%s/sys/module/arm_ete", e->root)) {
		add_finding(
			e, "driver", TRBE_VERDICT_BLOCKED,
			"modprobe arm_ete; if that finds no device, the device tree or ACPI lacks the ETE",
			"arm_trbe is loaded, but arm_ete is not");
		return;
	}
	if (unlisted)
		add_finding(
			e, "hardware", verdict,
			"add an arm,embedded-trace-extension node, or an ARMHC500 device, for each CPU",
			"%s: neither the device tree nor ACPI describes the ETE", unlisted);
	add_finding(e, "driver", TRBE_VERDICT_OK, NULL, "arm_trbe and arm_ete are loaded");
}

static void examine_in_tree(struct examination *e)
{
	g_autofree char *working = cpus_where(e, has_in_tree_path, NULL);
	g_autofree char *sources = cpus_where(e, has_source, NULL);

	if (!working && sources && has_shared_sink(e)) {
		add_finding(
			e, "hardware", TRBE_VERDICT_LIMITED,
			"if the cores have a TRBE, modprobe coresight-trbe; else trace less, or use a large -m",
			"%s: the trace units share a sink, which has no interrupt, so long runs have gaps",
			sources);
		add_finding(e, "driver", TRBE_VERDICT_OK, NULL,
			    "the in-tree CoreSight driver is loaded");
		return;
	}
	if (!working) {
		add_finding(
			e, "driver", TRBE_VERDICT_BLOCKED,
			SWAP_DRIVERS ", then ask trbe doctor again",
			"the in-tree CoreSight driver is loaded, and has no trace unit with a sink");
		return;
	}
	add_finding(e, "hardware", TRBE_VERDICT_OK, NULL, "%s: ETE and TRBE are there", working);
	add_finding(
		e, "driver", TRBE_VERDICT_LIMITED, SWAP_DRIVERS,
		"the in-tree CoreSight driver is loaded: it has no watermark, so no --lossless");
}

static void examine_drivers(struct examination *e)
{
	if (host_has("%s/sys/module/arm_trbe", e->root))
		examine_ours(e);
	else if (host_has("%s/sys/module/coresight", e->root) || host_has("%s" PMU_DIR, e->root))
		examine_in_tree(e);
	else
		add_finding(e, "driver", TRBE_VERDICT_BLOCKED,
			    LOAD_OURS ", then ask trbe doctor again",
			    "no trace driver is loaded, and only a driver can see ETE and TRBE");
}

/*
 * With perf_event_paranoid above 2, Debian's and Ubuntu's kernels refuse every event and others do
 * not, so the only test is to try.
 */
static int try_an_event(void)
{
	struct perf_event_attr attr = dummy_event_attr(0);
	int fd = open_event(&attr, 0, -1);

	return fd < 0 ? -errno : close(fd);
}

static void examine_permission(struct examination *e, int refusal)
{
	int paranoid = host_number(2, "%s/proc/sys/kernel/perf_event_paranoid", e->root);

	if (refusal && paranoid > 2 && !e->may->sys_admin)
		add_finding(e, "permission", TRBE_VERDICT_BLOCKED,
			    "run as root, or sysctl kernel.perf_event_paranoid=2",
			    "perf_event_paranoid is %d, which keeps perf events from this user",
			    paranoid);
	else if (refusal)
		add_finding(
			e, "permission", TRBE_VERDICT_BLOCKED,
			"allow it in the container's seccomp profile or the security module's policy",
			"perf_event_open() is refused: %s", g_strerror(-refusal));
	else if (e->may->sys_admin || e->may->perfmon || paranoid <= 0)
		add_finding(e, "permission", TRBE_VERDICT_OK, NULL,
			    "this user may trace whole CPUs and the kernel");
	else
		add_finding(
			e, "permission", TRBE_VERDICT_LIMITED,
			"run as root or with CAP_PERFMON, or sysctl kernel.perf_event_paranoid=0",
			"perf_event_paranoid is %d: this user may trace only their own programs%s",
			paranoid, paranoid > 1 ? ", in user space" : "");
}

static void examine_memory(struct examination *e)
{
	size_t size = host_ring_allowance(e->root, e->may, e->online->len, DEFAULT_RING_SIZE);

	if (size == DEFAULT_RING_SIZE)
		add_finding(e, "memory", TRBE_VERDICT_OK, NULL,
			    "there is room for %zu MiB of ring on each CPU", size / MIB);
	else if (size)
		add_finding(e, "memory", TRBE_VERDICT_LIMITED, LOCKED_MEMORY_REMEDY,
			    "the locked-memory limit allows only %zu KiB of ring on each CPU",
			    size / KIB);
	else
		add_finding(e, "memory", TRBE_VERDICT_BLOCKED, LOCKED_MEMORY_REMEDY,
			    "the locked-memory limit leaves no room for a ring");
}

static void examine_lossless(struct examination *e)
{
	if (!host_has("%s" PMU_DIR "/format/watermark", e->root))
		return;
	if (!e->may->realtime_priority)
		add_finding(e, "lossless", TRBE_VERDICT_LIMITED, REALTIME_REMEDY,
			    "--lossless needs real-time threads, which this user may not start");
	else
		add_finding(e, "lossless", TRBE_VERDICT_OK, NULL, "--lossless is available");
}

/* How many branch records the kernel's PMU driver offers. */
static int64_t branch_records(const struct examination *e)
{
	g_autofree char *pattern =
		g_strconcat(e->root, "/sys/bus/event_source/devices/armv*/caps/branches", NULL);
	int64_t most = 0;
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int64_t records = host_number(0, "%s", found.gl_pathv[i]);

		most = MAX(most, records);
	}
	globfree(&found);
	return most;
}

static void examine_brbe(struct examination *e)
{
	g_autofree char *cpus = cpus_where(e, has_feature, "brbe");
	int records = branch_records(e);

	if (records)
		add_finding(e, "brbe", TRBE_VERDICT_OK, NULL, "BRBE is there, with %d records",
			    records);
	else if (cpus)
		add_finding(e, "brbe", TRBE_VERDICT_LIMITED,
			    "use Linux 6.17 or later, with CONFIG_ARM64_BRBE",
			    "%s: BRBE is there, but this kernel does not drive it", cpus);
	else
		add_finding(e, "brbe", TRBE_VERDICT_LIMITED, NULL,
			    "no BRBE is visible; only branch sampling needs it");
}

bool doctor_examine(const struct patient *patient,
		    void (*visit)(void *context, const struct trbe_finding *finding), void *context)
{
	g_autofree char *list = host_text("%s" CPU_DIR "/online", patient->root);
	g_autoptr(GArray) online = cpu_list_parse(list);
	struct examination e = { patient->root, &patient->may, online, false, visit, context };

	if (strcmp(patient->architecture, "aarch64") != 0) {
		add_finding(
			&e, "hardware", TRBE_VERDICT_BLOCKED,
			"record on an Armv9 machine or in the emulator; decoding works anywhere",
			"this machine is %s, which has no ETE or TRBE", patient->architecture);
		return false;
	}
	if (!online) {
		add_finding(&e, "hardware", TRBE_VERDICT_BLOCKED, "mount sysfs on /sys",
			    CPU_DIR "/online cannot be read");
		return false;
	}
	examine_drivers(&e);
	examine_permission(&e, patient->refusal);
	examine_memory(&e);
	examine_lossless(&e);
	examine_brbe(&e);
	return !e.blocked;
}

bool trbe_diagnose(void (*visit)(void *context, const struct trbe_finding *finding), void *context)
{
	struct utsname names;
	struct patient patient = { "", names.machine, host_privileges(), try_an_event() };

	uname(&names);
	return doctor_examine(&patient, visit, context);
}

static void keep_first_obstacle(void *context, const struct trbe_finding *finding)
{
	char **message = context;

	if (finding->verdict == TRBE_VERDICT_BLOCKED && !*message)
		*message = g_strdup_printf("%s; %s", finding->text, finding->remedy);
}

int doctor_check(struct trbe_error *err)
{
	g_autofree char *obstacle = NULL;

	if (trbe_diagnose(keep_first_obstacle, &obstacle))
		return 0;
	return set_error(err, -ENODEV, "cannot trace: %s", obstacle);
}
