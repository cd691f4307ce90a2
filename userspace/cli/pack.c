// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli.h"

static void note_missing(void *context, const char *name, const char *problem)
{
	json_t *missing = context;

	cli_warn("%s is not in the pack: %s", name, problem);
	json_array_append_new(missing, json_pack("{s:o, s:o}", "binary", json_name(name), "detail",
						 json_name(problem)));
}

static void print_summary(const char *folder, int files, json_t *missing, bool json)
{
	g_autofree char *name = trbe_printable(folder);

	if (json) {
		print_json(json_pack("{s:o, s:i, s:O}", "folder", json_name(folder), "files", files,
				     "missing", missing));
		return;
	}
	printf("%s: %d file%s packed", name, files, files == 1 ? "" : "s");
	if (json_array_size(missing))
		printf(", %zu not found; pack on the traced machine, or with --symfs",
		       json_array_size(missing));
	putchar('\n');
}

static int pack(const struct shared *shared, const char *input, const char *folder)
{
	json_auto_t *missing = json_array();
	struct trbe_pack_opts opts = { sizeof(opts), note_missing, missing, NULL };
	struct trbe_capture *capture = cli_open(shared, input);
	struct trbe_error err;
	int files;

	if (!capture)
		return EXIT_FAILURE;
	files = trbe_pack(capture, folder, &opts, &err);
	trbe_close(capture);
	if (files < 0)
		return cli_fail("%s", err.message);
	print_summary(folder, files, missing, shared->json);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		SHARED_OPTIONS,
		{ 0 },
	};
	struct shared shared = cli_shared_defaults();
	const char *folder = "";
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS "o:", options, NULL)) != -1) {
		if (option == 'o')
			folder = optarg;
		else
			cli_shared_option(&shared, option, argv);
	}
	if (!*folder)
		return cli_usage("-o must give the folder to write");
	if (g_str_equal(folder, "-"))
		return cli_usage("a pack is a folder, and cannot go to standard output");
	return pack(&shared, cli_one_input(argc, argv), folder);
}

const struct command pack_command = {
	.name = "pack",
	.summary = "a capture that decodes on any machine",
	.help = "Usage: trbe pack [OPTIONS] [INPUT] -o DIR\n\n"
		"Writes the capture and every program, library, debug file, jitdump and kcore that its\n"
		"trace needs to DIR, which any trbe command then reads with no options. Files that\n"
		"cannot be found are named. A snapshot keeps all its buffers, even with --buffer.\n\n" INPUT_HELP
		"\n"
		"Options:\n"
		"  -o, --output DIR     the folder to write; it must be new or empty\n" SHARED_HELP
		"\nExample:\n"
		"  trbe pack perf.data -o capture && tar -caf capture.tar.zst capture\n",
	.run = run,
};
