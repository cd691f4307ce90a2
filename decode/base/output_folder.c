// SPDX-License-Identifier: GPL-2.0
#include "decode/base/output_folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/file.h"

#define MAX_OPEN_FOLDERS 16

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
			int type G_GNUC_UNUSED, struct FTW *where G_GNUC_UNUSED)
{
	remove(path);
	return 0;
}

static bool is_free(const char *path)
{
	g_autoptr(GDir) folder = NULL;
	struct stat status;

	if (lstat(path, &status))
		return true;
	folder = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
	return folder && !g_dir_read_name(folder);
}

int output_folder_fail(struct output_folder *folder, const char *path, int code)
{
	return set_error(folder->err, code,
			 "%s: cannot write %s: %s; give a folder on a writable disk with room",
			 folder->name, path, g_strerror(-code));
}

int output_folder_open(struct output_folder *folder, const char *name, struct trbe_error *err)
{
	g_autofree char *target = g_strdup(name), *draft = NULL;

	*folder = (struct output_folder){ .name = name, .err = err };
	for (size_t end = strlen(target); end > 1 && target[end - 1] == '/'; end--)
		target[end - 1] = '\0';
	if (!is_free(target))
		return set_error(
			err, -EEXIST,
			"%s: this exists, and is left as it is; give a new or empty folder", name);
	draft = g_strconcat(target, ".partial-XXXXXX", NULL);
	if (!g_mkdtemp(draft))
		return output_folder_fail(folder, "the folder", -errno);
	folder->target = g_steal_pointer(&target);
	folder->draft = g_steal_pointer(&draft);
	return 0;
}

int output_folder_write(struct output_folder *folder, const char *path, GBytes *bytes)
{
	g_autofree char *full = g_build_filename(folder->draft, path, NULL);
	g_autofree char *parent = g_path_get_dirname(full);
	int fd, ret;

	if (g_mkdir_with_parents(parent, 0777))
		return -errno;
	fd = open(full, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return -errno;
	ret = write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
	if (!ret && fsync(fd))
		ret = -errno;
	close(fd);
	folder->files += !ret;
	return ret;
}

int output_folder_add(struct output_folder *folder, const char *path, GBytes *bytes)
{
	int ret = output_folder_write(folder, path, bytes);

	return ret ? output_folder_fail(folder, path, ret) : 0;
}

int output_folder_close(struct output_folder *folder, int status)
{
	if (!status && rename(folder->draft, folder->target))
		status = output_folder_fail(folder, "the folder", -errno);
	if (status)
		nftw(folder->draft, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	g_free(folder->draft);
	g_free(folder->target);
	return status;
}
