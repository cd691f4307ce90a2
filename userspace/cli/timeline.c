// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "listing.h"

enum {
	OPT_FORMAT = OPT_AFTER_SELECTION,
	OPT_MIN_DURATION,
	OPT_MAX_DEPTH,
	OPT_CALL,
};

static const char *const formats[] = {
	[TRBE_TIMELINE_JSON] = "json",
	[TRBE_TIMELINE_PERFETTO] = "perfetto",
	NULL,
};

struct request {
	struct shared shared;
	struct trbe_events_opts selection;
	struct trbe_timeline_opts opts;
	const char *input, *output;
};

static enum trbe_timeline_format format_of_name(const char *path)
{
	bool protobuf = g_regex_match_simple("\\.(pftrace|perfetto([-_]trace)?|pb|proto(buf)?)\\z",
					     path, G_REGEX_RAW | G_REGEX_CASELESS, 0);

	return protobuf ? TRBE_TIMELINE_PERFETTO : TRBE_TIMELINE_JSON;
}

static void parse(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, OPT_FORMAT },
		{ "min-duration", required_argument, NULL, OPT_MIN_DURATION },
		{ "max-depth", required_argument, NULL, OPT_MAX_DEPTH },
		{ "call", required_argument, NULL, OPT_CALL },
		CLOCK_OPTION,
		SELECTION_OPTIONS,
		SHARED_OPTIONS,
		{ 0 },
	};
	struct trbe_timeline_opts *opts = &request->opts;
	const char *format = NULL;
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS "o:", options,
					 SELECTION_ADDS_UP)) != -1) {
		opts->one_call |= option == OPT_CALL;
		if (option == 'o')
			request->output = optarg;
		else if (option == OPT_FORMAT)
			format = optarg;
		else if (option == OPT_MIN_DURATION)
			opts->min_duration = cli_duration("--min-duration", optarg);
		else if (option == OPT_MAX_DEPTH)
			opts->max_depth = cli_number("--max-depth", optarg, 1, TRBE_MAX_DEPTH);
		else if (option == OPT_CALL)
			opts->call = cli_number("--call", optarg, 0, UINT64_MAX);
		else if (!cli_selection_option(&request->selection, option))
			cli_shared_option(&request->shared, option, argv);
	}
	if (!request->output)
		exit(cli_usage("name the output with -o FILE"));
	if (opts->one_call && !request->selection.functions)
		exit(cli_usage("--call needs --function, to say whose call it is"));
	request->input = cli_one_input(argc, argv);
	opts->format = format ? (enum trbe_timeline_format)cli_choice("--format", format, formats) :
				format_of_name(request->output);
	opts->clock = cli_clock();
	if (opts->format == TRBE_TIMELINE_PERFETTO && is_standard_output(request->output) &&
	    isatty(STDOUT_FILENO))
		exit(cli_usage("the perfetto format is not text; give -o a file"));
}

static int write_timeline(struct request *request, struct trbe_capture *capture)
{
	int status = cli_apply_clock(capture, &request->selection);
	struct trbe_error err;

	if (!status)
		status = picture_status(
			trbe_write_timeline_opts(capture, &request->opts, request->output, &err),
			&err, capture, request->input);
	/* On standard output, the timeline itself is the JSON. */
	if (!status && request->shared.json && !is_standard_output(request->output))
		print_json(json_pack("{so ss}", "output", json_name(request->output), "format",
				     formats[request->opts.format]));
	return status;
}

static int run(int argc, char **argv)
{
	struct request request = {
		.shared = cli_shared_defaults(),
		.selection.size = sizeof(request.selection),
		.opts = { .size = sizeof(request.opts), .selection = &request.selection },
	};
	struct trbe_capture *capture;
	int status;

	parse(&request, argc, argv);
	capture = cli_open(&request.shared, request.input);
	status = capture ? write_timeline(&request, capture) : EXIT_FAILURE;
	trbe_close(capture);
	cli_selection_clear(&request.selection);
	return status;
}

const struct command timeline_command = {
	.name = "timeline",
	.summary = "function calls over time, for Perfetto",
	.help = "Usage: trbe timeline [OPTIONS] [INPUT] -o FILE\n\n"
		"Writes a track of nested calls for each thread, with its waits, exceptions and gaps,\n"
		"for ui.perfetto.dev. A call takes under 30 bytes as protobuf, and about 230 as JSON.\n\n" INPUT_HELP
		"\n"
		"Options:\n"
		"  -o, --output FILE    where to write; - is standard output\n"
		"      --format FORMAT  perfetto, the default for FILE.pftrace or FILE.pb; or json\n"
		"      --min-duration TIME  leave out all that is shorter, such as 10us\n"
		"      --max-depth N    draw only the outermost N levels of calls\n"
		"      --call INDEX     only this call of --function, as 'trbe latency' numbers them\n" CLOCK_HELP
			SELECTION_HELP SHARED_HELP "\nExample:\n"
		"  trbe timeline --min-duration 10us -o timeline.pftrace perf.data\n",
	.run = run,
};
