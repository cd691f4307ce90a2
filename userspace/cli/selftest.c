// SPDX-License-Identifier: GPL-2.0
/* trbe selftest: its options, and its results as text, as JSON and as a bundle. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli.h"
#include "userspace/selftest/bundle.h"
#include "userspace/selftest/checks.h"
#include "userspace/selftest/trial.h"

#define RESULTS_FILE "selftest.json"

/* A bundle's captures add up to this at most. */
#define MAX_CAPTURE_BYTES (16 << 20)

static const char *const statuses[] = {
	[STATUS_OK] = "ok",
	[STATUS_FAILED] = "failed",
	[STATUS_SKIPPED] = "skipped",
};

struct selftest {
	bool as_text;
	unsigned int counts[G_N_ELEMENTS(statuses)];
	GHashTable *files; /* for the bundle; NULL if none is wanted */
	size_t capture_bytes;

	/* Of the core under test. */
	int cpu;
	json_t *checks;
};

/* As "0,2-3". */
static char *format_cpus(const GArray *cpus)
{
	const int *cpu = (const int *)cpus->data;
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < cpus->len; i++) {
		if (!i || cpu[i - 1] + 1 != cpu[i])
			g_string_append_printf(text, "%s%d", i ? "," : "", cpu[i]);
		else if (i + 1 == cpus->len || cpu[i] + 1 != cpu[i + 1])
			g_string_append_printf(text, "-%d", cpu[i]);
	}
	return g_string_free(text, FALSE);
}

/* Each line goes out at once, so that the last one tells where a machine has hung. */
static G_GNUC_PRINTF(3, 4) void print_line(const char *status, const char *name, const char *format,
					   ...)
{
	va_list args;

	printf("%-8s %-11s ", status, name);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
}

static void print_heading(const struct core *core)
{
	json_t *registers = json_object_get(core->identity, "registers");
	g_autofree char *cpus = format_cpus(core->cpus);

	printf("CPU%s %s: MIDR %s", core->cpus->len > 1 ? "s" : "", cpus,
	       json_string_value(json_object_get(registers, "midr_el1")) ?: "unknown");
	if (!core->obstacle && core->cpus->len > 1)
		printf(", tested on CPU %d", core->cpu);
	putchar('\n');
	fflush(stdout);
}

static void print_measurements(const struct measurements *m)
{
	if (m->bytes_per_second) {
		print_line("measured", "rate", "%.1f MB/s, at %.1f instructions a byte",
			   m->bytes_per_second / 1e6, m->instructions_per_byte);
		print_line("measured", "slowdown", "%.3f times as long as untraced", m->slowdown);
	}
	if (m->wraps)
		print_line("measured", "wrap loss", "%s instructions at the median, %s at most",
			   grouped(m->median_loss), grouped(m->max_loss));
	if (m->trace_bytes)
		print_line("measured", "accelerated", "%.2f%% of %s bytes",
			   100.0 * m->accelerated_bytes / m->trace_bytes, grouped(m->trace_bytes));
	putchar('\n');
}

static json_t *json_figure(bool measured, double figure)
{
	return measured ? json_real(figure) : json_null();
}

static json_t *measurements_json(const struct measurements *m)
{
	json_t *object = json_object();
	bool timed = m->bytes_per_second;

	json_object_set_new(object, "bytes_per_second", json_figure(timed, m->bytes_per_second));
	json_object_set_new(object, "instructions_per_byte",
			    json_figure(timed, m->instructions_per_byte));
	json_object_set_new(object, "slowdown", json_figure(timed, m->slowdown));
	json_object_set_new(object, "wrap_loss",
			    m->wraps ? json_pack("{si sI sI}", "wraps", m->wraps, "median",
						 (json_int_t)m->median_loss, "max",
						 (json_int_t)m->max_loss) :
				       json_null());
	json_object_set_new(
		object, "accelerated_share",
		json_figure(m->trace_bytes, (double)m->accelerated_bytes / MAX(m->trace_bytes, 1)));
	return object;
}

/*
 * The bundle gets the capture of each core's first check, and of each check that failed. The very
 * first is called "data", which makes the folder an input for the other commands.
 */
static const char *keep_capture(struct selftest *test, const struct result *result)
{
	size_t size = result->capture ? g_bytes_get_size(result->capture) : 0;
	char *name;

	if (!test->files || !size || size > MAX_CAPTURE_BYTES - test->capture_bytes ||
	    (result->status != STATUS_FAILED && json_array_size(test->checks)))
		return NULL;
	name = test->capture_bytes ? g_strdup_printf("cpu%d-%s.data", test->cpu, result->name) :
				     g_strdup("data");
	test->capture_bytes += size;
	g_hash_table_insert(test->files, name, g_bytes_ref(result->capture));
	return name;
}

static void take_result(void *context, const struct result *result)
{
	struct selftest *test = context;
	json_t *check = json_pack("{ss ss so ss?}", "name", result->name, "status",
				  statuses[result->status], "detail", json_name(result->detail),
				  "capture", keep_capture(test, result));

	if (result->figures)
		json_object_update(check, result->figures);
	json_array_append_new(test->checks, check);
	test->counts[result->status]++;
	if (test->as_text)
		print_line(statuses[result->status], result->name, "%s", result->detail);
}

static json_t *describe_core(const struct core *core)
{
	g_autofree char *cpus = format_cpus(core->cpus);
	json_t *object = json_pack("{ss sn}", "cpus", cpus, "cpu");

	json_object_update(object, core->identity);
	json_object_set_new(object, "checks", json_array());
	json_object_set_new(object, "measurements", measurements_json(&(struct measurements){ 0 }));
	return object;
}

static void test_core(struct selftest *test, const struct core *core, json_t *object)
{
	struct measurements measured;

	test->cpu = core->cpu;
	test->checks = json_object_get(object, "checks");
	if (test->as_text)
		print_heading(core);
	measured = checks_run(core, take_result, test);
	if (test->as_text)
		print_measurements(&measured);
	json_object_set_new(object, "cpu", json_id(core->obstacle ? TRBE_NO_ID : core->cpu));
	json_object_set_new(object, "measurements", measurements_json(&measured));
}

static bool has_passed(const struct selftest *test)
{
	return test->counts[STATUS_OK] && !test->counts[STATUS_FAILED];
}

static void print_verdict(const struct selftest *test)
{
	const unsigned int *counts = test->counts;

	printf("%u passed, %u failed, %u skipped.", counts[STATUS_OK], counts[STATUS_FAILED],
	       counts[STATUS_SKIPPED]);
	if (counts[STATUS_FAILED] && !test->files)
		fputs(" For a bug report, run this again with -o DIR.", stdout);
	else if (!counts[STATUS_FAILED] && !counts[STATUS_OK])
		fputs(" Nothing could be tested.", stdout);
	putchar('\n');
}

/* Even a machine that cannot trace has its cores described, for the bundle. */
static json_t *test_machine(struct selftest *test)
{
	g_autoptr(GPtrArray) cores = cores_find();
	json_t *described = json_array(), *results;
	json_auto_t *diagnosis = NULL;
	struct utsname names;
	bool can_trace;

	diagnosis = diagnosis_json(&can_trace);
	for (guint i = 0; i < cores->len; i++) {
		json_t *object = describe_core(cores->pdata[i]);

		if (can_trace)
			test_core(test, cores->pdata[i], object);
		json_array_append_new(described, object);
	}
	if (test->as_text && can_trace)
		print_verdict(test);
	else if (test->as_text)
		print_diagnosis();

	uname(&names);
	results = json_pack("{sb ss so si ss? so}", "passed", has_passed(test), "version",
			    TRBE_VERSION, "kernel", json_name(names.release), "page_size",
			    getpagesize(), "driver", driver_name(), "cores", described);
	json_object_update(results, diagnosis);
	return results;
}

static int write_bundle(struct selftest *test, const char *folder, json_t *results)
{
	g_autofree char *json = json_dumps(results, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	g_autofree char *name = trbe_printable(folder);
	char *text = g_strconcat(json, "\n", NULL);
	g_autofree char *problem = NULL;

	g_hash_table_insert(test->files, g_strdup(RESULTS_FILE),
			    g_bytes_new_take(text, strlen(text)));
	problem = bundle_write(folder, test->files);
	if (problem)
		return cli_fail("%s", problem);
	if (test->as_text)
		printf("The bundle is in %s.\n", name);
	return EXIT_SUCCESS;
}

static int selftest(bool json, const char *folder)
{
	g_autofree char *problem = folder ? bundle_check(folder) : NULL;
	struct selftest test = { .as_text = !json };
	g_autoptr(GHashTable) files = NULL;
	json_auto_t *results = NULL;

	if (problem)
		return cli_fail("%s", problem);
	if (folder)
		files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					      (GDestroyNotify)g_bytes_unref);
	test.files = files;
	trials_prepare();
	results = test_machine(&test);
	if (json)
		print_json(json_incref(results));
	if (folder && write_bundle(&test, folder, results))
		return EXIT_FAILURE;
	return has_passed(&test) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, OPT_JSON },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct shared shared = cli_shared_defaults();
	const char *folder = NULL;
	int option;

	while ((option = cli_next_option(argc, argv, ":ho:", options, NULL)) != -1) {
		if (option == 'o')
			folder = optarg;
		else
			cli_shared_option(&shared, option, argv);
	}
	if (optind < argc)
		return cli_usage("'%s' is not an option", argv[optind]);
	if (folder && !*folder)
		return cli_usage("-o must give the folder to write");
	if (is_standard_output(folder))
		return cli_usage("a bundle is a folder, and cannot go to standard output");
	return selftest(shared.json, folder);
}

const struct command selftest_command = {
	.name = "selftest",
	.summary = "does this machine trace exactly, and at what cost",
	.help = "Usage: trbe selftest [--json] [-o DIR]\n\n"
		"Traces a built-in workload on each kind of core, and compares the decode with what\n"
		"ran. It tries wraps, the watermark and filters, and measures the trace rate, the\n"
		"slowdown, the loss at a wrap and the accelerated share. It takes a few seconds, needs\n"
		"no privilege and changes nothing. It exits with 1 if a check fails, or if nothing can\n"
		"be traced; it then prints what trbe doctor does.\n\n"
		"Options:\n"
		"  -o, --output DIR     write a bundle for a bug report to this new or empty folder:\n"
		"                       ID registers, the kernel's release, results, the test's trace\n"
		"      --json           print JSON\n"
		"  -h, --help           print this help\n\n"
		"Example:\n"
		"  trbe selftest -o bundle; tar -caf bundle.tar.gz bundle\n",
	.run = run,
};
