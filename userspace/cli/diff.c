// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <trbe/diff.h>

#include "listing.h"

#define EXIT_ABOVE_LIMIT 3
#define DEFAULT_TOP	 20

enum {
	OPT_TOP = OPT_AFTER_SELECTION,
	OPT_FAIL_ABOVE,
	OPT_FIRST,
	OPT_HTML,
};

static const char *const sides[] = { "before", "after" };

struct comparison {
	const char *inputs[2];
	struct trbe_counts *counts[2];
	unsigned int top;
	double limit; /* in percent; NAN for none */
	const char *html;
	bool json, first;
	struct trbe_events_opts selection;
};

static double parse_percent(const char *text)
{
	if (!g_regex_match_simple("^[-+]?([0-9]+\\.?[0-9]*|\\.[0-9]+)%?\\z", text, G_REGEX_RAW, 0))
		exit(cli_usage("--fail-above takes a percentage such as 2 or 0.5, not '%s'", text));
	return g_ascii_strtod(text, NULL);
}

static const struct trbe_totals *totals_of(const struct comparison *comparison, int side)
{
	return trbe_counts_totals(comparison->counts[side]);
}

static double growth(uint64_t before, uint64_t after)
{
	return 100.0 * ((double)after - (double)before) / (double)before;
}

static double total_growth(const struct comparison *comparison)
{
	return growth(totals_of(comparison, 0)->instructions,
		      totals_of(comparison, 1)->instructions);
}

static const char *name_of(const struct trbe_change *change)
{
	return function_name(&(struct trbe_symbol){ .name = change->name,
						    .short_name = change->short_name,
						    .linkage_name = change->name });
}

static void print_change(const struct trbe_change *change)
{
	uint64_t before = change->instructions[0], after = change->instructions[1];
	g_autofree char *delta = g_strconcat(
		after > before ? "+" : "-", grouped(MAX(before, after) - MIN(before, after)), NULL);
	g_autofree char *share = before && after ?
					 g_strdup_printf("%+.1f%%", growth(before, after)) :
					 g_strdup(after ? "new" : "gone");
	g_autofree char *binary = trbe_printable(trbe_image_name(change->image));
	g_autofree char *name = change->address != TRBE_NO_ADDRESS ?
					g_strdup_printf("0x%" PRIx64, change->address) :
					trbe_printable(name_of(change) ?: "[no symbol]");

	printf("%15s %15s %15s %9s  %s (%s)\n", grouped(before), grouped(after), delta, share, name,
	       binary);
}

static bool has_changed(const struct trbe_change *change)
{
	return change && change->instructions[0] != change->instructions[1];
}

static void print_changes(const struct comparison *comparison, const struct trbe_diff *diff)
{
	size_t i;

	printf("%s instructions before, and %s after: %+.3f%%.\n",
	       grouped(totals_of(comparison, 0)->instructions),
	       grouped(totals_of(comparison, 1)->instructions), total_growth(comparison));
	if (!has_changed(trbe_diff_function(diff, 0))) {
		puts("Every function ran as many as before.");
		return;
	}
	printf("\n%15s %15s %15s %9s  %s\n", "Before", "After", "Change", "", "Function");
	for (i = 0; has_changed(trbe_diff_function(diff, i)); i++)
		if (i < comparison->top)
			print_change(trbe_diff_function(diff, i));
	if (i > comparison->top)
		printf("%59s... and %s more\n", "", grouped(i - comparison->top));
}

static json_t *pair_json(uint64_t before, uint64_t after)
{
	return json_pack("{so so}", sides[0], json_count(before), sides[1], json_count(after));
}

static json_t *changes_json(const struct comparison *comparison, const struct trbe_diff *diff)
{
	const struct trbe_totals *before = totals_of(comparison, 0),
				 *after = totals_of(comparison, 1);
	const struct trbe_change *change;
	json_t *functions = json_array();

	for (size_t i = 0; (change = trbe_diff_function(diff, i)); i++) {
		json_t *item = json_pack("{so so so}", "name", json_name(name_of(change)), "binary",
					 json_image(change->image), "address",
					 json_address(change->address));

		json_object_update_new(item,
				       pair_json(change->instructions[0], change->instructions[1]));
		json_set(item, "entries", pair_json(change->entries[0], change->entries[1]));
		json_array_append_new(functions, item);
	}
	return json_pack("{so so so}", "instructions",
			 pair_json(before->instructions, after->instructions), "gaps",
			 pair_json(before->gaps, after->gaps), "functions", functions);
}

/* What was lost after can only add to the growth, and what was lost before can only take from it. */
static int judge(const struct comparison *comparison)
{
	bool above = total_growth(comparison) > comparison->limit;
	int doubtful = above ? 0 : 1;

	if (isnan(comparison->limit))
		return EXIT_SUCCESS;
	if (totals_of(comparison, doubtful)->gaps)
		return cli_fail(
			"%s: what its gaps hide could change the verdict; record it again with --lossless, or see 'trbe report'",
			comparison->inputs[doubtful]);
	if (totals_of(comparison, doubtful)->overwritten_bytes)
		return cli_fail(
			"%s: what snapshot mode overwrote could change the verdict; record the whole run",
			comparison->inputs[doubtful]);
	if (above)
		cli_fail("the instructions changed by %+.3f%%, which is above %g%%",
			 total_growth(comparison), comparison->limit);
	return above ? EXIT_ABOVE_LIMIT : EXIT_SUCCESS;
}

static int compare_functions(const struct comparison *comparison)
{
	struct trbe_diff *diff = trbe_diff_counts(comparison->counts[0], comparison->counts[1]);
	int status = EXIT_SUCCESS;
	struct trbe_error err;

	if (comparison->html && trbe_write_diff_html(diff, comparison->html, &err))
		status = cli_fail("%s", err.message);
	else if (comparison->json)
		print_json(changes_json(comparison, diff));
	else if (!is_standard_output(comparison->html))
		print_changes(comparison, diff);
	trbe_diff_free(diff);
	for (int side = 0; side < 2; side++)
		warn_of_gaps(comparison->inputs[side], totals_of(comparison, side)->gaps);
	return status ?: judge(comparison);
}

static void print_place(const struct trbe_location *location)
{
	const struct trbe_source *source = trbe_source_at(location);
	g_autofree char *file = source ? trbe_printable(source->file) : NULL;

	print_location(stdout, location);
	if (source)
		printf(" %s:%u", file, source->line);
	putchar('\n');
}

static void print_turn(const char *side, const struct trbe_turn *turn)
{
	printf("\n%s", side);
	if (turn->tid != TRBE_NO_ID)
		printf(", thread %d", turn->tid);
	if (turn->time)
		printf(", at %" PRIu64 ".%09" PRIu64, turn->time / 1000000000,
		       turn->time % 1000000000);
	if (turn->ended) {
		puts(": no more branches ran");
		return;
	}
	fputs(":\n  ", stdout);
	print_place(&turn->branch.from);
	fputs(turn->taken ? "  went to " : "  was not taken\n", stdout);
	if (turn->taken)
		print_place(&turn->branch.to);
}

static json_t *turn_json(const struct trbe_turn *turn)
{
	const struct trbe_location *from = &turn->branch.from, *to = &turn->branch.to;
	const struct trbe_source *source = trbe_source_at(from);

	if (turn->ended)
		return json_null();
	return json_pack("{so so so so so so so sb so so}", "tid", json_id(turn->tid), "time",
			 turn->time ? json_count(turn->time) : json_null(), "binary",
			 json_image(from->image), "address", json_address(from->image_address),
			 "function", json_function(trbe_symbol_at(from)), "file",
			 json_name(source ? source->file : NULL), "line",
			 source ? json_integer(source->line) : json_null(), "taken", turn->taken,
			 "target", json_address(to->image ? to->image_address : TRBE_NO_ADDRESS),
			 "target_function", json_function(trbe_symbol_at(to)));
}

static int compare_paths(const struct comparison *comparison)
{
	struct trbe_parting parting;
	struct trbe_error err;
	int parts = trbe_first_difference(comparison->counts[0], comparison->counts[1],
					  comparison->selection.functions, &parting, &err);
	json_t *result;

	if (parts < 0)
		return cli_fail("%s", err.message);
	if (!comparison->json) {
		printf(parts ? "The runs part after %s branches that went the same way.\n" :
			       "The runs took the same paths, through %s branches.\n",
		       grouped(parting.branches));
		for (int side = 0; parts && side < 2; side++)
			print_turn(side ? "After" : "Before", &parting.turns[side]);
		return EXIT_SUCCESS;
	}
	result = json_pack("{sb so}", "same", !parts, "branches", json_count(parting.branches));
	for (int side = 0; side < 2; side++)
		json_set(result, sides[side],
			 parts ? turn_json(&parting.turns[side]) : json_null());
	print_json(result);
	return EXIT_SUCCESS;
}

static int compare(struct comparison *comparison, const struct shared *shared)
{
	int status = EXIT_SUCCESS;

	for (int side = 0; !status && side < 2; side++) {
		comparison->counts[side] =
			cli_count(shared, comparison->inputs[side], comparison->selection.flags);
		status = comparison->counts[side] ?
				 check_decoded(comparison->inputs[side], comparison->counts[side]) :
				 EXIT_FAILURE;
	}
	if (!status)
		status = comparison->first ? compare_paths(comparison) :
					     compare_functions(comparison);
	trbe_counts_free(comparison->counts[0]);
	trbe_counts_free(comparison->counts[1]);
	return status;
}

static const char *objection(const struct comparison *comparison, int inputs)
{
	if (inputs != 2)
		return "name two inputs: the one from before, and the one from after";
	if (comparison->first &&
	    (comparison->html || !isnan(comparison->limit) || comparison->selection.flags))
		return "--first compares paths, and goes with none of --html, --fail-above and --inline";
	if (comparison->selection.functions && !comparison->first)
		return "--function goes with --first";
	if (comparison->json && is_standard_output(comparison->html))
		return "--json and the page cannot share standard output";
	return NULL;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "top", required_argument, NULL, OPT_TOP },
		{ "fail-above", required_argument, NULL, OPT_FAIL_ABOVE },
		{ "html", required_argument, NULL, OPT_HTML },
		{ "inline", no_argument, NULL, OPT_INLINE },
		{ "first", no_argument, NULL, OPT_FIRST },
		{ "function", required_argument, NULL, OPT_FUNCTION },
		{ "binary", required_argument, NULL, OPT_EXTRA_BINARY },
		SHARED_OPTIONS,
		{ 0 },
	};
	struct comparison comparison = { .top = DEFAULT_TOP, .limit = NAN };
	struct shared shared = cli_shared_defaults();
	int option, status;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, SELECTION_ADDS_UP)) !=
	       -1) {
		if (option == OPT_TOP)
			comparison.top = cli_number("--top", optarg, 1, UINT32_MAX);
		else if (option == OPT_FAIL_ABOVE)
			comparison.limit = parse_percent(optarg);
		else if (option == OPT_HTML)
			comparison.html = optarg;
		else if (option == OPT_FIRST)
			comparison.first = true;
		else if (!cli_selection_option(&comparison.selection, option))
			cli_shared_option(&shared, option, argv);
	}
	comparison.json = shared.json;
	if (objection(&comparison, argc - optind)) {
		status = cli_usage("%s", objection(&comparison, argc - optind));
	} else {
		memcpy(comparison.inputs, argv + optind, sizeof(comparison.inputs));
		status = compare(&comparison, &shared);
	}
	cli_selection_clear(&comparison.selection);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "what changed between two runs or builds",
	.help = "Usage: trbe diff [OPTIONS] BEFORE AFTER\n\n"
		"Compares the instructions of each function. Each input is a capture or a counts file.\n\n"
		"Options:\n"
		"      --top N          functions to list (default: 20; JSON has all)\n"
		"      --fail-above PERCENT  exit with 3 if the instructions grew by more than that\n"
		"      --html FILE      also write a page with a differential flame graph\n"
		"      --inline         count inlined code under the function that it came from\n"
		"      --first          instead, find where two runs of one binary first parted\n"
		"      --function NAME  with --first, compare only this function; may be repeated\n"
		"      --binary ELF     a build that ran and has since moved; may be repeated. With\n"
		"                       --first, the file to compare in place of the program\n" SHARED_HELP
		"\nExample:\n"
		"  trbe diff --fail-above 1 main.data branch.data\n",
	.run = run,
};
