// SPDX-License-Identifier: GPL-2.0
#include "decode/input/perf/stream.h"

#include <zstd.h>

#define INFLATE_STEP (128 * 1024)

struct perf_stream {
	const char *name;
	perf_visit_fn *visit;
	void *context;
	GPtrArray *attrs;
	GHashTable *attr_by_id;
	bool untimed;
	ZSTD_DStream *zstd;
	GByteArray *inflated; /* a record may straddle two compressed ones */
};

struct perf_stream *perf_stream_new(const char *name, perf_visit_fn *visit, void *context)
{
	struct perf_stream *stream = g_new0(struct perf_stream, 1);

	stream->name = name;
	stream->visit = visit;
	stream->context = context;
	stream->attrs = g_ptr_array_new_with_free_func(g_free);
	stream->attr_by_id = g_hash_table_new(NULL, NULL);
	stream->inflated = g_byte_array_new();
	return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
	g_ptr_array_unref(stream->attrs);
	g_hash_table_unref(stream->attr_by_id);
	g_byte_array_unref(stream->inflated);
	ZSTD_freeDStream(stream->zstd);
	g_free(stream);
}

const char *perf_stream_name(const struct perf_stream *stream)
{
	return stream->name;
}

bool perf_stream_is_timed(const struct perf_stream *stream)
{
	return !stream->untimed;
}

void perf_stream_add_attr(struct perf_stream *stream, const u8 *attr, size_t size, const u8 *ids,
			  size_t count)
{
	struct perf_event_attr *copy = g_new0(struct perf_event_attr, 1);

	memcpy(copy, attr, MIN(size, sizeof(*copy)));
	g_ptr_array_add(stream->attrs, copy);
	if (!copy->sample_id_all || !(copy->sample_type & PERF_SAMPLE_TIME))
		stream->untimed = true;
	for (size_t i = 0; i < count; i++)
		g_hash_table_insert(stream->attr_by_id, GSIZE_TO_POINTER(load64(ids + 8 * i)),
				    copy);
}

int perf_stream_visit(struct perf_stream *stream, const struct perf_record *record,
		      struct trbe_error *err)
{
	return stream->visit(stream->context, record, err);
}

/* The 64-bit fields that a sample starts with, and those that end any other record. */
static const u64 sample_fields[] = {
	PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP, PERF_SAMPLE_TID,       PERF_SAMPLE_TIME,
	PERF_SAMPLE_ADDR,	PERF_SAMPLE_ID, PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,
};

static const u64 trailer_fields[] = {
	PERF_SAMPLE_TID,       PERF_SAMPLE_TIME, PERF_SAMPLE_ID,
	PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,	 PERF_SAMPLE_IDENTIFIER,
};

static void set_field(struct perf_record *record, u64 field, u64 value)
{
	switch (field) {
	case PERF_SAMPLE_TID:
		record->pid = (int)value;
		record->tid = (int)(value >> 32);
		break;
	case PERF_SAMPLE_TIME:
		record->time = value == UINT64_MAX ? 0 : value;
		break;
	case PERF_SAMPLE_CPU:
		record->cpu = (int)value;
		break;
	case PERF_SAMPLE_ID:
	case PERF_SAMPLE_IDENTIFIER:
		record->id = value;
		break;
	default:
		break;
	}
}

static void read_fields(struct perf_record *record, const struct perf_event_attr *attr)
{
	size_t used = 0;

	record->attr = attr;
	record->pid = record->tid = record->cpu = TRBE_NO_ID;
	record->time = record->id = 0;

	if (record->type == PERF_RECORD_SAMPLE) {
		for (size_t i = 0; i < G_N_ELEMENTS(sample_fields); i++) {
			if (!(attr->sample_type & sample_fields[i]) || used + 8 > record->size)
				continue;
			set_field(record, sample_fields[i], load64(record->body + used));
			used += 8;
		}
	} else if (attr->sample_id_all) {
		for (size_t i = G_N_ELEMENTS(trailer_fields); i--;) {
			if (!(attr->sample_type & trailer_fields[i]) || used + 8 > record->size)
				continue;
			used += 8;
			set_field(record, trailer_fields[i],
				  load64(record->body + record->size - used));
		}
	}
}

/*
 * perf requires all events to keep the ID in the same place. So the first event's layout serves to
 * find a record's ID, and the ID then gives the record's own layout.
 */
static void identify(struct perf_stream *stream, struct perf_record *record)
{
	const struct perf_event_attr *attr;

	if (record->type >= RECORD_ATTR || !stream->attrs->len)
		return;

	read_fields(record, stream->attrs->pdata[0]);
	attr = g_hash_table_lookup(stream->attr_by_id, GSIZE_TO_POINTER(record->id));
	if (attr && attr != record->attr)
		read_fields(record, attr);
}

static void read_attr(struct perf_stream *stream, const struct perf_record *record)
{
	u32 size = record->size >= PERF_ATTR_SIZE_VER0 ? load32(record->body + 4) : 0;

	if (size >= PERF_ATTR_SIZE_VER0 && size <= record->size)
		perf_stream_add_attr(stream, record->body, size, record->body + size,
				     (record->size - size) / 8);
}

/* Returns the record's size, 0 if it is not all there, or -1 if it is not a record. */
static int split_record(const u8 *data, size_t size, struct perf_record *record)
{
	struct perf_event_header header;

	if (size < sizeof(header))
		return 0;
	memcpy(&header, data, sizeof(header));
	if (header.size < sizeof(header))
		return -1;
	if (header.size > size)
		return 0;

	*record = (struct perf_record){
		.type = header.type,
		.misc = header.misc,
		.body = data + sizeof(header),
		.size = header.size - sizeof(header),
		.pid = TRBE_NO_ID,
		.tid = TRBE_NO_ID,
		.cpu = TRBE_NO_ID,
	};
	return header.size;
}

static int deliver(struct perf_stream *stream, struct perf_record *record, struct trbe_error *err)
{
	if (record->type == RECORD_ATTR)
		read_attr(stream, record);
	if (record->type == RECORD_FEATURE && perf_record_get(record, &record->feature)) {
		record->body += sizeof(record->feature);
		record->size -= sizeof(record->feature);
	}
	identify(stream, record);
	return perf_stream_visit(stream, record, err);
}

static int damaged(struct perf_stream *stream, u64 offset, struct trbe_error *err)
{
	return set_error(err, -ENODATA,
			 "%s: the record at offset %" PRIu64
			 " is damaged, and the rest is left out; copy or record the file again",
			 stream->name, offset);
}

static int cut_short(struct perf_stream *stream, u64 offset, struct trbe_error *err)
{
	return set_error(err, -ENODATA,
			 "%s: the file is cut short at offset %" PRIu64
			 "; copy all of it again, or let the recorder finish",
			 stream->name, offset);
}

static int deliver_inflated(struct perf_stream *stream, u64 offset, struct trbe_error *err)
{
	GByteArray *bytes = stream->inflated;
	struct perf_record record;
	guint used = 0;
	int size, ret = 0;

	while (!ret && (size = split_record(bytes->data + used, bytes->len - used, &record))) {
		if (size < 0)
			return damaged(stream, offset, err);
		ret = deliver(stream, &record, err);
		used += size;
	}
	g_byte_array_remove_range(bytes, 0, used);
	return ret;
}

static int inflate(struct perf_stream *stream, const struct perf_record *record, u64 offset,
		   struct trbe_error *err)
{
	ZSTD_inBuffer in = { .src = record->body, .size = record->size };
	GByteArray *bytes = stream->inflated;
	ZSTD_outBuffer out;
	u64 size;
	int ret;

	if (record->type == RECORD_COMPRESSED2) {
		if (!perf_record_get(record, &size) || size > record->size - sizeof(size))
			return damaged(stream, offset, err);
		in = (ZSTD_inBuffer){ .src = record->body + sizeof(size), .size = size };
	}
	if (!stream->zstd)
		stream->zstd = ZSTD_createDStream();

	do {
		guint kept = bytes->len;

		g_byte_array_set_size(bytes, kept + INFLATE_STEP);
		out = (ZSTD_outBuffer){ .dst = bytes->data + kept, .size = INFLATE_STEP };
		if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &in)))
			return damaged(stream, offset, err);
		g_byte_array_set_size(bytes, kept + out.pos);
		ret = deliver_inflated(stream, offset, err);
	} while (!ret && (in.pos < in.size || out.pos == out.size));
	return ret;
}

/* The bytes that follow a record without being counted in its header. */
static u64 payload_size(const struct perf_record *record)
{
	if (record->type == RECORD_AUXTRACE && record->size >= sizeof(struct auxtrace_body))
		return load64(record->body);
	if (record->type == RECORD_TRACING_DATA && record->size >= sizeof(u32))
		return load32(record->body);
	return 0;
}

int perf_stream_feed(struct perf_stream *stream, GBytes *bytes, u64 origin, struct trbe_error *err)
{
	size_t total, used = 0;
	const u8 *data = g_bytes_get_data(bytes, &total);

	while (used < total) {
		g_autoptr(GBytes) trace = NULL;
		struct perf_record record;
		int size = split_record(data + used, total - used, &record);
		u64 payload, present;
		int ret;

		if (size < 0)
			return damaged(stream, origin + used, err);
		if (!size)
			return cut_short(stream, origin + total, err);

		payload = payload_size(&record);
		present = MIN(payload, total - used - size);
		if (record.type == RECORD_AUXTRACE && present)
			trace = g_bytes_new_from_bytes(bytes, used + size, present);
		record.trace = trace;

		if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
			ret = inflate(stream, &record, origin + used, err);
		else
			ret = deliver(stream, &record, err);
		if (ret)
			return ret;
		if (present < payload)
			return cut_short(stream, origin + total, err);
		used += size + present;
	}
	return 0;
}
