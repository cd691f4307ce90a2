// SPDX-License-Identifier: GPL-2.0
/* The diagnosis of machines that are described by a folder of files. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "userspace/aux-reader/doctor/doctor.h"
#include "selftests/lib/scratch.h"

#define TRBE(cpu, file) CPU_DIR "/cpu" #cpu "/trbe/" file
#define BOTH(status)	TRBE(0, "status=" status) "|" TRBE(1, "status=" status) "|"

#define BARE   CPU_DIR "/online=0-1|/proc/sys/kernel/perf_event_mlock_kb=516|"
#define SINK   BARE "/sys/module/arm_trbe=|"
#define SOURCE "/sys/module/arm_ete=|" PMU_DIR "/format/watermark=config1:0|" PMU_DIR "/cpu0=|"
#define HEALTHY                                                                              \
	SINK SOURCE BOTH("ok") PMU_DIR "/cpu1=|" TRBE(0, "features=ete watermark") "|" TRBE( \
		1, "features=ete watermark") "|"
#define IN_TREE	 BARE "/sys/module/coresight=|" PMU_DIR "/cpu0=|"
#define PARANOID "/proc/sys/kernel/perf_event_paranoid="

static const struct privileges root = { true, true, true, 0, 99 };
static const struct privileges user = { .locked_bytes = 4 * MIB };
static const struct privileges jailed = { 0 };

static const struct story {
	const char *name;
	const char *files; /* PATH=TEXT|..., of which a later one replaces an earlier */
	const struct privileges *may;
	bool can_trace;
	const char *finding; /* a pattern for "VERDICT TEXT; REMEDY" */
	int refusal;
} stories[] = {
	{ "healthy", HEALTHY, &root, true, "ok --lossless is available*", 0 },
	{ "no-driver", BARE, &root, false, "blocked no trace driver*; modprobe*", 0 },
	{ "no-ete", SINK BOTH("no-ete"), &root, false, "blocked CPUs 0-1: no ETE*Armv9*", 0 },
	{ "no-trbe", SINK BOTH("no-trbe"), &root, false, "blocked CPUs 0-1: no TRBE*", 0 },
	{ "owned", SINK BOTH("owned"), &root, false, "blocked*firmware or a hypervisor owns*", 0 },
	{ "kpti", SINK BOTH("kpti"), &root, false, "blocked*KPTI*; boot with kpti=off", 0 },
	{ "no-trbe-node", SINK BOTH("no-node"), &root, false, "blocked*whose MADT gives*", 0 },
	{ "no-source", SINK BOTH("ok"), &root, false, "blocked*; modprobe arm_ete*", 0 },
	{ "one-ete-node", SINK SOURCE BOTH("ok"), &root, true, "limited CPU 1:*ARMHC500*", 0 },
	{ "one-erratum", SINK SOURCE BOTH("ok") TRBE(1, "status=erratum"), &root, true,
	  "limited CPU 1: an erratum*neither other firmware nor*", 0 },
	{ "in-tree", IN_TREE PMU_DIR "/sinks/trbe0=", &root, true,
	  "limited the in-tree*; modprobe -r*", 0 },
	{ "in-tree-etr", IN_TREE PMU_DIR "/sinks/tmc_etr0=", &root, true, "limited *share a sink*",
	  0 },
	{ "in-tree-without-trbe", IN_TREE, &root, false, "blocked the in-tree*", 0 },
	{ "paranoid-3", HEALTHY PARANOID "3", &user, false, "blocked perf_event_paranoid is 3*=2",
	  -EACCES },
	{ "paranoid-2", HEALTHY PARANOID "2", &user, true, "limited*own programs, in user space*",
	  0 },
	{ "seccomp", HEALTHY, &root, false, "blocked perf_event_open*seccomp*", -EPERM },
	{ "not-realtime", HEALTHY, &user, true, "limited --lossless needs*ulimit -r*", 0 },
	{ "locked-memory-low", HEALTHY, &user, true, "limited*only 2048 KiB*ulimit -l*", 0 },
	{ "locked-memory-none", HEALTHY "/proc/sys/kernel/perf_event_mlock_kb=4", &jailed, false,
	  "blocked the locked-memory limit*ulimit -l*", 0 },
	{ "no-brbe", HEALTHY, &root, true, "limited no BRBE*", 0 },
	{ "brbe-undriven", HEALTHY TRBE(0, "features=brbe"), &root, true,
	  "limited CPU 0: BRBE is there, but*", 0 },
	{ "brbe", HEALTHY "/sys/bus/event_source/devices/armv9_x/caps/branches=64", &root, true,
	  "ok BRBE is there, with 64 records*", 0 },
};

static void lay_out(const char *top, const char *files)
{
	g_auto(GStrv) entries = g_strsplit(files, "|", -1);

	for (char **entry = entries; *entry && **entry; entry++) {
		g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
		g_autofree char *path = g_strconcat(top, parts[0], NULL);
		g_autofree char *dir = g_path_get_dirname(path);

		g_mkdir_with_parents(dir, 0700);
		remove(path);
		g_assert_true(g_file_set_contents_full(path, parts[1], -1, G_FILE_SET_CONTENTS_NONE,
						       0600, NULL));
	}
}

static void collect(void *lines, const struct trbe_finding *finding)
{
	static const char *const verdicts[] = { "ok", "limited", "blocked" };

	g_assert_true(finding->remedy || finding->verdict != TRBE_VERDICT_BLOCKED);
	g_ptr_array_add(lines,
			g_strdup_printf("%s %s; %s", verdicts[finding->verdict], finding->text,
					finding->remedy ? finding->remedy : ""));
}

static void test_story(const void *data)
{
	const struct story *story = data;
	g_autofree char *top = g_dir_make_tmp("trbe-doctor-XXXXXX", NULL);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	struct patient patient = { top, "aarch64", *story->may, story->refusal };
	unsigned int matches = 0;
	bool can_trace;

	lay_out(top, story->files);
	can_trace = doctor_examine(&patient, collect, lines);
	remove_tree(top);

	for (guint i = 0; i < lines->len; i++) {
		g_test_message("%s", (char *)lines->pdata[i]);
		matches += g_pattern_match_simple(story->finding, lines->pdata[i]);
	}
	g_assert_cmpuint(matches, ==, 1);
	g_assert_cmpint(can_trace, ==, story->can_trace);
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	for (size_t i = 0; i < G_N_ELEMENTS(stories); i++) {
		g_autofree char *path = g_strconcat("/doctor/", stories[i].name, NULL);

		g_test_add_data_func(path, &stories[i], test_story);
	}
	return g_test_run();
}
