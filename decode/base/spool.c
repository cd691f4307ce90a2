// SPDX-License-Identifier: GPL-2.0
#include "decode/base/spool.h"

#include <unistd.h>

#include "decode/base/file.h"

static int create_file(struct spool *spool)
{
	int fd = open_scratch_file();

	if (fd < 0)
		return fd;
	spool->file = fdopen(fd, "w");
	if (spool->file)
		return 0;
	close(fd);
	return -ENOMEM;
}

void spool_add(struct spool *spool, const void *data, size_t size)
{
	if (!spool->file && !spool->error)
		spool->error = create_file(spool);
	if (!spool->error && fwrite(data, 1, size, spool->file) != size)
		spool->error = -(errno ?: EIO);
	spool->size += size;
}

int spool_flush(struct spool *spool, const char *what, struct trbe_error *err)
{
	if (!spool->error && spool->file && fflush(spool->file))
		spool->error = -(errno ?: EIO);
	if (!spool->error)
		return 0;
	return set_error(err, spool->error,
			 "%s: cannot keep %s there: %s; set TMPDIR to a folder with room",
			 g_get_tmp_dir(), what, g_strerror(-spool->error));
}

static size_t mapped_size(const struct spool *spool)
{
	return spool->mapped ? g_bytes_get_size(spool->mapped) : 0;
}

int spool_map(struct spool *spool, const char *what, struct trbe_error *err)
{
	if (!spool_flush(spool, what, NULL) && mapped_size(spool) < spool->size) {
		g_clear_pointer(&spool->mapped, g_bytes_unref);
		spool->error = map_descriptor(fileno(spool->file), &spool->mapped);
	}
	return spool_flush(spool, what, err);
}

const void *spool_at(const struct spool *spool, u64 offset)
{
	return offset < mapped_size(spool) ?
		       (const u8 *)g_bytes_get_data(spool->mapped, NULL) + offset :
		       NULL;
}

void spool_clear(struct spool *spool)
{
	g_clear_pointer(&spool->mapped, g_bytes_unref);
	g_clear_pointer(&spool->file, fclose);
}
