// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record.h"

const char record_help[] =
	"Usage: trbe record [OPTIONS] -- COMMAND [ARGUMENT...]\n"
	"       trbe record [OPTIONS] -p PID | -C LIST | -a | --cgroup NAME  [-- COMMAND]\n\n"
	"Traces a command, a process or whole CPUs into a perf.data file. In the second form,\n"
	"it records until COMMAND ends, or until Ctrl-C. It exits with COMMAND's status.\n\n"
	"What to trace:\n"
	"  -p, --pid PID        a running process\n"
	"  -C, --cpu LIST       all that runs on these CPUs, such as 0,2-3\n"
	"  -a, --all-cpus       all that runs\n"
	"      --cgroup NAME    only what is in this cgroup, such as a service or a container\n"
	"      --kernel         the kernel too; the output is then a folder\n\n"
	"Which parts (NAME is a function, or NAME@FILE):\n"
	"      --function NAME  only this function; may be repeated\n"
	"      --start NAME     only from each call of this function...\n"
	"      --stop NAME      ...to the next call of this one\n"
	"      --snapshot-at NAME\n"
	"                       only the last ring before this call, or before a crash\n"
	"      --snapshot-slow NAME:DURATION\n"
	"                       only the last ring after a call that takes longer, such as f:5ms\n"
	"      --slow-calls N   go on until there have been N of those (default: 1)\n"
	"      --snapshot       only the last ring before each SIGUSR2, and before the end\n"
	"      --duty ON/PERIOD only short windows, such as 1ms/100ms\n\n"
	"How:\n"
	"  -m, --ring-size SIZE each CPU's ring, a power of two (default: 4M)\n"
	"      --lossless       make the program wait rather than lose trace\n"
	"      --no-watermark   run the buffer in FILL mode, as plain perf does\n"
	"      --cycles         add cycle counts\n"
	"      --return-stack   leave out predictable return addresses\n"
	"      --branch-broadcast\n"
	"                       add the targets of direct branches\n"
	"      --branches       add BRBE's records, for trbe correlate and --bridge\n"
	"      --branch-period N\n"
	"                       cycles between two samples of them (default: 1000003)\n"
	"      --ptrace         keep the program under ptrace, so as to catch a crash without root\n"
	"      --no-callers     keep no registers or callers at a crash, a snapshot or -p's start\n\n"
	"Output:\n"
	"  -o, --output FILE    the capture, or - for a pipe (default: perf.data)\n"
	"      --live           decode at once and print the report; no file without -o\n"
	"      --profile FILE   decode at once and write a profile; no capture without -o\n"
	"      --binary ELF, --format FORMAT, --convert[=TOOL]\n"
	"                       as for trbe profile (default: the traced program, llvm)\n"
	"      --json, --engine ENGINE, -j N, --symfs DIR\n"
	"                       for --live, as for trbe report\n"
	"  -h, --help           print this help\n\n"
	"Example:\n"
	"  trbe record --lossless --start parse --stop emit -- ./compiler input.c\n";

enum {
	OPT_KERNEL = OPT_OWN,
	OPT_CGROUP,
	OPT_FUNCTION,
	OPT_START,
	OPT_STOP,
	OPT_SNAPSHOT_AT,
	OPT_SNAPSHOT,
	OPT_SNAPSHOT_SLOW,
	OPT_SLOW_CALLS,
	OPT_DUTY,
	OPT_PTRACE,
	OPT_NO_CALLERS,
	OPT_LOSSLESS,
	OPT_NO_WATERMARK,
	OPT_CYCLES,
	OPT_RETURN_STACK,
	OPT_BRANCH_BROADCAST,
	OPT_BRANCHES,
	OPT_BRANCH_PERIOD,
	OPT_LIVE,
	OPT_PROFILE,
	OPT_CONVERT,
	OPT_BINARY,
	OPT_FORMAT,
};

static const struct option options[] = {
	{ "pid", required_argument, NULL, 'p' },
	{ "cpu", required_argument, NULL, 'C' },
	{ "all-cpus", no_argument, NULL, 'a' },
	{ "cgroup", required_argument, NULL, OPT_CGROUP },
	{ "kernel", no_argument, NULL, OPT_KERNEL },
	{ "function", required_argument, NULL, OPT_FUNCTION },
	{ "start", required_argument, NULL, OPT_START },
	{ "stop", required_argument, NULL, OPT_STOP },
	{ "snapshot-at", required_argument, NULL, OPT_SNAPSHOT_AT },
	{ "snapshot", no_argument, NULL, OPT_SNAPSHOT },
	{ "snapshot-slow", required_argument, NULL, OPT_SNAPSHOT_SLOW },
	{ "slow-calls", required_argument, NULL, OPT_SLOW_CALLS },
	{ "duty", required_argument, NULL, OPT_DUTY },
	{ "ptrace", no_argument, NULL, OPT_PTRACE },
	{ "no-callers", no_argument, NULL, OPT_NO_CALLERS },
	{ "ring-size", required_argument, NULL, 'm' },
	{ "lossless", no_argument, NULL, OPT_LOSSLESS },
	{ "no-watermark", no_argument, NULL, OPT_NO_WATERMARK },
	{ "cycles", no_argument, NULL, OPT_CYCLES },
	{ "return-stack", no_argument, NULL, OPT_RETURN_STACK },
	{ "branch-broadcast", no_argument, NULL, OPT_BRANCH_BROADCAST },
	{ "branches", no_argument, NULL, OPT_BRANCHES },
	{ "branch-period", required_argument, NULL, OPT_BRANCH_PERIOD },
	{ "output", required_argument, NULL, 'o' },
	{ "live", no_argument, NULL, OPT_LIVE },
	{ "profile", required_argument, NULL, OPT_PROFILE },
	{ "convert", optional_argument, NULL, OPT_CONVERT },
	{ "binary", required_argument, NULL, OPT_BINARY },
	{ "format", required_argument, NULL, OPT_FORMAT },
	SHARED_OPTIONS,
	{ 0 },
};

struct unit {
	const char *suffix;
	double factor;
};

/* A number with one of @units, which end with a NULL suffix. Returns 0 for anything else. */
static uint64_t quantity(const char *text, const struct unit *units)
{
	char *suffix;
	double number = g_ascii_strtod(text, &suffix);

	for (; g_ascii_isdigit(*text) && units->suffix; units++)
		if (!g_ascii_strcasecmp(suffix, units->suffix) && number * units->factor < 1e18)
			return number * units->factor;
	return 0;
}

static size_t parse_size(const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "K", 1 << 10 },	{ "M", 1 << 20 },   { "G", 1 << 30 },
		{ "KiB", 1 << 10 }, { "MiB", 1 << 20 }, { "GiB", 1 << 30 }, { 0 },
	};
	size_t size = quantity(text, units);

	if (!size)
		exit(cli_usage("-m takes a size such as 64K or 4M, not '%s'", text));
	return size;
}

/* The name may have colons of its own. */
static void parse_slow(struct trbe_record_opts *opts, const char *text)
{
	const char *colon = strrchr(text, ':');
	g_autofree char *name = colon ? g_strndup(text, colon - text) : NULL;

	if (!name || !*name)
		exit(cli_usage(
			"--snapshot-slow takes a function and a duration, such as handle:5ms, not '%s'",
			text));
	opts->slow_function = g_intern_string(name);
	opts->slow_ns = cli_duration("the duration of --snapshot-slow", colon + 1);
}

static void parse_duty(struct trbe_record_opts *opts, const char *text)
{
	static const struct unit units[] = { { "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { 0 } };
	g_auto(GStrv) parts = g_strsplit(text, "/", 2);

	if (g_strv_length(parts) == 2) {
		opts->duty_on_ns = quantity(parts[0], units);
		opts->duty_period_ns = quantity(parts[1], units);
	}
	if (!opts->duty_on_ns || !opts->duty_period_ns)
		exit(cli_usage("--duty takes a window and its period, such as 1ms/100ms, not '%s'",
			       text));
}

static void take_option(struct request *request, int option, char **argv)
{
	struct trbe_record_opts *opts = &request->opts;

	switch (option) {
	case 'p':
		opts->pid = cli_number("-p", optarg, 1, INT32_MAX);
		break;
	case 'C':
		if (g_strcmp0(opts->cpus, "all"))
			opts->cpus = cli_join(opts->cpus, optarg);
		break;
	case 'a':
		opts->cpus = "all";
		break;
	case OPT_CGROUP:
		opts->cgroup = optarg;
		break;
	case OPT_KERNEL:
		opts->kernel = true;
		break;
	case OPT_FUNCTION:
		g_ptr_array_add(request->functions, optarg);
		break;
	case OPT_START:
		opts->start = optarg;
		break;
	case OPT_STOP:
		opts->stop = optarg;
		break;
	case OPT_SNAPSHOT_AT:
		opts->snapshot_at = optarg;
		break;
	case OPT_SNAPSHOT:
		opts->snapshot = true;
		break;
	case OPT_SNAPSHOT_SLOW:
		parse_slow(opts, optarg);
		break;
	case OPT_SLOW_CALLS:
		opts->slow_calls = cli_number("--slow-calls", optarg, 1, INT32_MAX);
		break;
	case OPT_DUTY:
		parse_duty(opts, optarg);
		break;
	case OPT_PTRACE:
		opts->ptrace = true;
		break;
	case OPT_NO_CALLERS:
		opts->callers = false;
		break;
	case 'm':
		opts->ring_size = parse_size(optarg);
		break;
	case OPT_LOSSLESS:
		opts->lossless = true;
		break;
	case OPT_NO_WATERMARK:
		opts->no_watermark = true;
		break;
	case OPT_CYCLES:
		opts->cycles = true;
		break;
	case OPT_RETURN_STACK:
		opts->return_stack = true;
		break;
	case OPT_BRANCH_BROADCAST:
		opts->branch_broadcast = true;
		break;
	case OPT_BRANCHES:
		opts->branches = true;
		break;
	case OPT_BRANCH_PERIOD:
		opts->branch_period = cli_number("--branch-period", optarg, 1000, INT32_MAX);
		break;
	case 'o':
		opts->output = optarg;
		break;
	case OPT_LIVE:
		request->live = true;
		break;
	case OPT_PROFILE:
		request->profile_opts.output = optarg;
		break;
	case OPT_CONVERT:
		request->converter = optarg ?: "";
		break;
	case OPT_BINARY:
		request->profile_opts.binary = optarg;
		break;
	case OPT_FORMAT:
		request->profile_opts.format = profile_format(optarg);
		break;
	default:
		cli_shared_option(&request->shared, option, argv);
	}
}

static const char *profile_objection(const struct trbe_profile_opts *profile, const char *capture)
{
	g_autofree char *one = g_canonicalize_filename(profile->output ?: "", NULL);
	g_autofree char *other = g_canonicalize_filename(capture ?: "", NULL);

	if (!profile->output)
		return profile->binary || profile->format ? "--binary and --format need --profile" :
							    NULL;
	if (is_standard_output(profile->output))
		return "--profile takes a file, since standard output is the command's";
	if (capture && g_str_equal(one, other))
		return "--profile and -o name the same file";
	return NULL;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The command would find the new output where its own file was. */
static bool is_input(const char *output, char **command)
{
	struct stat out, in;

	if (!output || !command || stat(output, &out) || !S_ISREG(out.st_mode))
		return false;
	while (*++command)
		if (!stat(*command, &in) && is_same_file(&in, &out))
			return true;
	return !fstat(STDIN_FILENO, &in) && is_same_file(&in, &out);
}

static const char *objection(const struct request *request)
{
	const struct trbe_record_opts *opts = &request->opts;
	bool to_stdout = is_standard_output(opts->output);

	if (!request->command && !opts->pid && !opts->cpus)
		return "say what to trace: a command, -p PID, -C LIST, -a or --cgroup NAME";
	if (opts->pid && opts->cpus)
		return "trace either a process (-p) or CPUs (-C, -a, --cgroup)";
	if (opts->slow_calls && !opts->slow_function)
		return "--slow-calls needs --snapshot-slow";
	if (request->shared.json && !request->live)
		return "--json needs --live";
	if (request->shared.open.buffer)
		return "--buffer is for snapshot folders; -m sets the size of the rings";
	if (to_stdout && request->live)
		return "the report of --live and -o - cannot share standard output";
	if (to_stdout && isatty(STDOUT_FILENO))
		return "-o - writes binary data; send it to a pipe or a file";
	if (is_input(opts->output, request->command) ||
	    is_input(request->profile_opts.output, request->command))
		return "an output is also an input of the command; name another";
	if (request->converter && !request->profile_opts.output)
		return "--convert needs --profile";
	return profile_objection(&request->profile_opts, opts->output);
}

void record_parse(struct request *request, int argc, char **argv)
{
	struct trbe_record_opts *opts = &request->opts;
	int option;

	memset(request, 0, sizeof(*request));
	request->shared = cli_shared_defaults();
	request->functions = g_ptr_array_new();
	opts->size = sizeof(*opts);
	opts->callers = true;
	opts->warn = request->shared.open.warn;

	/* The plus sign leaves the command's own options alone. */
	while ((option = cli_next_option(argc, argv, "+" SHARED_LETTERS "p:C:am:o:", options,
					 (const int[]){ 'C', OPT_FUNCTION, 0 })) != -1)
		take_option(request, option, argv);
	request->command = optind < argc ? argv + optind : NULL;
	g_ptr_array_add(request->functions, NULL);
	opts->functions = (const char *const *)request->functions->pdata;
	if (opts->cgroup && !opts->cpus)
		opts->cpus = "all";
	if (!opts->output && !request->live && !request->profile_opts.output)
		opts->output = "perf.data";
	if (objection(request))
		exit(cli_usage("%s", objection(request)));
}
