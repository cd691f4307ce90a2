// SPDX-License-Identifier: GPL-2.0
#include "decode/image/archive.h"

#define SMALLEST_PAGE 4096

/* A ZIP file's header before each member: its size, and where it has those of the name and the rest. */
#define ZIP_MAGIC	"PK\3\4"
#define ZIP_HEADER_SIZE 30
#define ZIP_LENGTHS	26

/* The padding that aligns a member follows its name, and is less than the largest page. */
#define MAX_ZIP_PREFIX (2 * 65536)

/* The name in the header of the member whose bytes start at @offset, or else the offset. */
static char *name_at(const u8 *data, size_t offset)
{
	for (size_t size = ZIP_HEADER_SIZE; size <= MIN(offset, MAX_ZIP_PREFIX); size++) {
		const u8 *header = data + offset - size;
		u32 lengths = load32(header + ZIP_LENGTHS);

		if (!memcmp(header, ZIP_MAGIC, strlen(ZIP_MAGIC)) &&
		    size == ZIP_HEADER_SIZE + FIELD(lengths, 15, 0) + FIELD(lengths, 31, 16))
			return g_strndup((const char *)header + ZIP_HEADER_SIZE,
					 FIELD(lengths, 15, 0));
	}
	return g_strdup_printf("0x%zx", offset);
}

/* Moves @offset on to the next ELF file, and returns its name; or NULL at the end. */
static char *next_member(GBytes *archive, size_t *offset)
{
	size_t size;
	const u8 *data = g_bytes_get_data(archive, &size);

	for (*offset += SMALLEST_PAGE; *offset + SELFMAG <= size; *offset += SMALLEST_PAGE)
		if (!memcmp(data + *offset, ELFMAG, SELFMAG))
			return name_at(data, *offset);
	return NULL;
}

static GBytes *bytes_from(GBytes *archive, size_t offset)
{
	return g_bytes_new_from_bytes(archive, offset, g_bytes_get_size(archive) - offset);
}

static void free_member(void *member)
{
	char *name = (char *)((struct trbe_image *)member)->name;

	image_free(member);
	g_free(name);
}

static void add_member(struct trbe_image *image, GBytes *archive, size_t offset, const char *name)
{
	struct trbe_image *member = image_new(image->source, IMAGE_FILE,
					      g_strconcat(image->name, MEMBER_MARK, name, NULL));
	g_autoptr(GBytes) bytes = bytes_from(archive, offset);
	struct found_file file = found_file_in_memory(bytes);
	const struct image_part *own;

	if (!image_accepts(member, &file)) {
		found_file_clear(&file);
		free_member(member);
		return;
	}
	image_take(member, &file);
	member->loaded = true;
	g_ptr_array_add(image->members, member);
	for_each_item(own, member->parts) {
		struct image_part part = *own;

		part.offset += offset;
		part.member = member;
		g_array_append_val(image->parts, part);
	}
}

bool archive_accepts(struct trbe_image *image, const struct found_file *file)
{
	size_t offset = 0;

	if (elf_kind(file->elf) == ELF_K_ELF || image->build_id.size || image->checksum)
		return false;
	image->members = image->members ?: g_ptr_array_new_with_free_func(free_member);
	g_array_set_size(image->parts, 0);
	for (char *name; (name = next_member(file->bytes, &offset)); g_free(name))
		add_member(image, file->bytes, offset, name);
	return image->parts->len;
}

GBytes *archive_member(GBytes *archive, const char *wanted)
{
	for (size_t offset = 0;;) {
		g_autofree char *name = next_member(archive, &offset);

		if (!name || g_str_equal(name, wanted))
			return name ? bytes_from(archive, offset) : NULL;
	}
}
