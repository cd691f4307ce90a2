// SPDX-License-Identifier: GPL-2.0
#include "userspace/selftest/cores.h"

#include <glob.h>
#include <sched.h>
#include <unistd.h>

#define PMU_DIR "/sys/bus/event_source/devices/cs_etm"
#define CPU_DIR "/sys/devices/system/cpu"

/* TRCIDR4.NUMACPAIRS: the pairs of address comparators. */
#define NUMACPAIRS 0xf

/* A file's text, or NULL. */
static G_GNUC_PRINTF(1, 2) char *read_text(const char *path_format, ...)
{
	g_autofree char *path = NULL;
	va_list args;
	char *text;

	va_start(args, path_format);
	path = g_strdup_vprintf(path_format, args);
	va_end(args);
	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

static bool exists(const char *pattern)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

/* Adds the files of @folder that have these names. Drivers differ in which they show. */
static void add_registers(json_t *registers, const char *folder, int cpu, const char *part,
			  const char *const *names)
{
	for (; *names; names++) {
		g_autofree char *text = read_text("%s/cpu%d/%s/%s", folder, cpu, part, *names);

		if (text)
			json_object_set_new(registers, *names,
					    json_sprintf("0x%" G_GINT64_MODIFIER "x",
							 g_ascii_strtoull(text, NULL, 16)));
	}
}

/* NULL for a CPU that is offline, or is not arm64. */
static json_t *identify(int cpu)
{
	static const char *const of_our_driver[] = { "status", "features", "errata" };
	json_auto_t *registers = json_object();
	json_t *identity;

	add_registers(registers, CPU_DIR, cpu, "regs/identification",
		      (const char *[]){ "midr_el1", "revidr_el1", NULL });
	if (!json_object_size(registers))
		return NULL;
	add_registers(registers, PMU_DIR, cpu, "trcidr",
		      (const char *[]){ "trcidr0", "trcidr1", "trcidr2", "trcidr3", "trcidr4",
					"trcidr5", "trcidr8", NULL });
	add_registers(registers, PMU_DIR, cpu, "mgmt",
		      (const char *[]){ "trcdevarch", "trcauthstatus", NULL });

	identity = json_pack("{sO}", "registers", registers);
	for (size_t i = 0; i < G_N_ELEMENTS(of_our_driver); i++) {
		g_autofree char *text = read_text(CPU_DIR "/cpu%d/trbe/%s", cpu, of_our_driver[i]);

		json_object_set_new(identity, of_our_driver[i], json_pack("s?", text));
	}
	return identity;
}

static const char *register_text(const struct core *core, const char *name)
{
	return json_string_value(
		json_object_get(json_object_get(core->identity, "registers"), name));
}

static void free_core(void *item)
{
	struct core *core = item;

	json_decref(core->identity);
	g_array_unref(core->cpus);
	g_free(core);
}

static struct core *core_of(GPtrArray *cores, json_t *identity, bool has_trbe)
{
	struct core *core;

	for (guint i = 0; i < cores->len; i++) {
		core = cores->pdata[i];
		if (core->has_trbe == has_trbe && json_equal(core->identity, identity))
			return core;
	}
	core = g_new(struct core, 1);
	*core = (struct core){
		.identity = json_incref(identity),
		.cpus = g_array_new(FALSE, FALSE, sizeof(int)),
		.cpu = -1,
		.has_trbe = has_trbe,
	};
	g_ptr_array_add(cores, core);
	return core;
}

static void examine(struct core *core)
{
	const char *status = json_string_value(json_object_get(core->identity, "status"));
	const char *idr4 = register_text(core, "trcidr4");

	core->has_watermark = core->has_trbe && exists(PMU_DIR "/format/watermark");
	core->has_comparators = !idr4 || (g_ascii_strtoull(idr4, NULL, 16) & NUMACPAIRS);
	if ((status && !g_str_equal(status, "ok")) || !register_text(core, "trcidr0") ||
	    (!core->has_trbe && !exists(PMU_DIR "/sinks/tmc_et*")))
		core->obstacle = "this core cannot trace; see trbe doctor";
	else if (core->cpu < 0)
		core->obstacle = "this process may not run on this core; see taskset";
}

GPtrArray *cores_find(void)
{
	GPtrArray *cores = g_ptr_array_new_with_free_func(free_core);
	long possible = sysconf(_SC_NPROCESSORS_CONF);
	cpu_set_t allowed;

	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (int cpu = 0; cpu < possible; cpu++) {
		g_autofree char *sink = g_strdup_printf(PMU_DIR "/sinks/trbe%d", cpu);
		json_auto_t *identity = identify(cpu);
		struct core *core;

		if (!identity)
			continue;
		core = core_of(cores, identity, exists(sink));
		g_array_append_val(core->cpus, cpu);
		/* The last, since the first CPUs tend to take the machine's interrupts. */
		if (CPU_ISSET(cpu, &allowed))
			core->cpu = cpu;
	}
	for (guint i = 0; i < cores->len; i++)
		examine(cores->pdata[i]);
	return cores;
}

const char *driver_name(void)
{
	if (exists("/sys/module/arm_trbe"))
		return "ours";
	return exists(PMU_DIR) ? "in-tree" : NULL;
}

uint64_t watermark_count(int cpu)
{
	g_autofree char *text = read_text(CPU_DIR "/cpu%d/trbe/watermarks", cpu);

	return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}
