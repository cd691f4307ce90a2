// SPDX-License-Identifier: GPL-2.0
#include "decode/image/late_text.h"

#include "decode/image/kallsyms.h"

struct trbe_image *late_text_new(const struct image_source *source,
				 const struct code_record *record)
{
	const char *name = recording_intern(source->recording, record->data, record->size);
	struct trbe_image *image = image_new(source, IMAGE_MODULE, name);
	const struct code_body *body = &record->body;

	image->start = image->slide = body->address;
	image->end = body->address + MIN(body->size, UINT64_MAX - body->address);
	image->late_text = g_byte_array_new();
	image->late_symbols = g_string_new(NULL);
	return image;
}

void late_text_add(struct trbe_image *image, const struct code_record *record)
{
	const struct code_body *body = &record->body;
	size_t size = MIN(record->size, body->size);

	if (image->loaded)
		return;
	if (body->kind == CODE_KERNEL_SYMBOLS) {
		g_string_append_len(image->late_symbols, (const char *)record->data, (gssize)size);
	} else if (body->kind == CODE_KERNEL_ID) {
		image->build_id = build_id_from_bytes(record->data, size);
	} else if (body->address == image->start + image->late_text->len) {
		g_byte_array_append(image->late_text, record->data, size);
		image->copied = body->end;
	}
}

void late_text_load(struct trbe_image *image)
{
	struct image_part whole = { .size = image->late_text->len };
	struct found_file file = { 0 };

	if (!whole.size) {
		image_fail(
			image, TRBE_CAUSE_CHANGED_CODE,
			"the kernel made this code during the recording, and the recorder has no copy of it");
		return;
	}
	file.bytes = g_bytes_new(image->late_text->data, whole.size);
	image_take(image, &file);
	g_array_append_val(image->parts, whole);
	image->kallsyms = kallsyms_parse(g_strdup(image->late_symbols->str));
}
