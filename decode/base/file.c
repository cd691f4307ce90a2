// SPDX-License-Identifier: GPL-2.0
#include "decode/base/file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A name from a capture may be a FIFO's, whose open would otherwise block. */
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

int open_file(const char *root, const char *path)
{
	struct open_how how = { .flags = READ_FLAGS, .resolve = RESOLVE_IN_ROOT };
	int folder, fd;

	if (!root) {
		fd = open(path, READ_FLAGS);
		return fd < 0 ? -errno : fd;
	}

	folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0)
		return -errno;
	/* EAGAIN means that some rename on the machine raced with the walk. */
	do
		fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN);
	if (fd < 0)
		fd = -errno;
	close(folder);
	return fd;
}

char *path_in_root(const char *path)
{
	return g_canonicalize_filename(path + strspn(path, "/"), "/");
}

struct file_map {
	void *start;
	size_t size;
};

static void unmap(void *item)
{
	struct file_map *map = item;

	munmap(map->start, map->size);
	g_free(map);
}

/*
 * The kernel puts its uprobes' breakpoints into every private mapping of a file, even one that is
 * only read. A few file systems have no other kind.
 */
static int map_regular(int fd, GBytes **bytes)
{
	struct file_map map;
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENODEV;
	if (!status.st_size) {
		*bytes = g_bytes_new(NULL, 0);
		return 0;
	}

	map.size = status.st_size;
	map.start = mmap(NULL, map.size, PROT_READ, MAP_SHARED, fd, 0);
	if (map.start == MAP_FAILED)
		map.start = mmap(NULL, map.size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (map.start == MAP_FAILED)
		return -ENOMEM;
	*bytes = g_bytes_new_with_free_func(map.start, map.size, unmap,
					    g_memdup2(&map, sizeof(map)));
	return 0;
}

int map_file(const char *root, const char *path, GBytes **bytes)
{
	int fd = open_file(root, path);
	int ret;

	if (fd < 0)
		return fd;
	ret = map_regular(fd, bytes);
	close(fd);
	return ret;
}

int open_scratch_file(void)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "trbe-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}

int write_all(int fd, const void *data, size_t size, u64 *written)
{
	for (size_t at = 0; at < size;) {
		ssize_t done = TEMP_FAILURE_RETRY(write(fd, (const u8 *)data + at, size - at));

		if (done <= 0)
			return done ? -errno : -EIO;
		at += done;
		if (written)
			*written += done;
	}
	return 0;
}

static int copy_to_end(int from, int to)
{
	char block[65536];
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(read(from, block, sizeof(block)))) > 0) {
		int ret = write_all(to, block, size, NULL);

		if (ret)
			return ret;
	}
	return size < 0 ? -errno : 0;
}

int map_descriptor(int fd, GBytes **bytes)
{
	int ret = map_regular(fd, bytes);
	int copy;

	if (ret != -ENODEV)
		return ret;

	copy = open_scratch_file();
	if (copy < 0)
		return copy;
	ret = copy_to_end(fd, copy) ?: map_regular(copy, bytes);
	close(copy);
	return ret;
}

const char *file_error(int code)
{
	return code == -ENODEV ? "not a regular file" : g_strerror(-code);
}
