// SPDX-License-Identifier: GPL-2.0
#include "history.h"

#include <stdlib.h>

#define DEFAULT_LAST 16

enum {
	OPT_LAST = OPT_AFTER_SELECTION,
	OPT_ALL,
};

static int tell(const struct shared *shared, const struct trbe_history_opts *opts,
		const char *input, size_t last)
{
	struct trbe_capture *capture = cli_open(shared, input);
	struct trbe_history *history;
	struct trbe_error err;
	int status = EXIT_SUCCESS;

	if (!capture)
		return EXIT_FAILURE;
	history = trbe_history_new(capture, opts, &err);
	cli_end_progress();
	if (!history)
		status = cli_fail("%s; 'trbe report' lists the threads, and what was lost",
				  err.message);
	else if (shared->json)
		print_history_json(capture, history, last);
	else
		print_history(stdout, capture, history, last);
	trbe_history_free(history);
	trbe_close(capture);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "last", required_argument, NULL, OPT_LAST },
		{ "tid", required_argument, NULL, OPT_TID },
		{ "all", no_argument, NULL, OPT_ALL },
		SHARED_OPTIONS,
		{ 0 },
	};
	struct trbe_history_opts opts = { .size = sizeof(opts) };
	struct shared shared = cli_shared_defaults();
	size_t last = DEFAULT_LAST;
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, NULL)) != -1) {
		if (option == OPT_LAST)
			last = cli_number("--last", optarg, 0, UINT32_MAX);
		else if (option == OPT_TID)
			opts.tid = (int)cli_number("--tid", optarg, 1, INT32_MAX);
		else if (option == OPT_ALL)
			opts.all = true;
		else
			cli_shared_option(&shared, option, argv);
	}
	return tell(&shared, &opts, cli_one_input(argc, argv), last);
}

const struct command history_command = {
	.name = "history",
	.summary = "how a program came to crash, or the trace to end",
	.help = "Usage: trbe history [OPTIONS] [INPUT]\n\n"
		"Prints the instruction at which a thread crashed or stopped, its call stack, and its\n"
		"last calls and branches, with loops folded. It points out a return that did not go\n"
		"back to its caller, and a jump to where there is no code. Other threads get a stack.\n\n" INPUT_HELP
		"\n"
		"Options:\n"
		"      --last N         list N branches and N calls (default: 16)\n"
		"      --tid TID        tell of this thread (default: the one that crashed or ran last)\n"
		"      --all            decode all of a large capture, and not only its end\n" SHARED_HELP
		"\nExample:\n"
		"  trbe record --snapshot -- ./server; trbe history\n",
	.run = run,
};
