// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "listing.h"

#define DEFAULT_TOP 20

enum {
	OPT_TOP = OPT_AFTER_SELECTION,
	OPT_FOLDED,
	OPT_HTML,
	OPT_BRIDGE,
	OPT_STATS,
	OPT_CYCLES,
	OPT_NO_CYCLES,
};

struct request {
	unsigned int top;
	bool bridge, stats;
	uint64_t flags;
};

/* What bridging adds. It is kept out of every other count. */
struct inferred {
	json_int_t wraps, gaps, instructions, taken_branches;
};

static bool count_inferred(struct trbe_capture *capture, struct inferred *inferred,
			   struct trbe_error *err)
{
	struct trbe_events_opts opts = { .size = sizeof(opts), .bridge = true };
	struct trbe_events *events = trbe_events_new(capture, &opts, err);
	const struct trbe_event *event;

	if (!events)
		return false;
	while ((event = trbe_events_next(events))) {
		if (event->type == TRBE_EVENT_GAP) {
			inferred->wraps += event->gap.cause == TRBE_CAUSE_WRAP;
			inferred->gaps += event->gap.bridged;
		}
		inferred->taken_branches += event->inferred && event->type == TRBE_EVENT_BRANCH;
		if (event->inferred && event->type == TRBE_EVENT_RANGE)
			inferred->instructions += event->range.instructions;
	}
	trbe_events_free(events);
	return true;
}

static void print_as_json(struct trbe_counts *counts, const struct request *request,
			  const struct inferred *inferred)
{
	json_t *report = report_json(counts);

	if (request->stats)
		json_set(report, "engine", engine_stats_json(counts));
	if (request->bridge)
		json_set(report, "inferred",
			 json_pack("{sI sI sI}", "gaps", inferred->gaps, "instructions",
				   inferred->instructions, "taken_branches",
				   inferred->taken_branches));
	print_json(report);
}

static void print_as_text(struct trbe_counts *counts, const struct request *request,
			  const struct inferred *inferred)
{
	print_report(stdout, counts, request->top);
	if (request->stats)
		print_engine_stats(stdout, counts);
	if (request->bridge)
		printf("\nInferred from BRBE, and not counted above: %s instructions and %s taken branches, which bridge %s of %s wraps.\n",
		       grouped(inferred->instructions), grouped(inferred->taken_branches),
		       grouped(inferred->gaps), grouped(inferred->wraps));
}

static int report(const struct shared *shared, const char *input, const struct request *request)
{
	struct trbe_counts *counts = cli_count(shared, input, request->flags);
	struct inferred inferred = { 0 };
	struct trbe_error err;
	int status;

	if (!counts)
		return EXIT_FAILURE;
	if (request->bridge && !count_inferred(trbe_counts_capture(counts), &inferred, &err)) {
		status = cli_fail("%s", err.message);
	} else {
		if (shared->json)
			print_as_json(counts, request, &inferred);
		else
			print_as_text(counts, request, &inferred);
		status = check_decoded(input, counts);
	}
	trbe_counts_free(counts);
	return status;
}

/* The page is written even if nothing decodes, since it then says why. */
static int write_page(struct trbe_capture *capture, const char *input, const char *path,
		      uint64_t flags)
{
	struct trbe_counts_opts opts = { .size = sizeof(opts), .flags = flags };
	struct trbe_error err;
	struct trbe_counts *counts = trbe_counts_new(capture, &opts, &err);
	int status;

	if (!counts || trbe_write_html(counts, path, &err))
		status = cli_fail("%s", err.message);
	else
		status = check_decoded(input, counts);
	trbe_counts_free(counts);
	return status;
}

/* Writes the page at @html, or without that, folded stacks. */
static int draw(const struct shared *shared, const char *input, const char *html, uint64_t flags)
{
	struct trbe_events_opts opts = { .size = sizeof(opts), .flags = flags };
	struct trbe_capture *capture = cli_open(shared, input);
	struct trbe_error err;
	int status;

	if (!capture)
		return EXIT_FAILURE;
	if (html)
		status = write_page(capture, input, html, flags);
	else
		status = picture_status(trbe_write_folded(capture, &opts, "-", &err), &err, capture,
					input);
	trbe_close(capture);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "top", required_argument, NULL, OPT_TOP },
		{ "folded", no_argument, NULL, OPT_FOLDED },
		{ "html", required_argument, NULL, OPT_HTML },
		{ "bridge", no_argument, NULL, OPT_BRIDGE },
		{ "stats", no_argument, NULL, OPT_STATS },
		{ "cycles", no_argument, NULL, OPT_CYCLES },
		{ "no-cycles", no_argument, NULL, OPT_NO_CYCLES },
		{ "inline", no_argument, NULL, OPT_INLINE },
		CODE_OPTIONS,
		SHARED_OPTIONS,
		{ 0 },
	};
	struct shared shared = cli_shared_defaults();
	struct request request = { .top = DEFAULT_TOP };
	const char *html = NULL;
	bool folded = false;
	int cycles = 0; /* the last option that spoke of them */
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, NULL)) != -1) {
		if (option == OPT_TOP)
			request.top = cli_number("--top", optarg, 1, UINT32_MAX);
		else if (option == OPT_FOLDED)
			folded = true;
		else if (option == OPT_HTML)
			html = optarg;
		else if (option == OPT_BRIDGE)
			request.bridge = true;
		else if (option == OPT_STATS)
			request.stats = true;
		else if (option == OPT_CYCLES || option == OPT_NO_CYCLES)
			cycles = option;
		else if (option == OPT_INLINE)
			request.flags |= TRBE_INLINED;
		else
			cli_shared_option(&shared, option, argv);
	}
	if (cycles ? cycles == OPT_CYCLES : !folded)
		request.flags |= TRBE_CYCLES;
	if (folded + shared.json + !!html > 1)
		return cli_usage("--json, --html and --folded are different outputs; give one");
	if (request.stats && (folded || html))
		return cli_usage("--stats goes with the text and the JSON");
	if (request.bridge && (folded || html))
		return cli_usage(
			"--bridge goes with the text and the JSON; pictures show only trace");
	if (folded || html)
		return draw(&shared, cli_one_input(argc, argv), html, request.flags);
	return report(&shared, cli_one_input(argc, argv), &request);
}

const struct command report_command = {
	.name = "report",
	.summary = "what ran, and what was lost and why",
	.help = "Usage: trbe report [OPTIONS] [INPUT]\n\n"
		"Says whether the trace is complete, counts the instructions of each function and\n"
		"thread, and lists every loss with its cause and its remedy.\n\n" INPUT_HELP
		"The text and the JSON can be made of a counts file too.\n\n"
		"Options:\n"
		"      --top N          functions and threads to list (default: 20; JSON has all)\n"
		"      --bridge         also count, apart, what BRBE's snapshots tell of gaps at wraps\n"
		"      --stats          also say how much trace was accelerated, and why the rest was not\n"
		"      --html FILE      write the report as one page, with a flame graph\n"
		"      --folded         print each call stack with its instructions, for flame graphs\n"
		"      --cycles         with --folded, print cycles in place of instructions\n"
		"      --no-cycles      leave out a capture's cycles, which is quicker\n"
		"      --inline         count inlined code under the function that it came from\n" CODE_HELP SHARED_HELP
		"\nExample:\n"
		"  trbe report --symfs sysroot perf.data\n",
	.run = run,
};
