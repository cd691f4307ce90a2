// SPDX-License-Identifier: GPL-2.0
/*
 * A packed capture is a perf.data folder or an Arm snapshot folder:
 *
 *	data		the perf.data, byte for byte
 *	kcore_dir/	if the capture has one
 *	symfs/		the traced machine's files, which find.c searches unasked
 *
 * It is made under another name, where there are no links, and so no path in it can lead out.
 */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/analysis/needed_images.h"
#include "decode/base/file.h"
#include "decode/image/find.h"
#include "decode/image/load.h"

#define MAX_OPEN_FOLDERS 16

struct pack {
	struct trbe_pack_opts opts;
	const char *folder; /* as the user gave it */
	char *draft;
	int files;
	struct trbe_error *err;
};

/* @path has come from path_in_root(), or is ours. */
static int write_file(struct pack *pack, const char *part, const char *path, GBytes *bytes)
{
	g_autofree char *full = g_build_filename(pack->draft, part, path, NULL);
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
	pack->files += !ret;
	return ret;
}

static int cannot_write(struct pack *pack, const char *path, int error)
{
	return set_error(pack->err, error,
			 "%s: cannot write %s: %s; give a folder on a writable disk with room",
			 pack->folder, path, g_strerror(-error));
}

static int add_file(struct pack *pack, const char *part, const char *path, GBytes *bytes)
{
	int ret = write_file(pack, part, path, bytes);

	return ret ? cannot_write(pack, path, ret) : 0;
}

static void say_missing(struct pack *pack, const struct trbe_image *image, const char *problem)
{
	if (pack->opts.missing)
		pack->opts.missing(pack->opts.context, image->name, problem);
}

/* Paths come from different times and mount namespaces, so two of them may clash in one tree. */
static bool is_clash(int error)
{
	return error == -EEXIST || error == -ENOTDIR || error == -EISDIR || error == -ENAMETOOLONG;
}

static int add_code(struct pack *pack, struct trbe_image *image)
{
	g_autofree char *path = code_file_home(image);
	g_autofree char *by_id = code_file_id_home(image);
	int ret = write_file(pack, PACKED_ROOT, path, image->bytes);

	if (is_clash(ret) && image->identified) {
		ret = write_file(pack, PACKED_ROOT, by_id, image->bytes);
		ret = ret == -EEXIST ? 0 : ret;
	}
	if (is_clash(ret))
		say_missing(pack, image, "its path does not fit among the others");
	return ret && !is_clash(ret) ? cannot_write(pack, path, ret) : 0;
}

/* One file may serve two images. */
static int add_shared(struct pack *pack, char *home, GBytes *bytes)
{
	g_autofree char *path = home;
	int ret = write_file(pack, PACKED_ROOT, path, bytes);

	return ret && !is_clash(ret) ? cannot_write(pack, path, ret) : 0;
}

static int add_debug_file(struct pack *pack, struct trbe_image *image)
{
	const struct found_file *dwarf = dwarf_file(image);
	int ret = 0;

	if (dwarf == &image->debug)
		ret = add_shared(pack, debug_file_home(image), dwarf->bytes);
	if (!ret && dwarf && find_supplement(image, dwarf))
		ret = add_shared(pack, supplement_home(image), image->supplement.bytes);
	return ret;
}

/* The kernel's code is in kcore or its debug file, a kept file is in the capture, and a jitdump has its own lines. */
static int add_image(struct pack *pack, struct trbe_image *image)
{
	if (image->kind == IMAGE_JIT)
		return image->is_kept ? 0 : add_code(pack, image);
	if (is_kernel_image(image) || image->is_kept)
		return add_debug_file(pack, image);
	return add_code(pack, image) ?: add_debug_file(pack, image);
}

static int add_kcore(struct pack *pack, const struct recording *recording)
{
	static const char *const names[] = { "kcore", "kallsyms", "modules" };
	int ret = 0;

	for (size_t i = 0; !ret && recording->folder && i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = g_build_filename(KCORE_FOLDER, names[i], NULL);
		g_autoptr(GBytes) bytes = NULL;

		if (!map_file(recording->folder, path, &bytes))
			ret = add_file(pack, "", path, bytes);
	}
	return ret;
}

static int add_capture(struct pack *pack, const struct recording *recording)
{
	GHashTableIter members;
	void *path, *bytes;
	int ret = 0;

	if (recording->file)
		return add_file(pack, "", "data", recording->file) ?: add_kcore(pack, recording);
	g_hash_table_iter_init(&members, recording->members);
	while (!ret && g_hash_table_iter_next(&members, &path, &bytes))
		ret = add_file(pack, "", path, bytes);
	return ret;
}

static int fill(struct pack *pack, struct trbe_capture *capture)
{
	g_autoptr(GArray) images = needed_images(capture, pack->opts.counts, pack->err);
	const struct needed_image *needed;
	int ret;

	if (!images)
		return -EINVAL;
	ret = add_capture(pack, capture->recording);
	for_each_item(needed, images) {
		if (needed->problem)
			say_missing(pack, needed->image, needed->problem);
		else if (!ret)
			ret = add_image(pack, needed->image);
	}
	return ret;
}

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

int trbe_pack(struct trbe_capture *capture, const char *folder, const struct trbe_pack_opts *opts,
	      struct trbe_error *err)
{
	g_autofree char *target = g_strdup(folder);
	struct pack pack = { .folder = folder, .err = err };
	g_autofree char *draft = NULL;
	int ret = copy_opts(&pack.opts, sizeof(pack.opts), opts, err);

	if (ret)
		return ret;
	if (is_live(capture->recording))
		return set_error(err, -EINVAL, "%s: a stream cannot be packed; record to a file",
				 capture->recording->name);
	for (size_t end = strlen(target); end > 1 && target[end - 1] == '/'; end--)
		target[end - 1] = '\0';
	if (!is_free(target))
		return set_error(
			err, -EEXIST,
			"%s: this exists, and is left as it is; give a new or empty folder",
			folder);

	pack.draft = draft = g_strconcat(target, ".partial-XXXXXX", NULL);
	if (!g_mkdtemp(draft))
		return cannot_write(&pack, "the folder", -errno);
	ret = fill(&pack, capture);
	if (!ret && rename(draft, target))
		ret = cannot_write(&pack, "the folder", -errno);
	if (ret)
		nftw(draft, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	return ret ?: pack.files;
}
