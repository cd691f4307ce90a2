// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"

#define FIRST_PROGRESS_US 500000
#define NEXT_PROGRESS_US  100000

static const struct command *current;
static bool progress_shown;

void cli_set_command(const struct command *command)
{
	current = command;
}

void cli_print_help(void)
{
	fputs(current->help, stdout);
}

void cli_end_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

void cli_progress(void *context G_GNUC_UNUSED, uint64_t done, uint64_t total)
{
	static int64_t due;
	int64_t now = g_get_monotonic_time();

	if (!due)
		due = isatty(STDERR_FILENO) ? now + FIRST_PROGRESS_US : INT64_MAX;
	if (done == total)
		cli_end_progress();
	if (now < due || done == total)
		return;
	due = now + NEXT_PROGRESS_US;
	fprintf(stderr, "\rtrbe: decoded %.1f of %.1f MB (%.0f%%)\033[K", done / 1e6, total / 1e6,
		100.0 * done / total);
	progress_shown = true;
}

static void G_GNUC_PRINTF(2, 0) say(const char *prefix, const char *format, va_list args)
{
	g_autofree char *message = g_strdup_vprintf(format, args);
	g_autofree char *text = trbe_printable(message);

	cli_end_progress();
	fflush(stdout);
	fprintf(stderr, "trbe: %s%s\n", prefix, text);
}

void cli_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("warning: ", format, args);
	va_end(args);
}

int cli_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	return EXIT_FAILURE;
}

int cli_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	fprintf(stderr, "Try 'trbe %s%s--help'.\n", current ? current->name : "",
		current ? " " : "");
	return EXIT_USAGE;
}

int cli_error(const struct trbe_error *err)
{
	return err->code == -EINVAL ? cli_usage("%s", err->message) : cli_fail("%s", err->message);
}
