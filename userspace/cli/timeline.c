// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "listing.h"

static int write_timeline(const struct shared *shared, const struct trbe_events_opts *selection,
			  const char *input, const char *output)
{
	struct trbe_capture *capture = cli_open(shared, input);
	struct trbe_error err;
	int status;

	if (!capture)
		return EXIT_FAILURE;
	status = picture_status(trbe_write_timeline(capture, selection, output, &err), &err,
				capture, input);
	/* On standard output, the timeline itself is the JSON. */
	if (!status && shared->json && !is_standard_output(output))
		print_json(json_pack("{so}", "output", json_name(output)));
	trbe_close(capture);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		SELECTION_OPTIONS,
		SHARED_OPTIONS,
		{ 0 },
	};
	struct trbe_events_opts selection = { .size = sizeof(selection) };
	struct shared shared = cli_shared_defaults();
	const char *output = NULL;
	int option, status;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS "o:", options,
					 SELECTION_ADDS_UP)) != -1) {
		if (option == 'o')
			output = optarg;
		else if (!cli_selection_option(&selection, option))
			cli_shared_option(&shared, option, argv);
	}
	if (output)
		status = write_timeline(&shared, &selection, cli_one_input(argc, argv), output);
	else
		status = cli_usage("name the output with -o FILE");
	cli_selection_clear(&selection);
	return status;
}

const struct command timeline_command = {
	.name = "timeline",
	.summary = "function calls over time, for Perfetto",
	.help = "Usage: trbe timeline [OPTIONS] [INPUT] -o FILE\n\n"
		"Writes a track of nested calls for each thread, with its gaps, as the JSON that\n"
		"ui.perfetto.dev opens. A call takes about 200 bytes, so select from a large trace.\n\n" INPUT_HELP
		"\n"
		"Options:\n"
		"  -o, --output FILE    where to write; - is standard output\n" SELECTION_HELP SHARED_HELP
		"\nExample:\n"
		"  trbe timeline --function main -o timeline.json perf.data\n",
	.run = run,
};
