// SPDX-License-Identifier: GPL-2.0
#include "decode/image/find.h"

#include <elfutils/libdwelf.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "decode/base/file.h"
#include "decode/image/archive.h"
#include "decode/image/debuginfod.h"
#include "decode/image/kept.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define DELETED	     " (deleted)"

/* NTP keeps the wall clock's rate within one part in this many of the counter's. */
#define CLOCK_DRIFT 1000

struct search {
	struct trbe_image *image;
	accept_fn *accept;
	bool debug; /* the search is for a debug file, so a failure is not noted in the image */
	struct found_file found;
};

char *packed_root(const struct recording *recording)
{
	g_autofree char *path = NULL;
	struct stat status;

	if (!recording->folder)
		return NULL;
	/* A link could lead anywhere. */
	path = g_build_filename(recording->folder, PACKED_ROOT, NULL);
	return !lstat(path, &status) && S_ISDIR(status.st_mode) ? g_steal_pointer(&path) : NULL;
}

static bool try_opened(struct search *search)
{
	if (search->accept(search->image, &search->found))
		return true;
	found_file_clear(&search->found);
	return false;
}

static bool try_file(struct search *search, const char *root, const char *path)
{
	int ret = found_file_open(&search->found, root, path);

	if (ret && !search->debug)
		image_fail(search->image, TRBE_CAUSE_MISSING_IMAGE, "%s%s: %s", root ?: "", path,
			   file_error(ret));
	return !ret && try_opened(search);
}

static bool try_memory(struct search *search, GBytes *bytes)
{
	search->found = found_file_in_memory(bytes);
	return try_opened(search);
}

static bool try_roots(struct search *search, const char *name)
{
	const struct image_source *source = search->image->source;
	g_autofree char *path = path_in_root(name);

	return (source->symfs && try_file(search, source->symfs, path)) ||
	       (source->packed && try_file(search, source->packed, path));
}

/*
 * Tries this machine's own path too, so it is only for files that a build ID or checksum verifies.
 */
static bool try_anywhere(struct search *search, const char *path)
{
	return try_roots(search, path) || try_file(search, NULL, path);
}

/* Whether the capture has a way to tell the image's file from any other. */
static bool is_verifiable(const struct trbe_image *image)
{
	return image->build_id.size || image->checksum;
}

static bool is_same_build(const struct trbe_image *image, Elf *elf)
{
	struct build_id id = read_build_id(elf);

	return image->checksum ? image->checksum == code_checksum(elf) :
				 same_build_id(&id, &image->build_id);
}

/* Tries a file that may well be another one, which is then no reason for a failure. */
static bool try_if_same_build(struct search *search, const char *root, const char *path)
{
	if (!is_verifiable(search->image) || found_file_open(&search->found, root, path))
		return false;
	if (is_same_build(search->image, search->found.elf))
		return try_opened(search);
	found_file_clear(&search->found);
	return false;
}

static bool have_one_name(const char *a, const char *b)
{
	g_autofree char *left = g_path_get_basename(a), *right = g_path_get_basename(b);

	return g_str_equal(left, right);
}

/* If the capture cannot tell its files apart, the user's word is taken for one of the same name. */
static bool try_given(struct search *search)
{
	const struct trbe_image *image = search->image;

	for (char **path = image->source->binaries; path && *path; path++)
		if (is_verifiable(image) ? try_if_same_build(search, NULL, *path) :
					   !image->replaced && have_one_name(*path, image->name) &&
						   try_file(search, NULL, *path))
			return true;
	return false;
}

/* Some recorders pad a short ID, so all its bytes are taken. */
static char *loose_key(const struct build_id *id)
{
	return g_base64_encode(id->bytes, sizeof(id->bytes));
}

/* For each build ID as text, the names of the files at the top of @folder that have it. */
static GHashTable *list_loose_files(const char *folder)
{
	GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						  (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
	const char *name;

	while (entries && (name = g_dir_read_name(entries))) {
		g_autofree char *key = NULL;
		struct found_file file;
		struct build_id id;

		if (found_file_open(&file, folder, name))
			continue;
		id = read_build_id(file.elf);
		found_file_clear(&file);
		key = loose_key(&id);
		if (!g_hash_table_contains(files, key))
			g_hash_table_insert(files, g_strdup(key),
					    g_ptr_array_new_with_free_func(g_free));
		g_ptr_array_add(g_hash_table_lookup(files, key), g_strdup(name));
	}
	return files;
}

/* People copy the files that they need into one folder, under any names. */
static bool try_loose(struct search *search)
{
	const struct trbe_image *image = search->image;
	struct image_source *source = (struct image_source *)image->source;
	g_autofree char *key = loose_key(&image->build_id);
	const GPtrArray *names;

	if (!source->symfs || !is_verifiable(image))
		return false;
	if (g_once_init_enter(&source->loose_files))
		g_once_init_leave(&source->loose_files, list_loose_files(source->symfs));
	names = g_hash_table_lookup(source->loose_files, key);
	for (guint i = 0; names && i < names->len; i++)
		if (try_if_same_build(search, source->symfs, names->pdata[i]))
			return true;
	return false;
}

/* perf keeps its cache in the home folder, or in the symfs if it is given one. */
static bool try_perf_cache(struct search *search, const char *ending)
{
	g_autofree char *cache = perf_cache_folder();
	g_autofree char *own = build_id_path(&search->image->build_id, cache, ending);
	g_autofree char *in_root = build_id_path(&search->image->build_id, "/.debug", ending);

	return try_roots(search, in_root) ||
	       (g_file_test(own, G_FILE_TEST_EXISTS) && try_file(search, NULL, own));
}

static bool try_build_id(struct search *search)
{
	struct trbe_image *image = search->image;
	g_autofree char *path = NULL;

	if (try_loose(search))
		return true;
	if (!image->build_id.size)
		return false;
	path = build_id_path(&image->build_id, DEBUG_FOLDER, search->debug ? ".debug" : "");
	return try_anywhere(search, path) || (search->debug && try_perf_cache(search, "/debug")) ||
	       try_perf_cache(search, image->kind == IMAGE_VDSO ? "/vdso" : "/elf");
}

static bool try_debuginfod(struct search *search)
{
	g_autofree char *path = fetch_by_build_id(search->image, search->debug);

	return path && try_file(search, NULL, path);
}

static bool recorded_here(const struct recording *recording)
{
	struct utsname host;

	if (is_live(recording))
		return true;
	return !uname(&host) && !g_strcmp0(recording->hostname, host.nodename) &&
	       !g_strcmp0(recording->release, host.release) &&
	       !g_strcmp0(recording->arch, host.machine);
}

static s64 nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/*
 * The latest that the wall clock can have read at a time on perf's clock, going by how far the
 * counter has run since. A reboot or a suspend only makes it later. INT64_MAX if it is not known.
 */
static s64 wall_time(const struct recording *recording, u64 time)
{
	u64 now = 0;

#ifdef __aarch64__
	asm volatile("mrs %0, cntvct_el0" : "=r"(now));
#endif
	if (!recording->clock.is_short || now < recording->clock.cycles)
		return INT64_MAX;
	now = counter_time(recording, now);
	if (!time || now < time)
		return INT64_MAX;
	return g_get_real_time() * 1000 - (s64)(now - time - (now - time) / CLOCK_DRIFT);
}

/* The times of these files come from another machine's clock. */
static bool is_remote(const struct statfs *fs)
{
	static const u32 types[] = { NFS_SUPER_MAGIC, V9FS_MAGIC, FUSE_SUPER_MAGIC,
				     SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC };

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if ((u32)fs->f_type == types[i])
			return true;
	return false;
}

/* Returns how the file of the image's name is known not to be the one that ran, or NULL. */
static const char *sign_of_change(const struct trbe_image *image)
{
	const struct recording *recording = image->source->recording;
	struct stat file, capture;
	struct statfs fs;

	if (stat(image->name, &file) || statfs(image->name, &fs))
		return NULL;
	/* On overlayfs, stat() and the mapping may give different inode numbers. */
	if (image->inode && image->inode != file.st_ino && fs.f_type != OVERLAYFS_SUPER_MAGIC)
		return "is not the file that was mapped";
	if (image->kind != IMAGE_FILE)
		return NULL;
	/* A copy may keep the time of its last write, but not the time of its last change. */
	if (recording->file && !stat(recording->name, &capture) && !S_ISFIFO(capture.st_mode) &&
	    MAX(nanoseconds(file.st_mtim), nanoseconds(file.st_ctim)) >
		    nanoseconds(capture.st_mtim))
		return "has changed since the recording";
	if (!is_remote(&fs) &&
	    nanoseconds(file.st_ctim) > wall_time(recording, image->first_mapped))
		return "has changed since it was mapped";
	return NULL;
}

/* Takes this machine's file only if it is the same build, or if the capture was recorded here. */
static bool try_host(struct search *search, const char *path)
{
	struct trbe_image *image = search->image;
	const char *change;

	if (image->source->symfs)
		return false;
	if (!recorded_here(image->source->recording)) {
		if (try_if_same_build(search, NULL, path))
			return true;
		image_fail(image, TRBE_CAUSE_MISSING_IMAGE, "it is another machine's file");
		return false;
	}
	change = is_verifiable(image) ? NULL : sign_of_change(image);
	if (change)
		image_fail(image, TRBE_CAUSE_MISMATCHED_IMAGE, "%s %s", path, change);
	return !change && try_file(search, NULL, path);
}

static bool try_own_vdso(struct search *search)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel passes it. */
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	g_autoptr(GBytes) bytes = NULL;

	if (!header || !recorded_here(search->image->source->recording)) {
		image_fail(search->image, TRBE_CAUSE_MISSING_IMAGE, "it is another machine's vDSO");
		return false;
	}
	bytes = g_bytes_new(header,
			    header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	return try_memory(search, bytes);
}

static bool search_vdso(struct search *search)
{
	GBytes *carried = search->image->source->recording->vdso;

	return (carried && try_memory(search, carried)) || try_roots(search, search->image->name) ||
	       try_own_vdso(search) || try_build_id(search);
}

/* The image's path without the suffix that the kernel adds to the name of a deleted file. */
static char *former_path(const struct trbe_image *image)
{
	size_t suffix = g_str_has_suffix(image->name, DELETED) ? strlen(DELETED) : 0;

	return g_strndup(image->name, strlen(image->name) - suffix);
}

static bool try_kept(struct search *search)
{
	struct trbe_image *image = search->image;
	GBytes *file = kept_file(image->source->kept, &image->build_id, image->checksum);

	image->is_kept = file && try_memory(search, file);
	return image->is_kept;
}

/* simpleperf names a library in an APK itself, and gives offsets within it. */
static bool try_member(struct search *search, const char *root)
{
	const char *name = search->image->name, *mark = strstr(name, MEMBER_MARK);
	g_autofree char *path = mark && root ? g_strndup(name, mark - name) : NULL;
	g_autoptr(GBytes) archive = NULL, member = NULL;

	if (path && !map_file(root, path, &archive))
		member = archive_member(archive, mark + strlen(MEMBER_MARK));
	return member && try_memory(search, member);
}

/* A counts file lists the kernel as it does any other file. */
static bool try_given_kernel(struct search *search)
{
	const struct trbe_image *image = search->image;

	return image->source->vmlinux && g_str_has_prefix(image->name, KERNEL_NAME) &&
	       try_if_same_build(search, NULL, image->source->vmlinux);
}

static bool search_file(struct search *search)
{
	struct trbe_image *image = search->image;
	g_autofree char *path = former_path(image);
	bool deleted = !g_str_equal(path, image->name);

	if (try_given(search) || try_given_kernel(search) ||
	    try_member(search, image->source->symfs))
		return true;
	if (is_verifiable(image))
		return try_roots(search, path) || try_host(search, path) || try_kept(search) ||
		       try_build_id(search);

	if (image->replaced || deleted)
		image_fail(image, TRBE_CAUSE_MISSING_IMAGE,
			   "the file was %s, and the capture has no build ID to know a copy by",
			   deleted ? "deleted" : "replaced");
	return !image->replaced &&
	       (try_roots(search, image->name) || (!deleted && try_host(search, path)));
}

static bool accept_code(struct trbe_image *image, const struct found_file *file)
{
	return archive_accepts(image, file) || image_accepts(image, file);
}

void find_code_file(struct trbe_image *image)
{
	struct search search = { .image = image, .accept = accept_code };

	take_listed_build_id(image);
	if ((image->kind == IMAGE_VDSO ? search_vdso(&search) : search_file(&search)) ||
	    try_debuginfod(&search))
		image_take(image, &search.found);
}

static bool accept_any(struct trbe_image *image G_GNUC_UNUSED,
		       const struct found_file *file G_GNUC_UNUSED)
{
	return true;
}

static bool try_beside_capture(struct search *search)
{
	const struct recording *recording = search->image->source->recording;
	g_autofree char *folder = g_path_get_dirname(recording->name);
	g_autofree char *name = g_path_get_basename(search->image->name);
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return !is_live(recording) && try_file(search, NULL, path);
}

bool find_jitdump(struct trbe_image *image, struct found_file *file)
{
	struct search search = { .image = image, .accept = accept_any };

	if (!search_file(&search) &&
	    (image->replaced || image->failure != TRBE_CAUSE_MISSING_IMAGE ||
	     !try_beside_capture(&search)))
		return false;
	*file = search.found;
	return true;
}

/* The name in .gnu_debuglink, and the checksum of that file. */
static const char *debug_link(const struct trbe_image *image, GElf_Word *crc)
{
	const char *name = image->elf ? dwelf_elf_gnu_debuglink(image->elf, crc) : NULL;

	return name && !strchr(name, '/') ? name : NULL;
}

static bool accept_debug(struct trbe_image *image, const struct found_file *file)
{
	struct build_id id = read_build_id(file->elf);
	GElf_Word crc;

	if (!find_section(file->elf, ".debug_line") &&
	    (!find_section(file->elf, ".symtab") || !image->elf ||
	     find_section(image->elf, ".symtab")))
		return false;
	if (image->build_id.size)
		return same_build_id(&id, &image->build_id);
	return debug_link(image, &crc) && crc == crc32_z(0, g_bytes_get_data(file->bytes, NULL),
							 g_bytes_get_size(file->bytes));
}

/* The places that GDB uses, of which the first is where a packed capture has it. */
static GStrv debug_link_paths(const struct trbe_image *image)
{
	g_autofree char *path = former_path(image);
	g_autofree char *folder = g_path_get_dirname(path);
	GStrv paths = g_new0(char *, 4);
	GElf_Word crc;
	const char *link = debug_link(image, &crc);

	if (link) {
		paths[0] = g_build_filename(DEBUG_FOLDER, folder, link, NULL);
		paths[1] = g_build_filename(folder, link, NULL);
		paths[2] = g_build_filename(folder, ".debug", link, NULL);
	}
	return paths;
}

static bool try_each(struct search *search, GStrv paths)
{
	for (; *paths; paths++)
		if (try_anywhere(search, *paths))
			return true;
	return false;
}

void find_debug_file(struct trbe_image *image)
{
	struct search search = { .image = image, .accept = accept_debug, .debug = true };
	g_auto(GStrv) linked = debug_link_paths(image);

	if (try_given(&search) || try_build_id(&search) || try_each(&search, linked) ||
	    (image->kind == IMAGE_MODULE && image->name[0] == '/' &&
	     try_anywhere(&search, image->name)) ||
	    try_debuginfod(&search))
		image->debug = search.found;
}

static bool accept_module(struct trbe_image *image, const struct found_file *file)
{
	return is_relocatable(file->elf) && is_same_build(image, file->elf);
}

void find_module(struct trbe_image *image)
{
	struct search search = { .image = image, .accept = accept_module, .debug = true };

	if (try_given(&search) || (image->name[0] == '/' && try_anywhere(&search, image->name)) ||
	    try_build_id(&search) || try_debuginfod(&search))
		image->debug = search.found;
}

static bool accept_same_build(struct trbe_image *image, const struct found_file *file)
{
	return is_same_build(image, file->elf);
}

/* The section holds a path, a zero and a build ID. */
const struct found_file *find_supplement(struct trbe_image *image, const struct found_file *dwarf)
{
	Elf_Data *link = elf_rawdata(find_section(dwarf->elf, ".gnu_debugaltlink"), NULL);
	size_t length = link && link->d_buf ? strnlen(link->d_buf, link->d_size) + 1 : SIZE_MAX;
	struct trbe_image wanted = { .source = image->source, .name = "" };
	struct search search = { .image = &wanted, .accept = accept_same_build, .debug = true };

	if (!link || length >= link->d_size)
		return NULL;
	if (image->supplement.elf)
		return &image->supplement;
	wanted.build_id = build_id_from_bytes((u8 *)link->d_buf + length, link->d_size - length);
	if (!try_anywhere(&search, link->d_buf) && !try_build_id(&search) &&
	    !try_debuginfod(&search))
		return NULL;
	image->supplement = search.found;
	return &image->supplement;
}

char *supplement_home(const struct trbe_image *image)
{
	struct build_id id = read_build_id(image->supplement.elf);

	return build_id_path(&id, DEBUG_FOLDER, ".debug");
}

void find_vmlinux(struct trbe_image *image, accept_fn *accept)
{
	const char *release = image->source->recording->release ?: "";
	struct search search = { .image = image, .accept = accept, .debug = true };
	g_auto(GStrv) usual = g_new0(char *, 6);

	usual[0] = g_strdup("/vmlinux");
	usual[1] = g_strdup_printf(DEBUG_FOLDER "/boot/vmlinux-%s", release);
	usual[2] = g_strdup_printf(DEBUG_FOLDER "/lib/modules/%s/vmlinux", release);
	usual[3] = g_strdup_printf("/boot/vmlinux-%s", release);
	usual[4] = g_strdup_printf("/lib/modules/%s/build/vmlinux", release);

	if (image->source->vmlinux ? try_file(&search, NULL, image->source->vmlinux) :
				     try_given(&search) || try_build_id(&search) ||
					     try_each(&search, usual) || try_debuginfod(&search))
		image->debug = search.found;
}

bool is_given(const struct trbe_image *image)
{
	const char *const *given = (const char *const *)image->source->binaries;

	return !given || (image->file.path && g_strv_contains(given, image->file.path)) ||
	       (image->debug.path && g_strv_contains(given, image->debug.path));
}

char *code_file_id_home(const struct trbe_image *image)
{
	return image->build_id.size ? build_id_path(&image->build_id, DEBUG_FOLDER, "") : NULL;
}

char *code_file_home(const struct trbe_image *image)
{
	g_autofree char *path = former_path(image);

	/* Only a build ID that the capture itself gives can be used to find the file again. */
	if (image->identified && (image->replaced || !g_str_equal(path, image->name)))
		return code_file_id_home(image);
	return path_in_root(image->checksum ? path : image->name);
}

char *debug_file_home(const struct trbe_image *image)
{
	g_auto(GStrv) linked = debug_link_paths(image);

	if (image->kind == IMAGE_KERNEL)
		return g_strdup("/vmlinux");
	return image->build_id.size ? build_id_path(&image->build_id, DEBUG_FOLDER, ".debug") :
				      path_in_root(linked[0]);
}
