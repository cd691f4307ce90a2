// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "latency.h"

#define DEFAULT_SLOWEST 5
#define MAX_SLOWEST	100000

enum {
	OPT_BY = OPT_AFTER_SELECTION,
	OPT_SLOWEST,
	OPT_EACH,
	OPT_HTML,
};

static const struct option options[] = {
	{ "by", required_argument, NULL, OPT_BY },
	{ "slowest", required_argument, NULL, OPT_SLOWEST },
	{ "each", no_argument, NULL, OPT_EACH },
	{ "html", required_argument, NULL, OPT_HTML },
	CLOCK_OPTION,
	SELECTION_OPTIONS,
	SHARED_OPTIONS,
	{ 0 },
};

struct request {
	struct shared shared;
	struct trbe_events_opts selection;
	struct trbe_latency_opts opts;
	const char *input, *page;
	GString *command; /* of trbe timeline, with the options that decide which call is which */
	GArray *each;
};

static void add_word(GString *command, const char *word)
{
	bool plain = g_regex_match_simple("^[\\w./,:=@%+-]+\\z", word, G_REGEX_RAW, 0);
	g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);

	g_string_append_printf(command, " %s", quoted);
}

static void repeat_option(GString *command, int option)
{
	for (const struct option *known = options; known->name; known++) {
		if (known->val != option || option == 'j' || option == OPT_JSON)
			continue;
		g_string_append_printf(command, " --%s", known->name);
		if (known->has_arg)
			add_word(command, optarg);
	}
}

static void keep_call(void *each, const struct trbe_call *call)
{
	g_array_append_vals(each, call, 1);
}

static int compare_indexes(const void *left, const void *right)
{
	const struct trbe_call *a = left, *b = right;

	return (a->index > b->index) - (a->index < b->index);
}

static void parse(struct request *request, int argc, char **argv)
{
	static const char *const costs[] = { "time", "cycles", "instructions", NULL };
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, SELECTION_ADDS_UP)) !=
	       -1) {
		if (option == OPT_BY) {
			request->opts.rank_by = cli_choice("--by", optarg, costs);
		} else if (option == OPT_SLOWEST) {
			request->opts.slowest = cli_number("--slowest", optarg, 0, MAX_SLOWEST);
		} else if (option == OPT_EACH) {
			request->opts.visit = keep_call;
		} else if (option == OPT_HTML) {
			request->page = optarg;
		} else {
			if (!cli_selection_option(&request->selection, option))
				cli_shared_option(&request->shared, option, argv);
			repeat_option(request->command, option);
		}
	}
	request->input = cli_one_input(argc, argv);
	request->opts.clock = cli_clock();
	add_word(request->command, request->input);
	g_string_append(request->command, " -o call.pftrace --call");
	if (!request->selection.functions)
		exit(cli_usage("name the function to measure with --function NAME"));
	if (is_standard_output(request->page) && (request->shared.json || request->opts.visit))
		exit(cli_usage("the page cannot share standard output; give --html a file"));
}

static void say_what_is_missing(const char *input, const struct trbe_latency_totals *totals)
{
	if (!totals->has_time)
		cli_warn(
			"%s: it has no timestamps%s; record with 'trbe record --cycles' for time and cycles",
			input, totals->has_cycles ? "" : " and no cycle counts");
	else if (!totals->has_cycles)
		cli_warn("%s: it has no cycle counts; record with 'trbe record --cycles' for those",
			 input);
	if (totals->has_time && !totals->has_waits)
		cli_warn(
			"%s: it has no context switches, so any wait counts in its system call or interrupt; record with 'trbe record' or 'perf record --switch-events'",
			input);
}

/* The loss that hides the most trace, among those that a binary is to blame for. */
static const struct trbe_loss *worst_binary(struct trbe_counts *counts)
{
	const struct trbe_loss *loss, *worst = NULL;

	for (size_t i = 0; (loss = trbe_counts_loss(counts, i)); i++)
		if (loss->image && loss->detail && (!worst || loss->bytes > worst->bytes))
			worst = loss;
	return worst;
}

static int say_why_no_calls(struct trbe_counts *counts, const char *input, const char *functions)
{
	const struct trbe_loss *loss = worst_binary(counts);

	if (loss)
		return cli_fail(
			"%s: no call of %s was found, but some code could not be decoded (%s: %s). %s",
			input, functions, trbe_image_name(loss->image), loss->detail,
			trbe_cause_remedy(loss->cause));
	warn_of_gaps(input, trbe_counts_totals(counts)->gaps);
	return cli_fail(
		"%s: the selected trace has no call of %s; 'trbe report' lists the functions, and one that was inlined has no calls",
		input, functions);
}

static int explain_no_calls(struct trbe_capture *capture, const char *input, const char *functions)
{
	struct trbe_counts *counts = trbe_counts_new(capture, NULL, NULL);
	int status;

	trbe_counts_update(counts);
	status = check_decoded(input, counts) ?: say_why_no_calls(counts, input, functions);
	trbe_counts_free(counts);
	return status;
}

static int show(const struct request *request, struct trbe_capture *capture,
		struct trbe_latency *latency)
{
	g_autofree char *functions = g_strjoinv(", ", (char **)request->selection.functions);
	struct latency_view view = { latency, trbe_latency_totals(latency), functions,
				     request->command->str,
				     request->opts.visit ? request->each : NULL };
	struct trbe_error err;

	if (!view.totals->calls && !view.totals->cut)
		return explain_no_calls(capture, request->input, functions);
	if (request->page && trbe_write_latency_html(latency, view.command, request->page, &err))
		return cli_fail("%s", err.message);
	g_array_sort(request->each, compare_indexes);
	if (request->shared.json)
		print_latency_json(&view);
	else if (!request->page || view.each)
		print_latency(&view);
	fflush(stdout);
	if (view.totals->calls)
		say_what_is_missing(request->input, view.totals);
	return EXIT_SUCCESS;
}

static int measure(struct request *request, struct trbe_capture *capture)
{
	struct trbe_latency *latency;
	struct trbe_error err;
	int status = cli_apply_clock(capture, &request->selection);

	if (status)
		return status;
	latency = trbe_latency_new(capture, &request->opts, &err);
	cli_end_progress();
	status = latency ? show(request, capture, latency) : cli_fail("%s", err.message);
	trbe_latency_free(latency);
	return status;
}

static int run(int argc, char **argv)
{
	g_autoptr(GArray) each = g_array_new(FALSE, FALSE, sizeof(struct trbe_call));
	g_autoptr(GString) command = g_string_new("trbe timeline");
	struct request request = {
		.shared = cli_shared_defaults(),
		.selection.size = sizeof(request.selection),
		.opts = { sizeof(request.opts), &request.selection, .slowest = DEFAULT_SLOWEST,
			  .context = each },
		.command = command,
		.each = each,
	};
	struct trbe_capture *capture;
	int status;

	parse(&request, argc, argv);
	capture = cli_open(&request.shared, request.input);
	status = capture ? measure(&request, capture) : EXIT_FAILURE;
	trbe_close(capture);
	cli_selection_clear(&request.selection);
	return status;
}

const struct command latency_command = {
	.name = "latency",
	.summary = "the cost of each call of a function, and why the slowest were slow",
	.help = "Usage: trbe latency [OPTIONS] [INPUT] --function NAME\n\n"
		"Measures each call of a function in instructions, cycles and time. For the slowest,\n"
		"it says what they did that a typical call did not: work, system calls, faults or\n"
		"waits. Cycles need 'trbe record --cycles'.\n\n" INPUT_HELP "\n"
		"Options:\n"
		"      --slowest N      how many calls to explain (default: 5)\n"
		"      --by COST        rank them by time (the default), cycles or instructions\n"
		"      --each           list every call as well\n"
		"      --html FILE      write a page in place of the text; - is standard output\n" CLOCK_HELP
			SELECTION_HELP SHARED_HELP "\nExample:\n"
		"  trbe latency --function handle_request perf.data\n",
	.run = run,
};
