// SPDX-License-Identifier: GPL-2.0
#include "profile.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Distributions add LLVM's version to the names of its tools. */
#define OLDEST_LLVM 14
#define NEWEST_LLVM 40

enum {
	OPT_BINARY = OPT_OWN,
	OPT_FORMAT,
	OPT_INLINE,
};

static const char *const formats[] = {
	[TRBE_PROFILE_LLVM] = "llvm",	  [TRBE_PROFILE_AUTOFDO] = "autofdo",
	[TRBE_PROFILE_BOLT] = "bolt",	  [TRBE_PROFILE_PERF] = "perf",
	[TRBE_PROFILE_COUNTS] = "counts", [TRBE_PROFILE_CALLGRIND] = "callgrind",
	[TRBE_PROFILE_PPROF] = "pprof",	  NULL,
};

enum trbe_profile_format profile_format(const char *name)
{
	return cli_choice("--format", name, formats);
}

/* A word that the shell reads as the path, and that no tool takes for an option. */
static char *quote_path(const char *path, const char *suffix)
{
	g_autofree char *name = g_strconcat(*path == '-' ? "./" : "", path, suffix, NULL);
	g_autofree char *printable = trbe_printable(name);
	GString *word;

	if (!name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:@_")])
		return g_steal_pointer(&name);
	if (g_str_equal(name, printable))
		return g_shell_quote(name);

	word = g_string_new("$'");
	for (const char *c = name; *c; c++)
		if (g_ascii_isprint(*c) && !strchr("'\\", *c))
			g_string_append_c(word, *c);
		else
			g_string_append_printf(word, "\\%03o", (unsigned char)*c);
	return g_string_free(g_string_append_c(word, '\''), FALSE);
}

static bool is_installed(const char *name)
{
	g_autofree char *path = g_find_program_in_path(name);

	return path;
}

static char *llvm_tool(const char *name)
{
	for (int version = is_installed(name) ? 0 : NEWEST_LLVM; version >= OLDEST_LLVM;
	     version--) {
		g_autofree char *versioned = g_strdup_printf("%s-%d", name, version);

		if (is_installed(versioned))
			return g_steal_pointer(&versioned);
	}
	return g_strdup(name);
}

/* Its result goes beside the profile, and is named after it. */
static char *next_command(const struct trbe_profile_opts *opts, bool kernel)
{
	static const char *const endings[] = {
		[TRBE_PROFILE_LLVM] = ".prof",	 [TRBE_PROFILE_AUTOFDO] = ".gcov",
		[TRBE_PROFILE_BOLT] = ".fdata",	 [TRBE_PROFILE_PERF] = ".prof",
		[TRBE_PROFILE_COUNTS] = ".llvm", [TRBE_PROFILE_CALLGRIND] = "",
		[TRBE_PROFILE_PPROF] = "",
	};
	bool bolt = opts->format == TRBE_PROFILE_BOLT;
	const char *output = g_str_equal(opts->output, "-") ? "FILE" : opts->output;
	g_autofree char *binary = quote_path(opts->binary ?: "BINARY", "");
	g_autofree char *profile = quote_path(output, "");
	g_autofree char *result = quote_path(output, endings[opts->format]);
	g_autofree char *tool = llvm_tool(bolt ? "perf2bolt" : "llvm-profgen");

	switch (opts->format) {
	case TRBE_PROFILE_LLVM:
		return g_strdup_printf("%s --binary=%s --unsymbolized-profile=%s --output=%s", tool,
				       binary, profile, result);
	case TRBE_PROFILE_AUTOFDO:
		return g_strdup_printf(
			"create_gcov --profiler=text --gcov_version=2 --binary=%s --profile=%s --gcov=%s",
			binary, profile, result);
	case TRBE_PROFILE_BOLT:
		/* Under a versioned name, perf2bolt takes itself for llvm-bolt. */
		return g_strdup_printf("%s --aggregate-only --pa -p %s -o %s %s", tool, profile,
				       result, binary);
	case TRBE_PROFILE_PERF:
		return g_strdup_printf("%s %s--binary=%s --perfdata=%s --output=%s", tool,
				       kernel ? "--kernel " : "", binary, profile, result);
	case TRBE_PROFILE_CALLGRIND:
		return g_strdup_printf("callgrind_annotate --inclusive=yes %s", profile);
	case TRBE_PROFILE_PPROF:
		return g_strdup_printf("go tool pprof -top %s", profile);
	default:
		return g_strdup_printf("trbe profile %s --binary %s --format llvm -o %s", profile,
				       binary, result);
	}
}

static void print_summary(FILE *out, const struct trbe_profile_opts *opts,
			  const struct trbe_profile_summary *summary, const char *next)
{
	g_autofree char *output = trbe_printable(opts->output);

	fprintf(out, "Wrote %s counts of %s ranges and %s branches",
		summary->sampled ? "sampled" : "exact", grouped(summary->ranges),
		grouped(summary->branches));
	if (summary->binaries > 1)
		fprintf(out, " in %s binaries", grouped(summary->binaries));
	if (summary->scale > 1)
		fprintf(out, ", divided by %s,", grouped(summary->scale));
	fprintf(out, " to %s. Next:\n  %s\n", g_str_equal(output, "-") ? "standard output" : output,
		next);
}

static json_t *summary_json(const struct trbe_profile_opts *opts,
			    const struct trbe_profile_summary *summary, const char *next)
{
	return json_pack("{so ss sb sI sI sI sI sI ss}", "output", json_name(opts->output),
			 "format", formats[opts->format], "sampled", summary->sampled, "binaries",
			 (json_int_t)summary->binaries, "ranges", (json_int_t)summary->ranges,
			 "branches", (json_int_t)summary->branches, "gaps",
			 (json_int_t)summary->gaps, "scale", (json_int_t)summary->scale, "next",
			 next);
}

int profile_start(struct trbe_profile **profile, struct trbe_profile_opts *opts,
		  const struct shared *shared)
{
	struct trbe_error err;

	opts->size = sizeof(*opts);
	opts->open = &shared->open;
	*profile = trbe_profile_new(opts, &err);
	return *profile ? EXIT_SUCCESS : cli_error(&err);
}

int profile_finish(struct trbe_profile *profile, const struct trbe_profile_opts *opts, FILE *out)
{
	struct trbe_error err;
	const struct trbe_profile_summary *summary = trbe_profile_write(profile, &err);
	g_autofree char *next = NULL;

	if (!summary)
		return cli_error(&err);
	next = next_command(opts, summary->kernel);
	if (out)
		print_summary(out, opts, summary, next);
	else
		print_json(summary_json(opts, summary, next));
	return EXIT_SUCCESS;
}

static const char *objection(const struct trbe_profile_opts *opts, const struct shared *shared)
{
	if (!opts->output)
		return "name the profile's file with -o FILE, or -o - for standard output";
	if (!is_standard_output(opts->output))
		return NULL;
	if (shared->json)
		return "--json and the profile cannot share standard output";
	if (opts->format >= TRBE_PROFILE_PERF && opts->format != TRBE_PROFILE_CALLGRIND &&
	    isatty(STDOUT_FILENO))
		return "this format is binary; send it to a pipe or a file";
	return NULL;
}

static int make_profile(struct trbe_profile_opts *opts, const struct shared *shared, char **inputs)
{
	FILE *out = is_standard_output(opts->output) ? stderr : stdout;
	struct trbe_profile *profile;
	struct trbe_error err;
	int status = profile_start(&profile, opts, shared);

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
		{ "output", required_argument, NULL, 'o' },
		{ "inline", no_argument, NULL, OPT_INLINE },
		SHARED_OPTIONS,
		{ 0 },
	};
	struct shared shared = cli_shared_defaults();
	struct trbe_counts_opts counts = { .size = sizeof(counts) };
	struct trbe_profile_opts opts = { .counts = &counts };
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS "o:", options, NULL)) != -1) {
		if (option == OPT_BINARY)
			opts.binary = optarg;
		else if (option == OPT_FORMAT)
			opts.format = profile_format(optarg);
		else if (option == OPT_INLINE)
			counts.flags |= TRBE_INLINED;
		else if (option == 'o')
			opts.output = optarg;
		else
			cli_shared_option(&shared, option, argv);
	}
	if (opts.format == TRBE_PROFILE_CALLGRIND || opts.format == TRBE_PROFILE_PPROF)
		counts.flags |= TRBE_CYCLES;
	if (objection(&opts, &shared))
		return cli_usage("%s", objection(&opts, &shared));
	return make_profile(&opts, &shared,
			    optind < argc ? argv + optind : (char *[]){ "perf.data", NULL });
}

const struct command profile_command = {
	.name = "profile",
	.summary = "feed an optimiser: AutoFDO, BOLT or Propeller",
	.help = "Usage: trbe profile [OPTIONS] [INPUT...] --binary ELF -o FILE\n\n"
		"Counts how often each range of a binary ran and each of its branches was taken,\n"
		"over all the inputs, and prints the command that takes the profile further.\n\n"
		"INPUT is a perf.data file or folder, with trace or with the branch stacks of\n"
		"'perf record -b'; a counts file; or - for a pipe. It defaults to perf.data.\n\n"
		"Options:\n"
		"      --binary ELF     the program, library or vmlinux that ran, or its unstripped\n"
		"                       twin; leave it out for the counts of every binary\n"
		"      --format FORMAT  llvm (the default, for llvm-profgen), autofdo (for\n"
		"                       create_gcov and create_llvm_prof), bolt (for perf2bolt),\n"
		"                       perf (perf.data with branch stacks), or counts (a small\n"
		"                       file to keep, and to merge with others); or, with the calls of\n"
		"                       every binary, callgrind (for KCachegrind) or pprof\n"
		"      --inline         give pprof's stacks their inlined functions\n"
		"  -o, --output FILE    the profile, or - for standard output\n" SHARED_HELP
		"\nExample:\n"
		"  trbe profile monday.data tuesday.data --binary ./server -o server.llvm\n",
	.run = run,
};
