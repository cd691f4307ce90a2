// SPDX-License-Identifier: GPL-2.0
/*
 * A packed capture is a perf.data folder or an Arm snapshot folder:
 *
 *	data		the perf.data, byte for byte
 *	kcore_dir/	if the capture has one
 *	symfs/		the traced machine's files, which find.c searches unasked
 */
#include "decode/analysis/needed_images.h"
#include "decode/base/file.h"
#include "decode/base/output_folder.h"
#include "decode/image/find.h"
#include "decode/image/load.h"

struct pack {
	struct trbe_pack_opts opts;
	struct output_folder folder;
};

/* @path has come from path_in_root(). */
static int write_in_root(struct pack *pack, const char *path, GBytes *bytes)
{
	g_autofree char *full = g_build_filename(PACKED_ROOT, path, NULL);

	return output_folder_write(&pack->folder, full, bytes);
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
	int ret = write_in_root(pack, path, image->bytes);

	if (is_clash(ret) && image->identified) {
		ret = write_in_root(pack, by_id, image->bytes);
		ret = ret == -EEXIST ? 0 : ret;
	}
	if (is_clash(ret))
		say_missing(pack, image, "its path does not fit among the others");
	return ret && !is_clash(ret) ? output_folder_fail(&pack->folder, path, ret) : 0;
}

/* One file may serve two images. */
static int add_shared(struct pack *pack, char *home, GBytes *bytes)
{
	g_autofree char *path = home;
	int ret = write_in_root(pack, path, bytes);

	return ret && !is_clash(ret) ? output_folder_fail(&pack->folder, path, ret) : 0;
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
			ret = output_folder_add(&pack->folder, path, bytes);
	}
	return ret;
}

static int add_capture(struct pack *pack, const struct recording *recording)
{
	GHashTableIter members;
	void *path, *bytes;
	int ret = 0;

	if (recording->file)
		return output_folder_add(&pack->folder, "data", recording->file) ?:
			       add_kcore(pack, recording);
	g_hash_table_iter_init(&members, recording->members);
	while (!ret && g_hash_table_iter_next(&members, &path, &bytes))
		ret = output_folder_add(&pack->folder, path, bytes);
	return ret;
}

static int fill(struct pack *pack, struct trbe_capture *capture)
{
	g_autoptr(GArray) images = needed_images(capture, pack->opts.counts, pack->folder.err);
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

int trbe_pack(struct trbe_capture *capture, const char *folder, const struct trbe_pack_opts *opts,
	      struct trbe_error *err)
{
	struct pack pack;
	int ret = copy_opts(&pack.opts, sizeof(pack.opts), opts, err);

	if (ret)
		return ret;
	if (is_live(capture->recording))
		return set_error(err, -EINVAL, "%s: a stream cannot be packed; record to a file",
				 capture->recording->name);
	ret = output_folder_open(&pack.folder, folder, err);
	if (!ret)
		ret = output_folder_close(&pack.folder, fill(&pack, capture));
	return ret ?: pack.folder.files;
}
