// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "cli.h"

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.h"
#undef COMMAND
};

static void print_help(FILE *out)
{
	fputs("Usage: trbe COMMAND [OPTIONS]\n\n"
	      "Records and decodes Arm instruction trace.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nRun 'trbe COMMAND --help' for its options and an example.\n", out);
}

static int run(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[1])) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (g_str_equal(argv[1], "--version")) {
		puts("trbe " TRBE_VERSION);
		return EXIT_SUCCESS;
	}

	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (g_str_equal(argv[1], commands[i]->name)) {
			cli_set_command(commands[i]);
			return commands[i]->run(argc - 1, argv + 1);
		}
	}
	return cli_usage("'%s' is not a command", argv[1]);
}

int main(int argc, char **argv)
{
	int status;

	cli_watch_memory();
	status = run(argc, argv);
	cli_end_progress();
	if (fflush(stdout) || ferror(stdout))
		return cli_fail("standard output: %s; the output is incomplete", g_strerror(errno));
	return status;
}
