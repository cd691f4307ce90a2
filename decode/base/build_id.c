// SPDX-License-Identifier: GPL-2.0
#include "decode/base/build_id.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <zlib.h>

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
	struct build_id id = { .size = MIN(size, sizeof(id.bytes)) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

static struct build_id read_up_to(Elf *elf, ssize_t longest)
{
	const void *bytes;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	if (size <= 0 || size > longest)
		return (struct build_id){ 0 };
	return build_id_from_bytes(bytes, size);
}

struct build_id read_build_id(Elf *elf)
{
	return read_up_to(elf, SSIZE_MAX);
}

struct build_id read_uncut_build_id(Elf *elf)
{
	return read_up_to(elf, MAX_BUILD_ID_SIZE);
}

/* The ELF header may share a segment with the code, and stripping changes it. */
u64 code_checksum(Elf *elf)
{
	GElf_Phdr header;
	u32 crc = 0, size = 0;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		u64 start = MAX(header.p_offset, sizeof(Elf64_Ehdr));
		u64 end = header.p_offset + header.p_filesz;
		Elf_Data *code;

		if (header.p_type != PT_LOAD || !(header.p_flags & PF_X) || start >= end)
			continue;
		code = elf_getdata_rawchunk(elf, (int64_t)start, end - start, ELF_T_BYTE);
		if (!code)
			return 0;
		crc = crc32_z(crc, code->d_buf, code->d_size);
		size += code->d_size;
	}
	return (u64)size << 32 | crc;
}

/* The sizes are not compared, because old recorders pad a short ID with zeros and give no size. */
bool same_build_id(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

char *build_id_text(const struct build_id *id)
{
	GString *text = g_string_new(NULL);

	for (u8 i = 0; i < id->size; i++)
		g_string_append_printf(text, "%02x", id->bytes[i]);
	return g_string_free(text, FALSE);
}

char *build_id_path(const struct build_id *id, const char *folder, const char *ending)
{
	g_autofree char *text = build_id_text(id);

	return g_strdup_printf("%s/.build-id/%.2s/%s%s", folder, text, text + 2, ending);
}

char *perf_cache_folder(void)
{
	return g_strdup(g_getenv("PERF_BUILDID_DIR")) ?:
		       g_build_filename(g_get_home_dir(), ".debug", NULL);
}
