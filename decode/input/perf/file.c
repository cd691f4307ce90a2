// SPDX-License-Identifier: GPL-2.0
#include "decode/input/perf/file.h"

struct file {
	struct perf_stream *stream;
	const char *name;
	GBytes *bytes;
	const u8 *data;
	size_t size;
	struct perf_header header;
};

static bool holds(const struct file *file, const struct perf_section *section)
{
	return section->offset <= file->size && section->size <= file->size - section->offset;
}

static int bad_header(const struct file *file, struct trbe_error *err)
{
	return set_error(
		err, -EBADMSG,
		"%s: the perf.data header is damaged or cut short; copy or record the file again",
		file->name);
}

static int read_attrs(struct file *file, struct trbe_error *err)
{
	const struct perf_section *attrs = &file->header.attrs;
	u64 step = file->header.attr_size, id_bytes = 0;
	struct perf_section ids;

	if (!holds(file, attrs) || step < PERF_ATTR_SIZE_VER0 + sizeof(ids) || step > attrs->size)
		return bad_header(file, err);

	for (u64 at = 0; at + step <= attrs->size; at += step) {
		const u8 *attr = file->data + attrs->offset + at;

		memcpy(&ids, attr + step - sizeof(ids), sizeof(ids));
		id_bytes += ids.size;
		if (!holds(file, &ids) || id_bytes > file->size)
			return bad_header(file, err);
		perf_stream_add_attr(file->stream, attr, step - sizeof(ids),
				     file->data + ids.offset, ids.size / 8);
	}
	return 0;
}

/* The entries are laid out as BUILD_ID records are, but their type is not filled in. */
static int read_build_ids(struct file *file, const u8 *data, size_t size, struct trbe_error *err)
{
	struct perf_event_header header;
	int ret = 0;

	while (!ret && size >= sizeof(header)) {
		struct perf_record record = { .type = RECORD_BUILD_ID };

		memcpy(&header, data, sizeof(header));
		if (header.size < sizeof(header) || header.size > size)
			break;
		record.misc = header.misc;
		record.body = data + sizeof(header);
		record.size = header.size - sizeof(header);
		ret = perf_stream_visit(file->stream, &record, err);
		data += header.size;
		size -= header.size;
	}
	return ret;
}

/* If the file is cut short, the missing features are left out. Decoding needs none of them. */
static int read_features(struct file *file, struct trbe_error *err)
{
	struct perf_section entry = { file->header.data.offset + file->header.data.size,
				      sizeof(entry) };
	int ret = 0;

	for (unsigned int i = 0; !ret && i < 8 * sizeof(file->header.features); i++) {
		struct perf_record record = { .type = RECORD_FEATURE, .feature = i };
		struct perf_section section;

		if (!(file->header.features[i / 64] & BIT(i % 64)))
			continue;
		if (!holds(file, &entry))
			return -ERANGE;
		memcpy(&section, file->data + entry.offset, sizeof(section));
		entry.offset += sizeof(section);
		if (!holds(file, &section))
			return -ERANGE;

		record.body = file->data + section.offset;
		record.size = section.size;
		if (i == FEATURE_BUILD_ID)
			ret = read_build_ids(file, record.body, record.size, err);
		else
			ret = perf_stream_visit(file->stream, &record, err);
	}
	return ret;
}

static int read_records(struct file *file, u64 offset, u64 size, struct trbe_error *err)
{
	g_autoptr(GBytes) records = g_bytes_new_from_bytes(file->bytes, offset, size);

	return perf_stream_feed(file->stream, records, offset, err);
}

static int read_sections(struct file *file, struct trbe_error *err)
{
	const struct perf_section *data = &file->header.data;
	int ret = read_attrs(file, err);
	bool whole;

	if (ret)
		return ret;
	if (data->offset > file->size)
		return bad_header(file, err);

	/* The recorder fills in the size last, so it is 0 if the recorder was killed. */
	if (!data->size || !holds(file, data)) {
		ret = read_records(file, data->offset, file->size - data->offset, err);
		whole = false;
	} else {
		ret = read_features(file, err);
		whole = ret != -ERANGE;
		if (!ret || !whole)
			ret = read_records(file, data->offset, data->size, err);
	}
	if (ret || whole)
		return ret;
	return set_error(
		err, -ENODATA,
		"%s: the file is cut short at offset %zu; copy all of it again, or let the recorder finish",
		file->name, file->size);
}

bool is_perf_pipe(GBytes *bytes)
{
	size_t size;
	const u8 *data = g_bytes_get_data(bytes, &size);

	return size >= PERF_PIPE_HEADER_SIZE &&
	       load64(data + offsetof(struct perf_header, size)) == PERF_PIPE_HEADER_SIZE;
}

int perf_stream_read_file(struct perf_stream *stream, GBytes *bytes, struct trbe_error *err)
{
	struct file file = { .stream = stream, .name = perf_stream_name(stream), .bytes = bytes };

	file.data = g_bytes_get_data(bytes, &file.size);
	if (!file.size)
		return set_error(err, -EBADMSG, "%s: the file is empty; record it again",
				 file.name);
	memcpy(&file.header, file.data, MIN(file.size, sizeof(file.header)));

	if (!memcmp(file.header.magic, COUNTS_MAGIC, sizeof(file.header.magic)))
		return set_error(
			err, -EBADMSG,
			"%s: a counts file does not have the order in which code ran; give the capture",
			file.name);
	if (memcmp(file.header.magic, PERF_MAGIC, sizeof(file.header.magic)) != 0)
		return set_error(
			err, -EBADMSG,
			"%s: not a little-endian perf.data file; give the output of 'perf record -e cs_etm//' (uncompressed), or an Arm snapshot folder",
			file.name);
	if (is_perf_pipe(bytes))
		return read_records(&file, PERF_PIPE_HEADER_SIZE, file.size - PERF_PIPE_HEADER_SIZE,
				    err);
	if (file.size < sizeof(file.header) || file.header.size < sizeof(file.header))
		return bad_header(&file, err);
	return read_sections(&file, err);
}
