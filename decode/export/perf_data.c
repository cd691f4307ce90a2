// SPDX-License-Identifier: GPL-2.0
#include "decode/export/perf_data.h"

void append_u32(GByteArray *bytes, u32 value)
{
	append_value(bytes, value);
}

void append_u64(GByteArray *bytes, u64 value)
{
	append_value(bytes, value);
}

void append_padding(GByteArray *bytes)
{
	static const u8 zeros[8];

	g_byte_array_append(bytes, zeros, -bytes->len % sizeof(zeros));
}

void append_record(GByteArray *bytes, u32 type, u16 misc, const void *body, size_t size,
		   const char *name, const struct record_id *id)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	guint start = bytes->len;

	append_value(bytes, header);
	g_byte_array_append(bytes, body, size);
	if (name)
		g_byte_array_append(bytes, (const u8 *)name, strlen(name) + 1);
	append_padding(bytes);
	if (id)
		append_value(bytes, *id);
	header.size = bytes->len - start;
	memcpy(bytes->data + start, &header, sizeof(header));
}

/* The size of @text with at least one zero after it. */
static size_t padded_size(const char *text, size_t align)
{
	return (strlen(text) / align + 1) * align;
}

static void append_padded(GByteArray *bytes, const char *text, size_t size)
{
	g_byte_array_set_size(bytes, bytes->len + size);
	strncpy((char *)bytes->data + bytes->len - size, text, size);
}

void append_string(GByteArray *bytes, const char *text, size_t align)
{
	append_u32(bytes, padded_size(text, align));
	append_padded(bytes, text, padded_size(text, align));
}

static struct build_id_body build_id_body_of(const struct build_id *id)
{
	struct build_id_body body = { .pid = (u32)TRBE_NO_ID, .size = id->size };

	memcpy(body.id, id->bytes, sizeof(body.id));
	return body;
}

void append_build_id(GByteArray *bytes, u16 mode, const struct build_id *id, const char *name)
{
	struct build_id_body body = build_id_body_of(id);

	append_record(bytes, RECORD_BUILD_ID, mode | MISC_BUILD_ID_SIZE, &body, sizeof(body), name,
		      NULL);
}

void perf_layout_init(struct perf_layout *layout)
{
	*layout = (struct perf_layout){
		.header.size = sizeof(layout->header),
		.ids = g_byte_array_new(),
		.attrs = g_byte_array_new(),
	};
	memcpy(layout->header.magic, PERF_MAGIC, sizeof(layout->header.magic));
}

void perf_layout_clear(struct perf_layout *layout)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layout->features); i++)
		g_clear_pointer(&layout->features[i], g_byte_array_unref);
	g_byte_array_unref(layout->attrs);
	g_byte_array_unref(layout->ids);
}

void perf_layout_add_event(struct perf_layout *layout, const void *attr, const void *ids,
			   size_t ids_size)
{
	u32 attr_size = load32((const u8 *)attr + offsetof(struct perf_event_attr, size));
	struct perf_section section = { .size = ids_size };

	if (ids_size)
		section.offset = sizeof(layout->header) + layout->ids->len;
	layout->header.attr_size = attr_size + sizeof(section);
	g_byte_array_append(layout->ids, ids, ids_size);
	g_byte_array_append(layout->attrs, attr, attr_size);
	append_value(layout->attrs, section);
}

GByteArray *perf_layout_feature(struct perf_layout *layout, enum perf_feature feature)
{
	if (!layout->features[feature])
		layout->features[feature] = g_byte_array_new();
	return layout->features[feature];
}

/* As in perf's own files, the entry has no type, and it is the name that is padded. */
void perf_layout_add_build_id(struct perf_layout *layout, u16 mode, const struct build_id *id,
			      const char *name)
{
	GByteArray *feature = perf_layout_feature(layout, FEATURE_BUILD_ID);
	struct build_id_body body = build_id_body_of(id);
	size_t name_size = padded_size(name, sizeof(u64));
	struct perf_event_header header = { .misc = mode | MISC_BUILD_ID_SIZE,
					    .size = sizeof(header) + sizeof(body) + name_size };

	append_value(feature, header);
	append_value(feature, body);
	append_padded(feature, name, name_size);
}

GByteArray *perf_layout_head(struct perf_layout *layout)
{
	struct perf_header *header = &layout->header;
	GByteArray *head = g_byte_array_new();

	header->attrs.offset = sizeof(*header) + layout->ids->len;
	header->attrs.size = layout->attrs->len;
	header->data.offset = header->attrs.offset + header->attrs.size;
	append_value(head, *header);
	g_byte_array_append(head, layout->ids->data, layout->ids->len);
	return g_byte_array_append(head, layout->attrs->data, layout->attrs->len);
}

/* The table has a section for each feature, in the order of their numbers. */
GByteArray *perf_layout_tail(const struct perf_layout *layout, u64 end, struct perf_header *header)
{
	g_autoptr(GByteArray) contents = g_byte_array_new();
	GByteArray *tail = g_byte_array_new();
	u64 start = end;

	*header = layout->header;
	header->data.size = end - header->data.offset;
	for (size_t i = 0; i < G_N_ELEMENTS(layout->features); i++)
		start += layout->features[i] ? sizeof(struct perf_section) : 0;
	for (size_t i = 0; i < G_N_ELEMENTS(layout->features); i++) {
		const GByteArray *feature = layout->features[i];

		if (!feature)
			continue;
		header->features[0] |= BIT(i);
		append_u64(tail, start + contents->len);
		append_u64(tail, feature->len);
		g_byte_array_append(contents, feature->data, feature->len);
	}
	return g_byte_array_append(tail, contents->data, contents->len);
}
