// SPDX-License-Identifier: GPL-2.0
#include "profile.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "optimisers.h"

enum {
	OPT_BINARY = OPT_OWN,
	OPT_FORMAT,
	OPT_INLINE,
	OPT_CONVERT,
	OPT_CONTEXTS,
};

static const char *const formats[] = {
	[TRBE_PROFILE_LLVM] = "llvm",
	[TRBE_PROFILE_AUTOFDO] = "autofdo",
	[TRBE_PROFILE_BOLT] = "bolt",
	[TRBE_PROFILE_PERF] = "perf",
	[TRBE_PROFILE_COUNTS] = "counts",
	[TRBE_PROFILE_CALLGRIND] = "callgrind",
	[TRBE_PROFILE_PPROF] = "pprof",
	[TRBE_PROFILE_AUTOFDO_0_19] = "autofdo-0.19",
	[TRBE_PROFILE_PROPELLER] = "propeller",
	[TRBE_PROFILE_GCC] = "gcc",
	[TRBE_PROFILE_CLANG] = "clang",
	[TRBE_PROFILE_LLVM_CS] = "llvm-cs",
	NULL,
};

enum trbe_profile_format profile_format(const char *name)
{
	return cli_choice("--format", name, formats);
}

static void print_summary(FILE *out, const struct trbe_profile_opts *opts,
			  const struct trbe_profile_summary *summary, const char *next,
			  const char *option)
{
	g_autofree char *output = trbe_printable(opts->output);

	fprintf(out, "Wrote %s counts of %s ranges and %s branches",
		summary->sampled ? "sampled" : "exact", grouped(summary->ranges),
		grouped(summary->branches));
	if (summary->binaries > 1)
		fprintf(out, " in %s binaries", grouped(summary->binaries));
	if (summary->scale > 1)
		fprintf(out, ", divided by %s,", grouped(summary->scale));
	fprintf(out, " to %s.", g_str_equal(output, "-") ? "standard output" : output);
	if (next || option)
		fprintf(out, " %s:\n  %s", next ? "Next" : "Optimise with", next ?: option);
	fputc('\n', out);
}

static json_t *summary_json(const struct trbe_profile_opts *opts,
			    const struct trbe_profile_summary *summary, const char *next,
			    const char *option)
{
	return json_pack("{so ss sb sI sI sI sI sI ss? ss?}", "output", json_name(opts->output),
			 "format", formats[opts->format], "sampled", summary->sampled, "binaries",
			 (json_int_t)summary->binaries, "ranges", (json_int_t)summary->ranges,
			 "branches", (json_int_t)summary->branches, "gaps",
			 (json_int_t)summary->gaps, "scale", (json_int_t)summary->scale, "next",
			 next, "option", option);
}

int profile_start(struct trbe_profile **profile, struct trbe_profile_opts *opts,
		  const char *converter, const struct shared *shared)
{
	struct trbe_error err;

	*profile = NULL;
	if (converter && !has_converter(opts->format))
		return cli_usage(
			"--format %s takes no --convert; llvm, llvm-cs and bolt do, and gcc and clang need none",
			formats[opts->format]);
	if (converter && opts->binary)
		opts->converter = converter_command(opts, converter);
	opts->size = sizeof(*opts);
	opts->open = &shared->open;
	*profile = trbe_profile_new(opts, &err);
	return *profile ? EXIT_SUCCESS : cli_error(&err);
}

int profile_finish(struct trbe_profile *profile, const struct trbe_profile_opts *opts, FILE *out)
{
	struct trbe_error err;
	const struct trbe_profile_summary *summary = trbe_profile_write(profile, &err);
	g_autofree char *next = NULL, *option = NULL;

	if (!summary)
		return cli_error(&err);
	next = next_command(opts, summary->kernel);
	option = optimiser_option(opts);
	if (out)
		print_summary(out, opts, summary, next, option);
	else
		print_json(summary_json(opts, summary, next, option));
	return EXIT_SUCCESS;
}

static const char *objection(const struct trbe_profile_opts *opts, bool convert,
			     const struct shared *shared)
{
	if (!opts->output)
		return "name the profile's file with -o FILE, or -o - for standard output";
	if (!is_standard_output(opts->output))
		return NULL;
	if (shared->json)
		return "--json and the profile cannot share standard output";
	if (!is_text_profile(opts->format, convert) && isatty(STDOUT_FILENO))
		return "this format is binary; send it to a pipe or a file";
	return NULL;
}

static int make_profile(struct trbe_profile_opts *opts, const char *converter,
			const struct shared *shared, char **inputs)
{
	FILE *out = is_standard_output(opts->output) ? stderr : stdout;
	struct trbe_profile *profile;
	struct trbe_error err;
	int status = profile_start(&profile, opts, converter, shared);

	for (; !status && *inputs; inputs++)
		if (trbe_profile_add_input(profile, *inputs, &err))
			status = cli_error(&err);
	if (!status)
		status = profile_finish(profile, opts, shared->json ? NULL : out);
	trbe_profile_free(profile);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "binary", required_argument, NULL, OPT_BINARY },
		{ "format", required_argument, NULL, OPT_FORMAT },
		{ "convert", optional_argument, NULL, OPT_CONVERT },
		{ "contexts", no_argument, NULL, OPT_CONTEXTS },
		{ "output", required_argument, NULL, 'o' },
		{ "inline", no_argument, NULL, OPT_INLINE },
		SHARED_OPTIONS,
		{ 0 },
	};
	struct shared shared = cli_shared_defaults();
	struct trbe_counts_opts counts = { .size = sizeof(counts) };
	struct trbe_profile_opts opts = { .counts = &counts };
	const char *converter = NULL;
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS "o:", options, NULL)) != -1) {
		if (option == OPT_BINARY)
			opts.binary = optarg;
		else if (option == OPT_FORMAT)
			opts.format = profile_format(optarg);
		else if (option == OPT_INLINE)
			counts.flags |= TRBE_INLINED;
		else if (option == OPT_CONTEXTS)
			opts.flags |= TRBE_PROFILE_CONTEXTS;
		else if (option == OPT_CONVERT)
			converter = optarg ?: "";
		else if (option == 'o')
			opts.output = optarg;
		else
			cli_shared_option(&shared, option, argv);
	}
	if (opts.format == TRBE_PROFILE_CALLGRIND || opts.format == TRBE_PROFILE_PPROF)
		counts.flags |= TRBE_CYCLES;
	if (objection(&opts, converter, &shared))
		return cli_usage("%s", objection(&opts, converter, &shared));
	return make_profile(&opts, converter, &shared,
			    optind < argc ? argv + optind : (char *[]){ "perf.data", NULL });
}

const struct command profile_command = {
	.name = "profile",
	.summary = "feed an optimiser: clang, GCC, BOLT or Propeller",
	.help = "Usage: trbe profile [OPTIONS] [INPUT...] --binary ELF -o FILE\n\n"
		"Counts how often each range of a binary ran and each of its branches was taken,\n"
		"over all the inputs, and prints the command that takes the profile further.\n\n"
		"INPUT is a perf.data file or folder, with trace or with the branch stacks of\n"
		"'perf record -b'; a counts file; or - for a pipe. It defaults to perf.data.\n\n"
		"Options:\n"
		"      --binary ELF     the program, library, vmlinux or module that ran, or its\n"
		"                       unstripped twin; leave it out for the counts of every binary\n"
		"      --format FORMAT  llvm          for llvm-profgen (the default)\n"
		"                       llvm-cs       the same, for each calling context\n"
		"                       clang, gcc    for the compiler itself, by source line\n"
		"                       bolt          for perf2bolt\n"
		"                       propeller     for generate_propeller_profiles\n"
		"                       autofdo       for create_gcov and create_llvm_prof\n"
		"                       autofdo-0.19  for that release of them\n"
		"                       perf          perf.data with branch stacks\n"
		"                       counts        a small file to keep, and to merge with others\n"
		"                       callgrind     for KCachegrind, with the calls of every binary\n"
		"                       pprof         the same for pprof\n"
		"      --convert[=TOOL] run llvm-profgen or perf2bolt (without that name in PATH,\n"
		"                       the newest NAME-VERSION), and write what the optimiser takes\n"
		"      --contexts       give a counts file the calling contexts that llvm-cs needs\n"
		"      --inline         give pprof's stacks their inlined functions\n"
		"  -o, --output FILE    the profile, or - for standard output\n" SHARED_HELP
		"\nExample:\n"
		"  trbe profile monday.data tuesday.data --binary ./server --convert -o server.prof\n",
	.run = run,
};
