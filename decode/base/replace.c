// SPDX-License-Identifier: GPL-2.0
#include "decode/base/replace.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/file.h"

/* Captures, programs, dumps and archives of them all have a zero byte well before this. */
#define START_SIZE 65536

bool starts_as_perf_data(GBytes *start)
{
	size_t size;
	const char *data = g_bytes_get_data(start, &size);

	return size >= strlen("PERFILE2") && !memcmp(data, "PERFILE2", strlen("PERFILE2"));
}

static int read_start(const char *path, GBytes **start)
{
	g_autofree char *data = g_malloc(START_SIZE);
	int fd = open_file(NULL, path);
	ssize_t size;

	if (fd < 0)
		return fd;
	size = pread(fd, data, START_SIZE, 0);
	if (size < 0)
		size = -errno;
	close(fd);
	if (size < 0)
		return (int)size;
	*start = g_bytes_new(data, size);
	return 0;
}

static bool is_text(GBytes *start)
{
	size_t size;
	const char *data = g_bytes_get_data(start, &size);

	return !size || !memchr(data, 0, size);
}

/* The text in a capture's folder is an Arm snapshot's INI files, and the lists beside a kcore. */
static bool is_text_of_capture(const char *path)
{
	g_autofree char *real = realpath(path, NULL) ?: g_strdup(path);
	g_autofree char *folder = g_path_get_dirname(real);
	g_autofree char *index = g_build_filename(folder, "snapshot.ini", NULL);
	g_autofree char *lower = g_ascii_strdown(real, -1);

	return g_str_has_suffix(folder, "/kcore_dir") ||
	       (g_str_has_suffix(lower, ".ini") && g_file_test(index, G_FILE_TEST_EXISTS));
}

static int refuse(const char *path, const char *what, struct trbe_error *err)
{
	return set_error(err, -EINVAL,
			 "%s: this is %s, and is left as it is; name another output, or remove it",
			 path, what);
}

int output_may_replace(const char *path, bool (*is_earlier)(GBytes *start), struct trbe_error *err)
{
	g_autoptr(GBytes) start = NULL;
	struct stat status;

	if (g_str_equal(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    !status.st_size)
		return 0;
	if (is_text_of_capture(path))
		return refuse(path, "part of a capture", err);
	/* A capture by root cannot be read, and a new capture only renames it. */
	if (read_start(path, &start))
		return is_earlier == starts_as_perf_data ?
			       0 :
			       refuse(path, "a file that cannot be read", err);
	if (is_earlier && is_earlier(start))
		return 0;
	if (starts_as_perf_data(start))
		return refuse(path, "a capture", err);
	return is_text(start) ? 0 : refuse(path, "a binary file of another kind", err);
}
