// SPDX-License-Identifier: GPL-2.0
#include "userspace/selftest/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *without_final_slashes(const char *folder)
{
	size_t length = strlen(folder);

	while (length > 1 && folder[length - 1] == '/')
		length--;
	return g_strndup(folder, length);
}

static char *cannot_write(const char *folder, const char *cause)
{
	return g_strdup_printf(
		"%s: cannot write the bundle: %s; give a new folder on a writable disk with room",
		folder, cause);
}

static bool is_empty_folder(const char *path, const struct stat *status)
{
	g_autoptr(GDir) folder = S_ISDIR(status->st_mode) ? g_dir_open(path, 0, NULL) : NULL;

	return folder && !g_dir_read_name(folder);
}

char *bundle_check(const char *folder)
{
	g_autofree char *target = without_final_slashes(folder);
	g_autofree char *parent = g_path_get_dirname(target);
	struct stat status;
	int error = lstat(target, &status) ? errno : 0;

	if (!error && !is_empty_folder(target, &status))
		return g_strdup_printf(
			"%s: this exists, and is left as it is; give a new or empty folder",
			folder);
	if (error && error != ENOENT)
		return cannot_write(folder, g_strerror(error));
	return access(parent, W_OK | X_OK) ? cannot_write(folder, g_strerror(errno)) : NULL;
}

/* Returns an errno. */
static int write_file(const char *path, GBytes *bytes)
{
	size_t size = g_bytes_get_size(bytes);
	FILE *file = fopen(path, "wxe");
	int error = 0;

	if (!file)
		return errno;
	if (fwrite(g_bytes_get_data(bytes, NULL), 1, size, file) != size || fflush(file) ||
	    fsync(fileno(file)))
		error = errno;
	return fclose(file) && !error ? errno : error;
}

static int fill(const char *draft, GHashTable *files)
{
	GHashTableIter each;
	void *name, *bytes;
	int error = 0;

	g_hash_table_iter_init(&each, files);
	while (!error && g_hash_table_iter_next(&each, &name, &bytes)) {
		g_autofree char *path = g_build_filename(draft, name, NULL);

		error = write_file(path, bytes);
	}
	return error;
}

static void remove_file(void *name, void *bytes G_GNUC_UNUSED, void *draft)
{
	g_autofree char *path = g_build_filename(draft, name, NULL);

	unlink(path);
}

/* A folder can be renamed only over an empty one, so whatever has appeared meanwhile is safe. */
static int write_folder(const char *target, GHashTable *files)
{
	g_autofree char *draft = g_strconcat(target, ".partial-XXXXXX", NULL);
	int error;

	if (!g_mkdtemp_full(draft, 0777))
		return errno;
	error = fill(draft, files);
	if (!error && rename(draft, target))
		error = errno;
	if (error) {
		g_hash_table_foreach(files, remove_file, draft);
		rmdir(draft);
	}
	return error;
}

/* Signals wait, so that Ctrl-C leaves no draft. */
char *bundle_write(const char *folder, GHashTable *files)
{
	g_autofree char *target = without_final_slashes(folder);
	sigset_t all, before;
	int error;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	error = write_folder(target, files);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return error ? cannot_write(folder, g_strerror(error)) : NULL;
}
