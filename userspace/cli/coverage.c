// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <trbe/coverage.h>

#include "cli.h"

enum {
	OPT_BINARY = OPT_OWN,
};

static void print_ratio(FILE *out, struct trbe_ratio ratio)
{
	g_autofree char *part = g_strdup_printf("%s/%s", grouped(ratio.hit), grouped(ratio.found));

	if (ratio.found)
		fprintf(out, "%15s %5.1f%%  ", part, 100.0 * ratio.hit / ratio.found);
	else
		fprintf(out, "%15s %6s  ", "-", "");
}

static void print_row(FILE *out, const struct trbe_covered *covered)
{
	g_autofree char *file = trbe_printable(covered->file ?: "in all");

	print_ratio(out, covered->lines);
	print_ratio(out, covered->functions);
	print_ratio(out, covered->branches);
	fprintf(out, "%s\n", file);
}

static void print_summary(FILE *out, const struct trbe_coverage *coverage)
{
	const struct trbe_covered *file, *totals = trbe_coverage_totals(coverage);
	uint64_t gaps = trbe_coverage_gaps(coverage);

	fprintf(out, "%22s  %22s  %22s  %s\n", "Lines", "Functions", "Branches", "File");
	for (size_t i = 0; (file = trbe_coverage_file(coverage, i)); i++)
		print_row(out, file);
	print_row(out, totals);
	if (totals->undecided)
		fprintf(out,
			"\nLeft out: %s function%s that may have run inlined, or as another with the same code.\n",
			grouped(totals->undecided), plural(totals->undecided));
	if (gaps)
		fprintf(out, "\nThe trace had %s gap%s, so a count of zero may be wrong.\n",
			grouped(gaps), plural(gaps));
}

static json_t *ratio_json(struct trbe_ratio ratio)
{
	return json_pack("{so so}", "found", json_count(ratio.found), "hit", json_count(ratio.hit));
}

static json_t *covered_json(const struct trbe_covered *covered)
{
	return json_pack("{so* so so so so}", "file",
			 covered->file ? json_name(covered->file) : NULL, "lines",
			 ratio_json(covered->lines), "functions", ratio_json(covered->functions),
			 "branches", ratio_json(covered->branches), "undecided",
			 json_count(covered->undecided));
}

static json_t *coverage_json(const struct trbe_coverage *coverage)
{
	json_t *summary = covered_json(trbe_coverage_totals(coverage)), *files = json_array();
	const struct trbe_covered *file;

	for (size_t i = 0; (file = trbe_coverage_file(coverage, i)); i++)
		json_array_append_new(files, covered_json(file));
	json_object_set_new(summary, "gaps", json_count(trbe_coverage_gaps(coverage)));
	json_object_set_new(summary, "files", files);
	return summary;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "binary", required_argument, NULL, OPT_BINARY },
		{ "output", required_argument, NULL, 'o' },
		SHARED_OPTIONS,
		{ 0 },
	};
	static const char *const usual_input[] = { "perf.data", NULL };
	struct shared shared = cli_shared_defaults();
	struct trbe_coverage_opts opts = { .size = sizeof(opts), .open = &shared.open };
	struct trbe_coverage *coverage;
	struct trbe_error err;
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS "o:", options, NULL)) != -1) {
		if (option == OPT_BINARY)
			opts.binary = optarg;
		else if (option == 'o')
			opts.output = optarg;
		else
			cli_shared_option(&shared, option, argv);
	}
	if (!opts.binary)
		return cli_usage("name the binary to cover with --binary");
	if (shared.json && is_standard_output(opts.output))
		return cli_usage("--json and the tracefile cannot share standard output");
	opts.inputs = optind < argc ? (const char *const *)argv + optind : usual_input;
	coverage = trbe_coverage_new(&opts, &err);
	if (!coverage)
		return cli_error(&err);
	if (shared.json)
		print_json(coverage_json(coverage));
	else
		print_summary(is_standard_output(opts.output) ? stderr : stdout, coverage);
	trbe_coverage_free(coverage);
	return EXIT_SUCCESS;
}

const struct command coverage_command = {
	.name = "coverage",
	.summary = "which lines, functions and branches ran",
	.help = "Usage: trbe coverage [OPTIONS] [INPUT...] --binary ELF [-o FILE]\n\n"
		"Gives the line, function and branch coverage of a binary that was built with -g, at any\n"
		"level of optimisation, over all the inputs.\n\n" INPUT_HELP
		"It may also be a counts file.\n\n"
		"Options:\n"
		"      --binary ELF     the program, library, module or vmlinux that ran, or its\n"
		"                       unstripped twin\n"
		"  -o, --output FILE    also write an lcov tracefile; - is standard output\n" SHARED_HELP
		"\nExample:\n"
		"  trbe coverage --binary ./server -o server.info && genhtml --branch-coverage server.info\n",
	.run = run,
};
