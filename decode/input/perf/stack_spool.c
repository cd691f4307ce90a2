// SPDX-License-Identifier: GPL-2.0
#include "decode/input/perf/stack_spool.h"

#include <fcntl.h>
#include <unistd.h>

#include "decode/base/file.h"

static int fail(int code, struct trbe_error *err)
{
	return set_error(
		err, code,
		"%s: cannot keep the branch records there: %s; set TMPDIR to a folder with room",
		g_get_tmp_dir(), g_strerror(-code));
}

int spool_open(struct spool *spool, struct trbe_error *err)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "trbe-XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail(-errno, err);
	unlink(path);
	*spool = (struct spool){ .file = fdopen(fd, "w") };
	if (spool->file)
		return 0;
	close(fd);
	return fail(-ENOMEM, err);
}

u64 spool_add(struct spool *spool, const struct perf_branch_entry *entry)
{
	fwrite(entry, sizeof(*entry), 1, spool->file);
	return spool->count++;
}

int spool_seal(struct spool *spool, struct trbe_error *err)
{
	int ret;

	if (fflush(spool->file) || ferror(spool->file) || fseek(spool->file, 0, SEEK_SET))
		return fail(-ENOSPC, err);
	ret = map_descriptor(fileno(spool->file), &spool->bytes);
	return ret ? fail(ret, err) : 0;
}

const struct perf_branch_entry *spool_at(const struct spool *spool, u64 index)
{
	const struct perf_branch_entry *entries = g_bytes_get_data(spool->bytes, NULL);

	return index < spool->count ? &entries[index] : NULL;
}

void spool_clear(struct spool *spool)
{
	g_clear_pointer(&spool->bytes, g_bytes_unref);
	g_clear_pointer(&spool->file, fclose);
}

bool is_plain_record(const struct perf_branch_entry *entry)
{
	return entry->from && entry->to && !((entry->from ^ entry->to) & BIT(63)) &&
	       entry->type <= PERF_BR_RET;
}
