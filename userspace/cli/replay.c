// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <trbe/replay.h>
#include <unistd.h>

#include "cli.h"

/* The first is GDB's default, which a .gdbinit may have changed. */
#define FILES_FROM_US	 "set sysroot target:"
#define NO_RETURN_VALUES "set print finish off"

enum {
	OPT_PID = OPT_OWN,
	OPT_TID,
	OPT_GDB_SCRIPT,
};

static void add_word(GString *command, const char *word)
{
	g_autofree char *quoted = g_shell_quote(word);
	bool plain = g_regex_match_simple("^[-A-Za-z0-9_./,=+]+$", word, G_REGEX_RAW, 0);

	g_string_append_printf(command, " %s", plain ? word : quoted);
}

static void add_option(GString *command, const char *option, const char *value)
{
	if (!value)
		return;
	add_word(command, option);
	add_word(command, value);
}

static void add_number(GString *command, const char *option, unsigned int value)
{
	if (value)
		g_string_append_printf(command, " %s %u", option, value);
}

static void add_path(GString *command, const char *option, const char *path)
{
	g_autofree char *whole = path ? realpath(path, NULL) : NULL;

	if (option)
		add_option(command, option, whole ?: path);
	else
		add_word(command, whole ?: path);
}

/* The paths are absolute, so that the script works from any folder. */
static int print_script(const struct shared *shared, const struct trbe_replay_opts *opts,
			const char *input)
{
	g_autoptr(GString) command = g_string_new("target remote |");
	g_autofree char *printable = NULL;

	add_path(command, NULL, "/proc/self/exe");
	add_word(command, "replay");
	add_path(command, "--symfs", shared->open.symfs);
	add_path(command, "--vmlinux", shared->open.vmlinux);
	add_option(command, "--buffer", shared->open.buffer);
	add_option(command, "--engine", shared->open.engine ? "opencsd" : NULL);
	add_number(command, "--jobs", shared->open.jobs == TRBE_ALL_CPUS ? 0 : shared->open.jobs);
	add_number(command, "--pid", opts->pid);
	add_number(command, "--tid", opts->tid);
	add_path(command, NULL, input);

	printable = trbe_printable(command->str);
	if (!g_str_equal(printable, command->str))
		return cli_fail(
			"%s: a path with such characters cannot go into a GDB script; rename it",
			input);
	if (shared->json)
		print_json(json_pack("{s:[sss]}", "commands", FILES_FROM_US, NO_RETURN_VALUES,
				     printable));
	else
		printf("%s\n%s\n%s\n", FILES_FROM_US, NO_RETURN_VALUES, printable);
	return EXIT_SUCCESS;
}

static int write_script(const struct shared *shared, const struct trbe_replay_opts *opts,
			const char *input)
{
	struct trbe_capture *capture = cli_open(shared, input);

	if (!capture)
		return EXIT_FAILURE;
	trbe_close(capture);
	return print_script(shared, opts, input);
}

struct session {
	struct trbe_gdb *gdb;
	bool muted; /* standard error is closed */
};

static void warn(void *context, const char *message)
{
	struct session *session = context;
	g_autofree char *line = g_strconcat("trbe: warning: ", message, NULL);

	if (session->muted)
		trbe_gdb_print(session->gdb, line);
	else
		cli_warn("%s", message);
}

static bool is_socket_pair(int fd)
{
	struct sockaddr_un peer;
	socklen_t size = sizeof(peer);

	return !getpeername(fd, (struct sockaddr *)&peer, &size) && size == sizeof(sa_family_t);
}

/*
 * GDB gives the command that it starts a socket for standard error, and for as long as that is open
 * it polls it once for each byte that we send. That makes fetching a file many times as slow.
 */
static void begin(void *context, const char *ending)
{
	struct session *session = context;

	if (ending)
		fprintf(stderr, "trbe: %s\n", ending);
	session->muted = is_socket_pair(STDIN_FILENO) && is_socket_pair(STDERR_FILENO) &&
			 !shutdown(STDERR_FILENO, SHUT_WR);
}

static int serve(struct shared shared, struct trbe_replay_opts opts, const char *input)
{
	struct trbe_capture *capture;
	struct session session;
	struct trbe_error err;
	int status = EXIT_FAILURE;

	signal(SIGPIPE, SIG_IGN);
	session = (struct session){ .gdb = trbe_gdb_new(STDIN_FILENO, STDOUT_FILENO) };
	shared.open.progress = NULL;
	shared.open.warn = warn;
	opts.ready = begin;
	shared.open.context = opts.context = &session;
	capture = cli_open(&shared, input);
	if (capture)
		status = trbe_replay(capture, session.gdb, &opts, &err) ?
				 cli_fail("%s", err.message) :
				 EXIT_SUCCESS;
	trbe_close(capture);
	trbe_gdb_free(session.gdb);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, OPT_PID },
		{ "tid", required_argument, NULL, OPT_TID },
		{ "gdb-script", no_argument, NULL, OPT_GDB_SCRIPT },
		SHARED_OPTIONS,
		{ 0 },
	};
	struct trbe_replay_opts opts = { .size = sizeof(opts) };
	struct shared shared = cli_shared_defaults();
	bool script = false;
	const char *input;
	int option;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, NULL)) != -1) {
		if (option == OPT_PID)
			opts.pid = cli_number("--pid", optarg, 1, INT_MAX);
		else if (option == OPT_TID)
			opts.tid = cli_number("--tid", optarg, 1, INT_MAX);
		else if (option == OPT_GDB_SCRIPT)
			script = true;
		else
			cli_shared_option(&shared, option, argv);
	}
	input = cli_one_input(argc, argv);
	if (g_str_equal(input, "-"))
		return cli_usage(
			"standard input is GDB's, so the capture must be a file or a folder");
	if (script || shared.json)
		return write_script(&shared, &opts, input);
	if (!isatty(STDIN_FILENO))
		return serve(shared, opts, input);

	fputs("trbe: this command is for GDB to start; give gdb-multiarch these lines\n", stderr);
	return write_script(&shared, &opts, input);
}

const struct command replay_command = {
	.name = "replay",
	.summary = "a target for GDB, to step through a trace in both directions",
	.help = "Usage: trbe replay [OPTIONS] [INPUT]\n\n"
		"Speaks GDB's remote protocol on standard input and output. GDB finds one process\n"
		"stopped at the end of its trace, and fetches the program's files from here.\n"
		"Breakpoints, step, next, finish, continue and bt work, forwards and in reverse.\n"
		"Trace holds no data, so variables are unavailable.\n\n"
		"INPUT is a perf.data file or folder. It defaults to perf.data.\n\n"
		"Options:\n"
		"      --pid PID        the process (default: the one that crashed, or ran last)\n"
		"      --tid TID        the thread to show first, and so its process\n"
		"      --gdb-script     only print the GDB commands that start this replay\n" SHARED_HELP
		"\nExample:\n"
		"  gdb-multiarch -ex 'target remote | trbe replay perf.data'\n",
	.run = run,
};
