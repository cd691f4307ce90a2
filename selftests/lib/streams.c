// SPDX-License-Identifier: GPL-2.0
#include "selftests/lib/streams.h"

#include "decode/base/file.h"
#include "decode/export/perf_data.h"

/* The size of the record at @data, with the trace that follows it. */
static size_t record_size(const u8 *data, u32 *type)
{
	struct perf_event_header header;

	memcpy(&header, data, sizeof(header));
	*type = header.type;
	return header.size + (header.type == RECORD_AUXTRACE ? load64(data + sizeof(header)) : 0);
}

static struct feeder feeder_new(const struct trbe_open_opts *opts)
{
	return (struct feeder){ .capture = trbe_open_stream("live", opts, NULL),
				.records = g_byte_array_new() };
}

/*
 * A story writes a wrap's trace and BRBE snapshot after its AUX record. From a recorder, neither
 * comes in a later round than that record, so no round ends just before them.
 */
struct feeder feeder_of_story(struct story *story)
{
	struct trbe_open_opts opts = story_open_opts(story);
	g_autoptr(GByteArray) pipe = story_pipe(story);
	struct feeder feeder = feeder_new(&opts);
	bool snapshots = story->sample_type & PERF_SAMPLE_RAW;
	u32 type;

	for (size_t at = PERF_PIPE_HEADER_SIZE, size; at < pipe->len; at += size) {
		size = record_size(pipe->data + at, &type);
		if (type != RECORD_AUXTRACE && !(type == PERF_RECORD_SAMPLE && snapshots))
			append_record(feeder.records, RECORD_FINISHED_ROUND, 0, NULL, 0, NULL,
				      NULL);
		g_byte_array_append(feeder.records, pipe->data + at, size);
	}
	return feeder;
}

struct feeder feeder_of_file(const char *path, const struct trbe_open_opts *opts)
{
	struct feeder feeder = feeder_new(opts);
	g_autoptr(GBytes) file = NULL;
	struct perf_header header;
	const u8 *data;

	g_assert_cmpint(map_file(NULL, path, &file), ==, 0);
	data = g_bytes_get_data(file, NULL);
	memcpy(&header, data, sizeof(header));
	for (u64 at = 0; at < header.attrs.size; at += header.attr_size) {
		const u8 *attr = data + header.attrs.offset + at;
		g_autoptr(GByteArray) body = g_byte_array_new();
		struct perf_section ids;

		memcpy(&ids, attr + header.attr_size - sizeof(ids), sizeof(ids));
		g_byte_array_append(body, attr, header.attr_size - sizeof(ids));
		g_byte_array_append(body, data + ids.offset, ids.size);
		append_record(feeder.records, RECORD_ATTR, 0, body->data, body->len, NULL, NULL);
	}
	g_byte_array_append(feeder.records, data + header.data.offset, header.data.size);
	return feeder;
}

bool feed_round(struct feeder *feeder)
{
	guint start = feeder->fed;
	u32 type = 0;

	if (feeder->ended)
		return false;
	while (feeder->fed < feeder->records->len && type != RECORD_FINISHED_ROUND)
		feeder->fed += record_size(feeder->records->data + feeder->fed, &type);
	feeder->ended = feeder->fed == start;
	g_assert_cmpint(trbe_feed(feeder->capture, feeder->records->data + start,
				  feeder->fed - start, NULL),
			==, 0);
	return true;
}

void feed_all(struct feeder *feeder)
{
	while (feed_round(feeder))
		;
}

void feeder_clear(struct feeder *feeder)
{
	trbe_close(feeder->capture);
	g_byte_array_unref(feeder->records);
}
