// SPDX-License-Identifier: GPL-2.0
/* The tool's files have no names, so that nothing is left behind however either of us ends. */
#include "decode/export/pgo/converter.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WARNINGS 5

enum {
	INPUT,
	OUTPUT,
	MESSAGES,
	FILES
};

int converter_check(const char *const *command, struct trbe_error *err)
{
	g_autofree char *path = *command ? g_find_program_in_path(*command) : NULL;

	if (!*command)
		return set_error(err, -EINVAL, "the converter's command is empty");
	if (!path)
		return set_error(
			err, -ENOENT,
			"%s: the converter was not found; install it, or convert on another machine",
			*command);
	return 0;
}

static GBytes *contents_of(int fd)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);

	return file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);
}

static char **lines_in(int fd)
{
	g_autoptr(GBytes) bytes = contents_of(fd);
	g_autofree char *text =
		g_strndup(g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes));

	return g_strsplit(g_strchomp(text), "\n", -1);
}

static bool mentions(const char *line, const char *word)
{
	return strcasestr(line, word);
}

/* llvm-profgen asks for more samples whenever some function ran seldom, but there are no more. */
static void pass_warnings_on(const char *tool, char **lines, struct reporter *reporter)
{
	for (unsigned int count = 0; *lines && count < MAX_WARNINGS; lines++) {
		if (!mentions(*lines, "warning") || mentions(*lines, "more samples"))
			continue;
		report_warning(reporter, "%s: %s", tool, *lines);
		count++;
	}
}

/* After a crash, LLVM's last lines are a backtrace. */
static const char *complaint(char **lines)
{
	const char *last = "it did not say why";

	for (; *lines; lines++) {
		if (mentions(*lines, "error"))
			return *lines;
		last = *lines;
	}
	return last;
}

/* llvm-profgen 14, which is Debian 12's default, reads only x86 code. */
static const char *remedy_for(const char *line)
{
	return mentions(line, "unsupported target") ?
		       "use a newer release of it, which reads Arm code" :
		       "write the profile unconverted, and run the tool on it";
}

static bool fill(int fd, GBytes *bytes)
{
	size_t size;
	const u8 *data = g_bytes_get_data(bytes, &size);

	for (ssize_t done = 0, step; (size_t)done < size; done += step) {
		step = pwrite(fd, data + done, size - done, done);
		if (step < 0)
			return false;
	}
	return true;
}

static GBytes *run(const char *const *command, const int *files, struct reporter *reporter,
		   struct trbe_error *err)
{
	static const int numbers[] = { [INPUT] = 3, [OUTPUT] = 4 };
	g_autoptr(GBytes) output = NULL;
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) messages = NULL;
	int status = 0;
	GPid pid;

	if (!g_spawn_async_with_pipes_and_fds(
		    NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
		    NULL, -1, files[MESSAGES], files[MESSAGES], files, numbers,
		    G_N_ELEMENTS(numbers), &pid, NULL, NULL, NULL, &error)) {
		set_error(err, -ENOEXEC, "%s", error->message);
		return NULL;
	}
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	messages = lines_in(files[MESSAGES]);
	output = contents_of(files[OUTPUT]);
	if (status || !g_bytes_get_size(output)) {
		set_error(err, -EIO, "%s %s: %s; %s", *command,
			  WIFSIGNALED(status) ? "was killed" :
			  status	      ? "failed" :
						"wrote nothing",
			  complaint(messages), remedy_for(complaint(messages)));
		return NULL;
	}
	pass_warnings_on(*command, messages, reporter);
	return g_steal_pointer(&output);
}

GBytes *converter_run(const char *const *command, GBytes *profile, struct reporter *reporter,
		      struct trbe_error *err)
{
	GBytes *output = NULL;
	int files[FILES], made;

	for (made = 0; made < FILES; made++) {
		files[made] = memfd_create("converter", MFD_CLOEXEC);
		if (files[made] < 0)
			break;
	}
	if (made == FILES && fill(files[INPUT], profile))
		output = run(command, files, reporter, err);
	else
		set_error(err, -errno, "cannot pass the profile to %s: %s", *command,
			  g_strerror(errno));
	while (made--)
		close(files[made]);
	return output;
}
