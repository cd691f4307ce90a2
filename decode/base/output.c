// SPDX-License-Identifier: GPL-2.0
#include "decode/base/output.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_regular(const char *path, int standard_fd, struct stat *status)
{
	return !(g_str_equal(path, "-") ? fstat(standard_fd, status) : stat(path, status)) &&
	       S_ISREG(status->st_mode);
}

static bool is_inside(const char *path, const char *folder)
{
	g_autofree char *inner = realpath(path, NULL);
	g_autofree char *outer = realpath(folder, NULL);

	return inner && outer && g_str_has_prefix(inner, outer) && inner[strlen(outer)] == '/';
}

int output_file_spares(const char *path, const char *input, struct trbe_error *err)
{
	struct stat out, in;

	if (!is_regular(path, STDOUT_FILENO, &out))
		return 0;
	if (is_regular(input, STDIN_FILENO, &in) && in.st_dev == out.st_dev &&
	    in.st_ino == out.st_ino)
		return set_error(err, -EINVAL, "%s: this is an input; name another output", path);
	if (is_inside(path, input))
		return set_error(err, -EINVAL,
				 "%s: this file is part of the input %s; name another output", path,
				 input);
	return 0;
}

static int cannot_write(const struct output_file *file, int code, struct trbe_error *err)
{
	return set_error(err, -code, "cannot write %s: %s; %s", file->name, g_strerror(code),
			 code == ENOSPC || code == EDQUOT ? "make room, or name another output" :
							    "name another output");
}

/* A file without a name vanishes if we are killed. Not every file system can make one. */
static int open_unnamed(const char *folder)
{
	if (access("/proc/self/fd", X_OK))
		return -1;
	return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

static int give_name(int fd, const char *name)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);

	return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

static int open_temporary(struct output_file *file, const char *path, const struct stat *old)
{
	g_autofree char *unique = g_uuid_string_random();
	g_autofree char *folder = NULL;
	g_autofree char *name = NULL;
	int fd;

	/* A rename would get around the old file's permissions. */
	if (old && access(path, W_OK))
		return -1;
	file->target = realpath(path, NULL) ?: g_strdup(path);
	folder = g_path_get_dirname(file->target);
	name = g_strdup_printf("%s/trbe-%s.part", folder, unique);
	fd = open_unnamed(folder);
	file->unnamed = fd >= 0;
	if (fd < 0)
		fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return -1;
	if (old)
		fchmod(fd, old->st_mode & 0777);
	file->temporary = g_steal_pointer(&name);
	return fd;
}

static int open_descriptor(struct output_file *file, const char *path)
{
	struct stat old;

	if (g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (stat(path, &old))
		return errno == ENOENT && *path ? open_temporary(file, path, NULL) : -1;
	/* A descriptor's name must not be replaced, even if it leads to a regular file. */
	if (!S_ISREG(old.st_mode) || g_str_equal(path, "/dev/stderr") ||
	    g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/"))
		return open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	return open_temporary(file, path, &old);
}

struct output_file *output_file_open(const char *path, struct trbe_error *err)
{
	g_autoptr(output_file_t) file = g_new0(struct output_file, 1);
	int fd;

	file->name = g_strdup(g_str_equal(path, "-") ? "standard output" : path);
	fd = open_descriptor(file, path);
	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (file->stream)
		return g_steal_pointer(&file);

	cannot_write(file, errno, err);
	if (fd >= 0)
		close(fd);
	return NULL;
}

int output_file_commit(struct output_file *file, struct trbe_error *err)
{
	FILE *stream = g_steal_pointer(&file->stream);
	int code = 0;

	if (fflush(stream) || ferror(stream))
		code = errno ?: EIO;
	if (!code && file->unnamed && give_name(fileno(stream), file->temporary))
		code = errno;
	if (fclose(stream) && !code)
		code = errno;
	if (!code && file->temporary && rename(file->temporary, file->target))
		code = errno;
	if (code)
		return cannot_write(file, code, err);
	g_clear_pointer(&file->temporary, g_free);
	return 0;
}

void output_file_free(struct output_file *file)
{
	if (!file)
		return;
	if (file->stream)
		fclose(file->stream);
	if (file->temporary)
		unlink(file->temporary);
	g_free(file->temporary);
	g_free(file->target);
	g_free(file->name);
	g_free(file);
}
