// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "decode/base/build_id.h"
#include "decode/image/jit.h"
#include "userspace/aux-reader/host.h"

#define MAX_KEPT_SIZE (512 * MIB)

/* A file's times may be behind by one tick of the kernel's clock. */
#define TICK_NS 10000000

/* One version of one file. */
struct file {
	dev_t device;
	ino_t inode;
	s64 changed;
	u64 checksum; /* 0 if it needs none */
	bool is_elf, kept;
};

struct files {
	struct outbox *outbox;
	GMutex lock;
	GHashTable *known;
	size_t kept_size;
};

static guint hash_file(const void *item)
{
	const struct file *file = item;

	return hash_pair(file->device, file->inode);
}

static gboolean same_file(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	return a->device == b->device && a->inode == b->inode;
}

struct files *files_new(struct outbox *outbox)
{
	struct files *files = g_new0(struct files, 1);

	elf_version(EV_CURRENT);
	files->outbox = outbox;
	g_mutex_init(&files->lock);
	files->known = g_hash_table_new_full(hash_file, same_file, g_free, NULL);
	return files;
}

void files_free(struct files *files)
{
	g_hash_table_unref(files->known);
	g_mutex_clear(&files->lock);
	g_free(files);
}

static s64 change_time(const struct stat *status)
{
	return status->st_ctim.tv_sec * 1000000000LL + status->st_ctim.tv_nsec;
}

/* On overlayfs, stat() and the mapping may give different inode numbers. */
static bool is_mapped_file(const char *path, const struct proc_mapping *mapping, bool by_name,
			   struct stat *status)
{
	struct statfs fs;

	if (stat(path, status) || !S_ISREG(status->st_mode))
		return false;
	return status->st_ino == mapping->inode ||
	       (by_name && !statfs(path, &fs) && fs.f_type == OVERLAYFS_SUPER_MAGIC);
}

/* The first three work only while the process lives, and the first only with privilege. */
static char *find_file(int tid, const struct proc_mapping *mapping, struct stat *status)
{
	g_auto(GStrv) paths = g_new0(char *, 5);

	paths[0] = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
				   mapping->end);
	paths[1] = g_strdup_printf("/proc/%d/exe", tid);
	paths[2] = g_strdup_printf("/proc/%d/root%s", tid, mapping->name);
	paths[3] = g_strdup(mapping->name);
	for (int i = 0; paths[i]; i++)
		if (is_mapped_file(paths[i], mapping, i >= 2, status))
			return g_strdup(paths[i]);
	return NULL;
}

static bool is_unchanged(int fd, const struct stat *status)
{
	struct stat now;

	return !fstat(fd, &now) && now.st_ino == status->st_ino &&
	       change_time(&now) == change_time(status);
}

/* The file is read and not mapped, since it may be cut short at any moment. */
static int examine(const char *path, const struct stat *status, struct file *file)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;
	Elf *elf;

	if (fd < 0)
		return -errno;
	elf = elf_begin(fd, ELF_C_READ, NULL);
	file->is_elf = elf_kind(elf) == ELF_K_ELF;
	if (file->is_elf && !read_uncut_build_id(elf).size)
		file->checksum = code_checksum(elf);
	elf_end(elf);
	ret = is_unchanged(fd, status) ? 0 : -ESTALE;
	close(fd);
	return ret;
}

static int describe(struct files *files, const char *path, const struct stat *status,
		    struct file *file)
{
	const struct file *known;
	bool is_known;
	int ret;

	*file = (struct file){ .device = status->st_dev, .inode = status->st_ino };
	g_mutex_lock(&files->lock);
	known = g_hash_table_lookup(files->known, file);
	is_known = known && known->changed == change_time(status);
	if (is_known)
		*file = *known;
	g_mutex_unlock(&files->lock);
	if (is_known)
		return 0;

	file->changed = change_time(status);
	ret = examine(path, status, file);
	if (ret)
		return ret;
	g_mutex_lock(&files->lock);
	g_hash_table_add(files->known, g_memdup2(file, sizeof(*file)));
	g_mutex_unlock(&files->lock);
	return 0;
}

static bool may_be_program(const struct proc_mapping *mapping)
{
	return mapping->inode && mapping->name[0] == '/' && !is_jitdump_name(mapping->name);
}

/* Once the process has gone, only the file's times can show that it is still what was mapped. */
static bool is_as_mapped(struct files *files, int tid, const struct file *file, u64 time)
{
	s64 age = (s64)(outbox_now(files->outbox) - time);

	return host_has("/proc/%d/exe", tid) ||
	       file->changed + TICK_NS < g_get_real_time() * 1000 - age;
}

void files_identify(struct files *files, int pid, int tid, const struct proc_mapping *mapping,
		    u64 time)
{
	struct code_body body = {
		.kind = CODE_CHECKSUM,
		.pid = pid,
		.begin = time,
		.address = mapping->start,
		.size = mapping->inode,
	};
	g_autofree char *path = NULL;
	struct file file = { 0 };
	struct stat status;
	int ret;

	if (!may_be_program(mapping))
		return;
	path = find_file(tid, mapping, &status);
	ret = path ? describe(files, path, &status, &file) : -ENOENT;
	/* What the process mapped may have been renamed over, or be in another mount namespace. */
	if (ret == -ENOENT && !access(mapping->name, F_OK))
		ret = -ESTALE;
	if (!ret && !is_as_mapped(files, tid, &file, time))
		ret = -ESTALE;
	body.value = file.checksum;
	body.flags = ret ? CODE_UNKNOWN : 0;
	if (ret == -ESTALE || (!ret && file.checksum))
		outbox_add(files->outbox, &body, NULL, 0);
}

/* Returns whether the caller is the one to copy it. */
static bool claim(struct files *files, const struct file *file, size_t size)
{
	struct file *known;
	bool claimed;

	g_mutex_lock(&files->lock);
	known = g_hash_table_lookup(files->known, file);
	claimed = !known->kept && size <= MAX_KEPT_SIZE - files->kept_size;
	if (claimed) {
		known->kept = true;
		files->kept_size += size;
	}
	g_mutex_unlock(&files->lock);
	return claimed;
}

/* A copy that was torn by a write will not have the build ID or the checksum that is asked for. */
void files_keep(struct files *files, int tid, const struct proc_mapping *mapping)
{
	g_autofree char *path = NULL, *bytes = NULL;
	struct stat status, named;
	struct file file;
	gsize size;

	if (!may_be_program(mapping))
		return;
	path = find_file(tid, mapping, &status);
	if (!path || (!stat(mapping->name, &named) && named.st_dev == status.st_dev &&
		      named.st_ino == status.st_ino))
		return;
	if (describe(files, path, &status, &file) || !file.is_elf ||
	    !claim(files, &file, status.st_size) || !g_file_get_contents(path, &bytes, &size, NULL))
		return;
	outbox_add_parts(files->outbox, &(struct code_body){ .kind = CODE_FILE, .size = size },
			 (const u8 *)bytes);
}
