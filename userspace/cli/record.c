// SPDX-License-Identifier: GPL-2.0
#include "record.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "child.h"

#define LIVE_TOP 20

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP };

/* For the signal handlers. The library's threads block every signal, so they run in this one. */
static struct trbe_recording *volatile recording;
static volatile sig_atomic_t interrupted;
static struct child child;
static bool child_ignores[NSIG];

static void on_ending_signal(int signal, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	int saved = errno;

	interrupted = true;
	if (recording)
		trbe_record_stop(recording);
	/* The terminal signals the command itself. A shell's background job ignores SIGINT. */
	if (child.pid > 0 && info->si_code != SI_KERNEL)
		kill(child.pid, child_ignores[signal] ? SIGTERM : signal);
	errno = saved;
}

static void on_other_signal(int signal)
{
	siginfo_t ended = { 0 };
	int saved = errno;

	if (signal == SIGUSR2 && recording)
		trbe_record_snapshot(recording);
	else if (recording && !waitid(P_PID, child.pid, &ended, WEXITED | WNOHANG | WNOWAIT) &&
		 ended.si_pid)
		trbe_record_stop(recording);
	errno = saved;
}

/* After the fork, so that the command inherits none of this. */
static void prepare_process(bool child_is_timer)
{
	struct sigaction ending = { .sa_sigaction = on_ending_signal, .sa_flags = SA_SIGINFO };
	struct sigaction other = { .sa_handler = on_other_signal, .sa_flags = SA_RESTART };
	struct rlimit files;

	for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++) {
		int number = ending_signals[i];
		struct sigaction before;

		sigaction(number, NULL, &before);
		child_ignores[number] = before.sa_handler == SIG_IGN;
		/* Under nohup, carry on. */
		if (number != SIGHUP || !child_ignores[number])
			sigaction(number, &ending, NULL);
	}
	sigaction(SIGUSR2, &other, NULL);
	if (child_is_timer)
		sigaction(SIGCHLD, &other, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static bool can_read_back(const char *output)
{
	return output && !is_standard_output(output) && !g_str_has_prefix(output, "/dev/fd/") &&
	       g_file_test(output, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);
}

static void tell_history(const struct request *request)
{
	const char *output = request->opts.output;
	struct trbe_capture *capture =
		can_read_back(output) ? cli_open(&request->shared, output) : NULL;

	if (capture)
		print_history_brief(stderr, capture);
	trbe_close(capture);
}

/* Whether a lossless recording is complete, only decoding it can tell. */
static void summarize(const struct request *request, const struct trbe_record_summary *summary,
		      struct trbe_counts *live)
{
	const char *output = request->opts.output;
	struct trbe_capture *capture = NULL;
	struct trbe_counts *counts = NULL;

	if (!live && request->opts.lossless && can_read_back(output))
		capture = cli_open(&request->shared, output);
	if (capture)
		counts = trbe_counts_new(capture, NULL, NULL);
	if (counts)
		trbe_counts_update(counts);
	cli_end_progress();
	record_summarize(request, summary, live ? live : counts);
	trbe_counts_free(counts);
	trbe_close(capture);
}

static int print_live_report(const struct request *request, struct trbe_counts *counts)
{
	if (request->shared.json)
		print_json(report_json(counts));
	else
		print_report(stdout, counts, LIVE_TOP);
	return check_decoded("the recording", counts);
}

/* What is made of the counts of a live decode. */
static int use_counts(const struct request *request, struct trbe_counts *counts)
{
	int status = request->live ? print_live_report(request, counts) : EXIT_SUCCESS;
	struct trbe_error err;

	if (status || !request->profile)
		return status;
	if (trbe_profile_add_counts(request->profile, counts, &err))
		return cli_fail("%s", err.message);
	return profile_finish(request->profile, &request->profile_opts, stderr);
}

static int record(struct request *request, struct trbe_counts *live)
{
	g_autofree char *final = NULL;
	struct trbe_record_summary summary;
	struct trbe_recording *started;
	struct trbe_error err;
	bool crashed;
	int ret;

	recording = started = trbe_record_start(&request->opts, &err);
	if (!started)
		return err.code == -EINVAL ? cli_usage("%s", err.message) :
					     cli_fail("%s", err.message);
	if (interrupted)
		trbe_record_stop(started);
	else
		child_release(&child);
	do {
		ret = trbe_record_wait(started, &err);
		if (live)
			trbe_counts_update(live);
	} while (ret > 0);

	summary = *trbe_record_summary(started);
	final = record_final_stop(request, &summary);
	crashed = summary.final_stop && summary.final_stop->kind == TRBE_STOP_CRASH;
	summary.final_stop = NULL;
	recording = NULL;
	trbe_record_free(started);

	/* The file is whole, so a second Ctrl-C may end us, while we decode or wait. */
	for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
		if (interrupted || !child.pid)
			signal(ending_signals[i], SIG_DFL);
	if (final)
		fputs(final, stderr);
	if (ret)
		return cli_fail("%s", err.message);
	if (crashed)
		tell_history(request);
	ret = live ? use_counts(request, live) : EXIT_SUCCESS;
	summarize(request, &summary, live);
	return ret;
}

static int record_live(struct request *request)
{
	struct trbe_open_opts open = request->shared.open;
	struct trbe_counts *counts = NULL;
	struct trbe_error err;
	int status;

	open.progress = NULL;
	request->opts.stream = trbe_open_stream("the recording", &open, &err);
	if (request->opts.stream)
		counts = trbe_counts_new(request->opts.stream, NULL, &err);
	status = counts ? record(request, counts) : cli_fail("%s", err.message);
	trbe_counts_free(counts);
	trbe_close(request->opts.stream);
	return status;
}

/* Unless it is told otherwise, a profile is of the traced program; counts are of every binary. */
static int record_profile(struct request *request, const char *program)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", request->opts.pid);
	g_autofree char *running = g_file_read_link(link, NULL);
	struct trbe_profile_opts *opts = &request->profile_opts;
	int status;

	if (!opts->binary && opts->format != TRBE_PROFILE_COUNTS && !request->opts.cpus)
		opts->binary = request->opts.pid == child.pid ? program : running ?: link;
	status = profile_start(&request->profile, opts, request->converter, &request->shared) ?:
			 record_live(request);
	trbe_profile_free(request->profile);
	return status;
}

static int start_command(struct request *request, const char *program)
{
	struct trbe_record_opts *opts = &request->opts;
	const char *name = *request->command;

	if (!program && strchr(name, '/') && g_file_test(name, G_FILE_TEST_EXISTS)) {
		cli_fail("%s: not an executable file", name);
		return EXIT_CANNOT_EXECUTE;
	}
	if (!program) {
		cli_fail("%s: command not found", name);
		return EXIT_NOT_FOUND;
	}
	if (!child_start(&child, program, request->command,
			 request->shared.json || is_standard_output(opts->output)))
		return cli_fail("cannot start %s: %s", name, g_strerror(errno));
	if (!opts->pid) {
		opts->pid = child.pid;
		opts->program = program;
	}
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	g_autofree char *program = NULL;
	struct request request;
	int status = EXIT_SUCCESS;

	record_parse(&request, argc, argv);
	if (request.command) {
		program = g_find_program_in_path(*request.command);
		status = start_command(&request, program);
	}
	if (!status) {
		int command_status;

		prepare_process(child.pid && request.opts.pid != child.pid);
		if (request.profile_opts.output)
			status = record_profile(&request, program);
		else
			status = request.live ? record_live(&request) : record(&request, NULL);
		command_status = child_wait(&child);
		status = status ? status : command_status;
	}
	g_ptr_array_unref(request.functions);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "trace a command, a process or CPUs",
	.help = record_help,
	.run = run,
};
