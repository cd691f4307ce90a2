// SPDX-License-Identifier: GPL-2.0
/* The log and the statistics of the whole run, and of each recording that the guest marks out. */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qobject/json-writer.h"
#include "exec/tb-flush.h"
#include "system/system.h"
#include "hwtrace.h"
#include "request.h"

static const char *const stat_names[STAT_COUNT] = {
	[STAT_INSTRUCTIONS] = "instructions",
	[STAT_BRANCHES] = "branches",
	[STAT_BRANCHES_LOST] = "branches_lost",
	[STAT_EXCEPTIONS] = "exceptions",
	[STAT_UNTRACED_INSTRUCTIONS] = "untraced_instructions",
	[STAT_BYTES] = "bytes",
	[STAT_BYTES_DROPPED] = "bytes_dropped",
	[STAT_SYNCS] = "syncs",
	[STAT_TIMESTAMPS] = "timestamps",
	[STAT_FOREIGN_TIMESTAMPS] = "foreign_timestamps",
	[STAT_TRBE_WRITES] = "trbe_writes",
	[STAT_WRAPS] = "wraps",
	[STAT_TRIGGERS] = "triggers",
	[STAT_INTERRUPTS] = "interrupts",
	[STAT_FAULTS] = "faults",
	[STAT_ABORTS] = "aborts",
	[STAT_SPURIOUS] = "spurious",
	[STAT_OVERFLOWS] = "overflows",
	[STAT_POWER_DOWNS] = "power_downs",
	[STAT_FREEZES] = "freezes",
	[STAT_FORCED_OVERFLOWS] = "forced_overflows",
	[STAT_VIOLATIONS] = "violations",
};

struct recording {
	char *stats_path;
	FILE *log;
	uint64_t stats_before[HWTRACE_MAX_CPUS][STAT_COUNT];
};

static struct recording whole_run;
static struct recording *current;

static void put_stats(JSONWriter *json, const struct recording *r, unsigned int first,
		      unsigned int end)
{
	for (unsigned int stat = 0; stat < STAT_COUNT; stat++) {
		uint64_t sum = 0;

		for (unsigned int cpu = first; cpu < end; cpu++)
			sum += hwtrace_cpus[cpu]->stats[stat] - r->stats_before[cpu][stat];
		json_writer_uint64(json, stat_names[stat], sum);
	}
}

static bool write_stats(const struct recording *r, Error **errp)
{
	g_autoptr(JSONWriter) json = json_writer_new(true);
	g_autoptr(GError) error = NULL;

	json_writer_start_object(json, NULL);
	put_stats(json, r, 0, hwtrace_cpu_count);
	json_writer_start_array(json, "cpus");
	for (unsigned int cpu = 0; cpu < hwtrace_cpu_count; cpu++) {
		json_writer_start_object(json, NULL);
		put_stats(json, r, cpu, cpu + 1);
		json_writer_end_object(json);
	}
	json_writer_end_array(json);
	json_writer_end_object(json);
	if (!g_file_set_contents_full(r->stats_path, json_writer_get(json), -1,
				      G_FILE_SET_CONTENTS_NONE, 0666, &error))
		error_setg(errp, "%s", error->message);
	return !error;
}

static bool finish(struct recording *r, FILE *next_log, Error **errp)
{
	log_switch(next_log);
	log_close(r->log);
	return !r->stats_path || write_stats(r, errp);
}

static bool end(Error **errp)
{
	g_autofree struct recording *r = g_steal_pointer(&current);
	bool done;

	if (!r) {
		error_setg(errp, "no recording has begun");
		return false;
	}
	done = finish(r, whole_run.log, errp);
	g_free(r->stats_path);
	properties_restore();
	return done;
}

/* The guest chooses the name, and it must not lead out of the folder. */
static bool check_begin(const char *name, Error **errp)
{
	if (current)
		error_setg(errp, "another recording has not ended");
	else if (!hwtrace_machine.dir)
		error_setg(errp, "hwtrace.dir does not say where recordings go");
	else if (!*name || strchr(name, '/'))
		error_setg(errp, "a recording's name must be a plain file name");
	else
		return true;
	return false;
}

static bool begin(const char *name, bool logged, char **assignments, Error **errp)
{
	g_autofree char *path = g_strdup_printf("%s/%s.log", hwtrace_machine.dir, name);
	FILE *log = NULL;
	bool ready = true;

	for (; ready && *assignments; assignments++)
		ready = properties_override(*assignments, errp);
	if (ready && logged) {
		log = log_create(path, errp);
		ready = log;
	}
	if (!ready) {
		properties_restore();
		return false;
	}
	current = g_new0(struct recording, 1);
	current->log = log;
	current->stats_path = g_strdup_printf("%s/%s.json", hwtrace_machine.dir, name);
	for (unsigned int cpu = 0; cpu < hwtrace_cpu_count; cpu++)
		memcpy(current->stats_before[cpu], hwtrace_cpus[cpu]->stats,
		       sizeof(current->stats_before[cpu]));
	log_switch(log ?: whole_run.log);
	cpu_forget_threads();
	return true;
}

/* Runs while every CPU is stopped. */
static void serve(CPUState *cpu, run_on_cpu_data data)
{
	g_auto(GStrv) words = data.host_ptr;
	bool forced = hwtrace_options.brbe_force;
	Error *error = NULL;

	if (g_strv_length(words) >= 3 && g_str_equal(words[0], "begin")) {
		if (check_begin(words[1], &error))
			begin(words[1], g_str_equal(words[2], "log"), words + 3, &error);
	} else if (!g_strcmp0(words[0], "end")) {
		end(&error);
	} else {
		error_setg(&error, "unknown request");
	}
	cpu_env(cpu)->xregs[0] = error ? REQUEST_REFUSED : REQUEST_DONE;
	if (error)
		error_reportf_err(error, "hwtrace: ");
	/* The forcer's calls are translated in only while it is on. */
	if (forced != hwtrace_options.brbe_force)
		tb_flush(cpu);
}

void recording_request(struct hwtrace *t)
{
	const uint64_t *x = t->env->xregs;
	char text[REQUEST_MAX_SIZE + 1] = {};
	GPtrArray *words;

	if (x[0] != REQUEST_MAGIC || x[2] > REQUEST_MAX_SIZE ||
	    cpu_memory_rw_debug(env_cpu(t->env), x[1], text, x[2], false))
		return;
	words = g_ptr_array_new();
	for (const char *word = text; word < text + x[2]; word += strlen(word) + 1)
		g_ptr_array_add(words, g_strdup(word));
	g_ptr_array_add(words, NULL);
	async_safe_run_on_cpu(env_cpu(t->env), serve,
			      RUN_ON_CPU_HOST_PTR(g_ptr_array_free(words, false)));
}

static void at_exit(Notifier *notifier, void *unused)
{
	if (current)
		end(&error_warn);
	finish(&whole_run, NULL, &error_warn);
}

void recording_init(void)
{
	static Notifier exit_notifier = { .notify = at_exit };

	whole_run.stats_path = hwtrace_machine.stats;
	if (hwtrace_machine.log)
		whole_run.log = log_create(hwtrace_machine.log, &error_fatal);
	log_switch(whole_run.log);
	qemu_add_exit_notifier(&exit_notifier);
}
