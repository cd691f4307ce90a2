// SPDX-License-Identifier: GPL-2.0
#include "decode/image/image.h"

#include "decode/image/kallsyms.h"
#include "decode/image/kept.h"

struct trbe_image *image_new(const struct image_source *source, enum image_kind kind,
			     const char *name)
{
	struct trbe_image *image = g_new0(struct trbe_image, 1);

	image->source = source;
	image->kind = kind;
	image->name = name;
	image->parts = g_array_new(FALSE, FALSE, sizeof(struct image_part));
	image->failure = TRBE_CAUSE_MISSING_IMAGE;
	return image;
}

void image_free(struct trbe_image *image)
{
	if (image->late_text) {
		g_byte_array_unref(image->late_text);
		g_string_free(image->late_symbols, TRUE);
	}
	kallsyms_free(image->kallsyms);
	symbols_free(image->symbols);
	symbols_free(image->unnamed);
	g_clear_pointer(&image->unwind_entries, g_array_unref);
	lines_free(image->lines);
	g_clear_pointer(&image->members, g_ptr_array_unref);
	g_clear_pointer(&image->patch_sites, g_array_unref);
	found_file_clear(&image->supplement);
	found_file_clear(&image->debug);
	found_file_clear(&image->file);
	g_array_unref(image->parts);
	g_free(image->problem);
	g_free(image);
}

const char *trbe_image_name(const struct trbe_image *image)
{
	return image->name;
}

/* Returns what is wrong with the segments, or NULL. A separate debug file has empty ones. */
static const char *read_parts(Elf *elf, size_t file_size, GArray *parts)
{
	bool has_code = false;
	size_t count = 0;

	g_array_set_size(parts, 0);
	elf_getphdrnum(elf, &count);
	for (size_t i = 0; i < count; i++) {
		struct image_part part;
		GElf_Phdr header;

		if (!gelf_getphdr(elf, (int)i, &header) || header.p_type != PT_LOAD)
			continue;
		part = (struct image_part){ header.p_offset, header.p_filesz, header.p_vaddr,
					    !(header.p_flags & PF_X), NULL };
		if (part.offset > file_size || part.size > file_size - part.offset)
			return "is cut short";
		if (header.p_flags & PF_X) {
			if (header.p_filesz < header.p_memsz && !(header.p_flags & PF_W))
				return "holds no code";
			has_code = true;
		}
		g_array_append_val(parts, part);
	}
	return has_code ? NULL : "holds no code";
}

/* A file asks for Branch Target Identification in its GNU properties. */
static bool has_properties(Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_GNU_PROPERTY)
			return true;
	return false;
}

static char *check_elf(struct trbe_image *image, Elf *elf, size_t size, const char *where)
{
	struct build_id found;
	const char *problem;
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header))
		return g_strdup_printf("%s is not an ELF file", where);
	if (header.e_machine != EM_AARCH64 && header.e_machine != EM_ARM)
		return g_strdup_printf("%s is not Arm code", where);

	problem = read_parts(elf, size, image->parts);
	if (problem)
		return g_strdup_printf("%s %s", where, problem);

	if (image->checksum == CHECKSUM_MISSED)
		return g_strdup_printf("%s changed before the recorder could read it", where);
	if (image->checksum && image->checksum != code_checksum(elf))
		return g_strdup_printf("%s has other code than the file that ran", where);

	found = read_build_id(elf);
	if (image->build_id.size && !same_build_id(&found, &image->build_id)) {
		g_autofree char *has = build_id_text(&found);
		g_autofree char *wanted = build_id_text(&image->build_id);

		return g_strdup_printf("%s has build ID %s, but %s ran", where,
				       found.size ? has : "(none)", wanted);
	}
	image->build_id = found;
	image->may_use_bti = has_properties(elf);
	return NULL;
}

/* perf makes its list of build IDs at the end, so it describes only the last file of each name. */
void take_listed_build_id(struct trbe_image *image)
{
	const struct build_id *id =
		g_hash_table_lookup(image->source->recording->build_ids, image->name);

	if (id && !image->build_id.size && !image->replaced)
		image->build_id = *id;
	image->identified = image->build_id.size;
}

void image_fail(struct trbe_image *image, enum trbe_cause cause, const char *format, ...)
{
	va_list args;

	if (image->problem && (cause == image->failure || cause == TRBE_CAUSE_MISSING_IMAGE))
		return;
	g_free(image->problem);
	va_start(args, format);
	image->problem = g_strdup_vprintf(format, args);
	va_end(args);
	image->failure = cause;
}

bool image_accepts(struct trbe_image *image, const struct found_file *file)
{
	g_autofree char *where = found_file_name(file);
	g_autofree char *problem =
		check_elf(image, file->elf, g_bytes_get_size(file->bytes), where);

	if (problem)
		image_fail(image, TRBE_CAUSE_MISMATCHED_IMAGE, "%s", problem);
	return !problem;
}

void image_take(struct trbe_image *image, struct found_file *file)
{
	image->file = *file;
	image->bytes = file->bytes;
	image->elf = file->elf;
	*file = (struct found_file){ 0 };
	g_clear_pointer(&image->problem, g_free);
}

const u8 *image_bytes_at(const struct trbe_image *image, u64 address, size_t *size)
{
	const struct image_part *part;

	for_each_item(part, image->parts) {
		u64 into = address - part->address;

		if (into < part->size) {
			*size = part->size - into;
			return (const u8 *)g_bytes_get_data(image->bytes, NULL) + part->offset +
			       into;
		}
	}
	return NULL;
}
