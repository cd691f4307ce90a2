// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "decode/base/build_id.h"
#include "decode/base/file.h"
#include "decode/image/jit.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

#define MAX_KEPT_SIZE (512 * MIB)

/* A file's times may be behind by one tick of the kernel's clock. */
#define TICK_NS 10000000

/* One version of one file. */
struct file {
	dev_t device;
	ino_t inode;
	s64 changed, written;
	u64 checksum; /* 0 if it needs none */
	bool is_elf, kept;
};

/* A file that a JIT compiler writes, and that is copied as it grows. */
struct journal {
	int fd;
	struct code_body next; /* its @address is how much has been copied */
};

struct files {
	struct outbox *outbox;
	GMutex lock;
	GHashTable *known;
	GArray *journals;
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

static void clear_journal(void *journal)
{
	close_fd(&((struct journal *)journal)->fd);
}

struct files *files_new(struct outbox *outbox)
{
	struct files *files = g_new0(struct files, 1);

	elf_version(EV_CURRENT);
	files->outbox = outbox;
	g_mutex_init(&files->lock);
	files->known = g_hash_table_new_full(hash_file, same_file, g_free, NULL);
	files->journals = g_array_new(FALSE, FALSE, sizeof(struct journal));
	g_array_set_clear_func(files->journals, clear_journal);
	return files;
}

void files_free(struct files *files)
{
	g_hash_table_unref(files->known);
	g_array_unref(files->journals);
	g_mutex_clear(&files->lock);
	g_free(files);
}

static s64 nanoseconds(struct timespec time)
{
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static struct file file_of(const struct stat *status)
{
	return (struct file){
		.device = status->st_dev,
		.inode = status->st_ino,
		.changed = nanoseconds(status->st_ctim),
		.written = nanoseconds(status->st_mtim),
	};
}

/* On overlayfs, stat() and the mapping may give different inode numbers. */
static int open_if_mapped(const char *root, const char *path, const struct proc_mapping *mapping,
			  struct stat *status)
{
	g_autofree char *whole = g_strconcat(root ?: "", path, NULL);
	struct statfs fs;
	int fd;

	/* To open a device could do something. */
	if (stat(whole, status) || !S_ISREG(status->st_mode))
		return -1;
	fd = open_file(root, path);
	if (fd >= 0 && !fstat(fd, status) &&
	    (status->st_ino == mapping->inode ||
	     (root && !fstatfs(fd, &fs) && fs.f_type == OVERLAYFS_SUPER_MAGIC)))
		return fd;
	close_fd(&fd);
	return -1;
}

/* All but the last way work only while the process lives, and the first only with privilege. */
static int open_mapped(int tid, const struct proc_mapping *mapping, struct stat *status)
{
	g_autofree char *exact = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						 mapping->start, mapping->end);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
	g_autofree char *root = g_strdup_printf("/proc/%d/root", tid);
	const char *const ways[][2] = {
		{ NULL, exact },
		{ NULL, program },
		{ root, mapping->name },
		{ "/", mapping->name },
	};
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(ways); i++)
		fd = open_if_mapped(ways[i][0], ways[i][1], mapping, status);
	return fd;
}

/* The file is read and not mapped, since it may be cut short at any moment. */
static bool examine(int fd, struct file *file)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	struct stat after;

	file->is_elf = elf_kind(elf) == ELF_K_ELF;
	if (file->is_elf && !read_uncut_build_id(elf).size)
		file->checksum = code_checksum(elf);
	elf_end(elf);
	return !fstat(fd, &after) && nanoseconds(after.st_ctim) == file->changed;
}

static bool recall(struct files *files, const struct stat *status, struct file *file)
{
	const struct file *known;
	bool is_known;

	*file = file_of(status);
	g_mutex_lock(&files->lock);
	known = g_hash_table_lookup(files->known, file);
	is_known = known && known->changed == file->changed;
	if (is_known)
		*file = *known;
	g_mutex_unlock(&files->lock);
	return is_known;
}

/* Returns false if the file changed while it was read. */
static bool describe(struct files *files, int fd, const struct stat *status, struct file *file)
{
	if (recall(files, status, file))
		return true;
	if (!examine(fd, file))
		return false;
	g_mutex_lock(&files->lock);
	g_hash_table_add(files->known, g_memdup2(file, sizeof(*file)));
	g_mutex_unlock(&files->lock);
	return true;
}

/* Once the process has gone, only the file's times can show that it is still what was mapped. */
static bool is_as_mapped(struct files *files, int tid, const struct file *file, u64 time)
{
	s64 age = (s64)(outbox_now(files->outbox) - time);

	return file->changed + TICK_NS < g_get_real_time() * 1000 - age || proc_is_alive(tid);
}

/* With no @file, what was mapped can no longer be known. */
static void identify(struct files *files, const struct mapped *mapped, const struct file *file)
{
	struct code_body body = {
		.kind = CODE_CHECKSUM,
		.pid = mapped->pid,
		.begin = mapped->time,
		.address = mapped->mapping->start,
		.size = mapped->mapping->inode,
	};

	if (!mapped->identify)
		return;
	if (file && is_as_mapped(files, mapped->tid, file, mapped->time))
		body.value = file->checksum;
	else
		body.flags = CODE_UNKNOWN;
	if (body.value || body.flags)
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

static void keep(struct files *files, int fd, const struct file *file, size_t size)
{
	struct code_body body = { .kind = CODE_FILE, .size = size };
	g_autofree u8 *bytes = NULL;
	struct stat after;

	if (!file->is_elf || !claim(files, file, size))
		return;
	bytes = g_malloc(size);
	if (pread(fd, bytes, size, 0) == (ssize_t)size && !fstat(fd, &after) &&
	    nanoseconds(after.st_ctim) == file->changed)
		outbox_add_parts(files->outbox, &body, bytes);
}

/* A file's time of change shows that, and little else that leaves its contents alone. */
static bool may_be_renamed(struct files *files, const struct stat *status)
{
	struct file file = file_of(status);
	const struct file *known;
	bool changed;

	g_mutex_lock(&files->lock);
	known = g_hash_table_lookup(files->known, &file);
	changed = known && known->written == file.written && known->changed != file.changed;
	g_mutex_unlock(&files->lock);
	return changed;
}

void files_keep_if_gone(struct files *files, int fd)
{
	struct stat status;
	struct file file;

	if (!fstat(fd, &status) && (!status.st_nlink || may_be_renamed(files, &status)) &&
	    describe(files, fd, &status, &file))
		keep(files, fd, &file, status.st_size);
}

void files_keep_if_renamed(struct files *files, const struct proc_mapping *mapping)
{
	struct stat status;
	int fd;

	if (stat(mapping->name, &status) || status.st_ino != mapping->inode ||
	    !may_be_renamed(files, &status))
		return;
	fd = open_file(NULL, mapping->name);
	files_keep_if_gone(files, fd);
	close_fd(&fd);
}

static bool is_inode_of(const struct stat *status, const struct proc_mapping *mapping)
{
	return status->st_ino == mapping->inode &&
	       status->st_dev == makedev(mapping->major, mapping->minor);
}

/* Takes over @fd, unless it is -1. */
static void follow(struct files *files, int pid, u64 address, int fd)
{
	struct journal journal = { fd, { .kind = CODE_JOURNAL, .pid = pid, .value = address } };
	const struct journal *other;

	g_mutex_lock(&files->lock);
	for_each_item(other, files->journals)
		if (other->next.pid == journal.next.pid && other->next.value == address)
			close_fd(&journal.fd);
	if (journal.fd >= 0)
		g_array_append_val(files->journals, journal);
	g_mutex_unlock(&files->lock);
}

/* Anyone can put a file or a link in /tmp, so only the process's owner is believed. */
void files_follow_perf_map(struct files *files, int pid, int tid)
{
	g_autofree char *name = g_strdup_printf("perf-%d.map", proc_own_pid(pid));
	g_autofree char *root = g_strdup_printf("/proc/%d/root", tid);
	int folder = open_file(root, "/tmp");
	int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat file, process;

	if (fd >= 0 && (fstat(fd, &file) || lstat(root, &process) || !S_ISREG(file.st_mode) ||
			file.st_uid != process.st_uid))
		close_fd(&fd);
	close_fd(&folder);
	follow(files, pid, PERF_MAP_ADDRESS, fd);
}

static void copy_growth(struct files *files, struct journal *journal)
{
	g_autofree u8 *bytes = g_malloc(CODE_PART_SIZE);
	struct code_body *next = &journal->next;
	ssize_t size;

	while (files->kept_size + CODE_PART_SIZE <= MAX_KEPT_SIZE &&
	       (size = pread(journal->fd, bytes, CODE_PART_SIZE, (off_t)next->address)) > 0) {
		next->size = size;
		outbox_add(files->outbox, next, bytes, size);
		next->address += size;
		files->kept_size += size;
	}
}

void files_follow(struct files *files)
{
	g_mutex_lock(&files->lock);
	for (guint i = files->journals->len; i--;) {
		struct journal *journal = &g_array_index(files->journals, struct journal, i);
		bool has_ended = !host_has("/proc/%u", journal->next.pid);

		copy_growth(files, journal);
		if (has_ended)
			g_array_remove_index(files->journals, i);
	}
	g_mutex_unlock(&files->lock);
}

void files_note(struct files *files, const struct mapped *mapped)
{
	const struct proc_mapping *mapping = mapped->mapping;
	struct stat named, status;
	struct file file;
	bool exists, known;
	int fd;

	if (!mapping->inode || mapping->name[0] != '/')
		return;
	exists = !stat(mapping->name, &named);
	if (is_jitdump_name(mapping->name)) {
		if (mapped->keep && !(exists && is_inode_of(&named, mapping)))
			follow(files, mapped->pid, mapping->start,
			       open_mapped(mapped->tid, mapping, &status));
		return;
	}
	if (exists && is_inode_of(&named, mapping) && recall(files, &named, &file)) {
		identify(files, mapped, &file);
		return;
	}

	fd = open_mapped(mapped->tid, mapping, &status);
	if (fd < 0) {
		/* Another file has the name. One that only cannot be read is known by its inode. */
		if (exists && named.st_ino != mapping->inode)
			identify(files, mapped, NULL);
		return;
	}
	known = describe(files, fd, &status, &file);
	identify(files, mapped, known ? &file : NULL);
	if (known && mapped->keep &&
	    (!exists || named.st_dev != status.st_dev || named.st_ino != status.st_ino))
		keep(files, fd, &file, status.st_size);
	close(fd);
}

bool files_was_written(struct files *files, const struct proc_mapping *mapping)
{
	const struct file *known;
	struct stat status;
	struct file file;
	bool written;

	if (mapping->name[0] != '/' || stat(mapping->name, &status) ||
	    status.st_ino != mapping->inode)
		return false;
	file = file_of(&status);
	g_mutex_lock(&files->lock);
	known = g_hash_table_lookup(files->known, &file);
	written = known && known->written != file.written;
	g_mutex_unlock(&files->lock);
	return written;
}
