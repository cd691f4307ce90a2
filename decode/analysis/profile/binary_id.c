// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/binary_id.h"

/* From _text to _stext on arm64: the boot header, in a segment of its own. */
#define KERNEL_HEAD_SIZE 0x10000

u64 kernel_text(const struct trbe_image *image)
{
	if (g_str_equal(image->reference, "_stext"))
		return image->reference_address - KERNEL_HEAD_SIZE;
	return image->reference_address;
}

const struct build_id *recorded_id(const struct trbe_image *image)
{
	const struct build_id *listed =
		g_hash_table_lookup(image->source->recording->build_ids, image->name);

	/* What is listed under a module's name is the one that was loaded at the start. */
	if (image->replaced || image->late_text)
		listed = NULL;
	return image->build_id.size || !listed ? &image->build_id : listed;
}

/* The ELF header may share a segment with the code, and stripping changes it. */
static void digest_code(const struct trbe_image *image, struct build_id *id)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	const u8 *file = g_bytes_get_data(image->bytes, NULL);
	size_t size = sizeof(id->bytes);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
		u64 start = MAX(header.p_offset, sizeof(Elf64_Ehdr));
		u64 end = header.p_offset + header.p_filesz;

		if (header.p_type == PT_LOAD && header.p_flags & PF_X && start < end)
			g_checksum_update(sum, file + start, (gssize)(end - start));
	}
	g_checksum_get_digest(sum, id->bytes, &size);
	id->size = size;
}

struct build_id profile_id(const struct trbe_image *image)
{
	struct build_id id = *recorded_id(image);

	if (!id.size && image->elf)
		digest_code(image, &id);
	return id;
}
