// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli.h"

#define MAX_JOBS    256
#define MAX_OPTIONS 128 /* of one command */

static void warn(void *context G_GNUC_UNUSED, const char *message)
{
	cli_warn("%s", message);
}

struct shared cli_shared_defaults(void)
{
	struct shared shared;

	memset(&shared, 0, sizeof(shared));
	shared.open.size = sizeof(shared.open);
	shared.open.jobs = TRBE_ALL_CPUS;
	shared.open.warn = warn;
	shared.open.progress = cli_progress;
	return shared;
}

uint64_t cli_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(text, 10, min, max, &number, NULL))
		exit(cli_usage("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			       option, min, max, text));
	return number;
}

int cli_choice(const char *option, const char *text, const char *const *choices)
{
	g_autofree char *list = g_strjoinv(", ", (char **)choices);

	for (int i = 0; choices[i]; i++)
		if (g_str_equal(text, choices[i]))
			return i;
	exit(cli_usage("%s takes one of %s; not '%s'", option, list, text));
}

static bool adds_up(int option, const int *adding_up)
{
	while (adding_up && *adding_up && *adding_up != option)
		adding_up++;
	return option == OPT_BUFFER || option == OPT_EXTRA_BINARY || (adding_up && *adding_up);
}

int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
		    const int *adding_up)
{
	static const char *values[MAX_OPTIONS];
	int option = getopt_long(argc, argv, letters, options, NULL);

	for (int i = 0; options[i].name && i < MAX_OPTIONS; i++) {
		if (options[i].val != option || !options[i].has_arg || adds_up(option, adding_up))
			continue;
		if (values[i] && !g_str_equal(values[i], optarg ?: ""))
			exit(cli_usage("--%s may be given only once; choose '%s' or '%s'",
				       options[i].name, values[i], optarg ?: ""));
		values[i] = optarg ?: "";
	}
	return option;
}

const char *cli_join(const char *list, const char *item)
{
	g_autofree char *joined = list ? g_strjoin(",", list, item, NULL) : g_strdup(item);

	return g_intern_string(joined);
}

static void add_binary(struct shared *shared, const char *path)
{
	static GPtrArray *paths;

	paths = paths ?: g_ptr_array_new();
	g_ptr_array_remove(paths, NULL);
	g_ptr_array_add(paths, (void *)path);
	g_ptr_array_add(paths, NULL);
	shared->open.binaries = (const char *const *)paths->pdata;
}

void cli_shared_option(struct shared *shared, int option, char **argv)
{
	static const char *const engines[] = {
		[TRBE_ENGINE_AUTO] = "auto",
		[TRBE_ENGINE_OPENCSD] = "opencsd",
		NULL,
	};

	switch (option) {
	case OPT_SYMFS:
		shared->open.symfs = optarg;
		break;
	case OPT_VMLINUX:
		shared->open.vmlinux = optarg;
		break;
	case OPT_BUFFER:
		shared->open.buffer = cli_join(shared->open.buffer, optarg);
		break;
	case OPT_ENGINE:
		shared->open.engine = cli_choice("--engine", optarg, engines);
		break;
	case 'j':
		shared->open.jobs = cli_number("-j", optarg, 1, MAX_JOBS);
		break;
	case OPT_JSON:
		shared->json = true;
		break;
	case OPT_EXTRA_BINARY:
		add_binary(shared, optarg);
		break;
	case OPT_SOURCES:
		shared->open.sources = optarg;
		break;
	case OPT_SHORT_NAMES:
		use_short_names();
		break;
	case 'h':
		cli_print_help();
		exit(EXIT_SUCCESS);
	case ':':
		exit(cli_usage("%s needs a value", argv[optind - 1]));
	default:
		if (g_ascii_isgraph(optopt) && optopt < OPT_SYMFS)
			exit(cli_usage("-%c is not an option", optopt));
		exit(cli_usage("%s is not an option", argv[optind - 1]));
	}
}

const char *cli_one_input(int argc, char **argv)
{
	if (argc - optind > 1)
		exit(cli_usage("'%s' is one input too many", argv[optind + 1]));
	return optind < argc ? argv[optind] : "perf.data";
}

struct trbe_capture *cli_open(const struct shared *shared, const char *input)
{
	struct trbe_error err;
	struct trbe_capture *capture = trbe_open(input, &shared->open, &err);

	if (!capture)
		cli_fail("%s", err.message);
	return capture;
}

struct trbe_counts *cli_count(const struct shared *shared, const char *input, uint64_t flags)
{
	struct trbe_counts_opts opts = { .size = sizeof(opts), .flags = flags };
	struct trbe_error err;
	struct trbe_counts *counts = trbe_counts_open(input, &shared->open, &opts, &err);

	if (!counts)
		cli_fail("%s", err.message);
	return counts;
}
