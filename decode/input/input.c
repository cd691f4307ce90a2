// SPDX-License-Identifier: GPL-2.0
#include "decode/input/input.h"

#include <fcntl.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/input/perf/reader.h"
#include "decode/input/snapshot/arm_snapshot.h"

/* A path given by the user may be a pipe's, as with the shell's <(...). */
static int map_input(const char *path, GBytes **bytes)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int ret;

	if (fd < 0)
		return -errno;
	ret = map_descriptor(fd, bytes);
	close(fd);
	return ret;
}

static int read_folder(struct recording *recording, const char *buffer, struct trbe_error *err)
{
	int ret;

	if (is_arm_snapshot(recording->folder))
		return arm_snapshot_read(recording, buffer, err);

	ret = map_file(recording->folder, "data", &recording->file);
	if (ret)
		return set_error(
			err, ret,
			"%s: this folder has neither snapshot.ini nor a readable perf data file (%s); give a capture",
			recording->name, file_error(ret));
	return 0;
}

const char *input_name(const char *path)
{
	return g_str_equal(path, "-") ? "standard input" : path;
}

bool input_is_folder(const char *path)
{
	return !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR);
}

int map_input_file(const char *path, GBytes **file, struct trbe_error *err)
{
	bool standard_input = g_str_equal(path, "-");
	int ret;

	if (standard_input && isatty(STDIN_FILENO))
		return set_error(err, -EINVAL, "%s: this is a terminal; pipe 'perf record -o -' in",
				 input_name(path));

	ret = standard_input ? map_descriptor(STDIN_FILENO, file) : map_input(path, file);
	if (ret)
		return set_error(
			err, ret, "%s: %s; %s", input_name(path), g_strerror(-ret),
			ret == -ENOSPC ?
				"set TMPDIR to a folder with room for the capture" :
				"give the path of a readable perf.data or snapshot folder");
	return 0;
}

int recording_read(struct recording *recording, const char *path, const char *buffer,
		   struct trbe_error *err)
{
	int ret = 0;

	if (input_is_folder(path))
		recording->folder = g_strdup(path);
	else if (is_arm_snapshot_index(path))
		recording->folder = g_path_get_dirname(path);

	if (recording->folder) {
		g_clear_pointer(&recording->file, g_bytes_unref);
		ret = read_folder(recording, buffer, err);
	} else if (!recording->file) {
		ret = map_input_file(path, &recording->file, err);
	}
	if (ret || !recording->file)
		return ret;
	if (buffer)
		return set_error(
			err, -EINVAL,
			"%s: only an Arm snapshot folder has named buffers; leave out --buffer",
			recording->name);
	return perf_read(recording, err);
}
