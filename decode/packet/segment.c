// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/segment.h"

#include "decode/input/frames.h"
#include "decode/packet/packet.h"

#define BATCH_SIZE  (128 * 1024)
#define FRAMES_STEP (1024 * FRAME_SIZE)

/* A segment must restate everything within this many bytes. */
#define HEAD_SIZE 128

static bool starts_segment(const struct unit_config *config, const u8 *data, size_t size,
			   u64 *address)
{
	bool has_address = false, paused = false;
	struct packet_reader reader;
	struct packet packet;

	packet_reader_init(&reader, config, data + SYNC_SIZE, MIN(size, HEAD_SIZE) - SYNC_SIZE);
	if (packet_read(&reader, &packet) != PACKET_TRACE_INFO)
		return false;

	while (!has_address || !reader.context.valid) {
		switch (packet_read(&reader, &packet)) {
		case PACKET_TRACE_ON:
			paused = true;
			has_address = false;
			break;
		case PACKET_ADDRESS:
			has_address = true;
			break;
		case PACKET_CONTEXT:
		case PACKET_TIMESTAMP:
		case PACKET_OTHER:
			break;
		default:
			return false;
		}
	}
	*address = paused ? TRBE_NO_ADDRESS : reader.history[0] & ~1ULL;
	return true;
}

/*
 * The first segment that starts at or after @from, or @size. Speculative elements are committed
 * across a sync, so that such trace is never cut.
 */
static size_t find_cut(const struct aux_buffer *aux, const u8 *data, size_t size, size_t from,
		       u64 *address)
{
	const struct unit_config *config = &aux->unit->config;

	for (size_t at = from; !config->idr8 && at < size; at += SYNC_SIZE) {
		at += find_sync(data + at, size - at);
		if (at < size && starts_segment(config, data + at, size - at, address))
			return at;
	}
	*address = TRBE_NO_ADDRESS;
	return size;
}

void splitter_init(struct splitter *splitter, const struct aux_buffer *aux)
{
	*splitter = (struct splitter){ .aux = aux };
}

void splitter_clear(struct splitter *splitter)
{
	g_clear_pointer(&splitter->raw, g_byte_array_unref);
}

static GBytes *next_raw(struct splitter *splitter, struct segment *batch)
{
	size_t size;
	const u8 *data = g_bytes_get_data(splitter->aux->bytes, &size);

	size -= splitter->used;
	batch->data = data + splitter->used;
	batch->size = find_cut(splitter->aux, batch->data, size, BATCH_SIZE, &batch->next_address);
	batch->lookahead = size - batch->size;
	splitter->used += batch->size;
	return g_bytes_ref(splitter->aux->bytes);
}

/* Returns false when no frames are left. */
static bool unframe_more(struct splitter *splitter)
{
	size_t size, kept = splitter->raw->len;
	const u8 *frames = g_bytes_get_data(splitter->aux->bytes, &size);
	size_t step = MIN(size - splitter->used, FRAMES_STEP);

	g_byte_array_set_size(splitter->raw, kept + step);
	if (step)
		kept += frames_extract(frames + splitter->used, step, splitter->aux->unit->trace_id,
				       &splitter->trace_id, splitter->raw->data + kept);
	g_byte_array_set_size(splitter->raw, kept);
	splitter->used += step;
	return splitter->used < size;
}

static GBytes *next_framed(struct splitter *splitter, struct segment *batch)
{
	GByteArray *raw = splitter->raw ?: g_byte_array_sized_new(BATCH_SIZE + 2 * FRAMES_STEP);
	size_t from = BATCH_SIZE;
	bool more;

	splitter->raw = raw;
	do {
		more = unframe_more(splitter);
		batch->size =
			find_cut(splitter->aux, raw->data, raw->len, from, &batch->next_address);
		/* A cut near the end counts only when all of its head is there. */
		from = MAX(from, raw->len - MIN(raw->len, HEAD_SIZE));
	} while (more && batch->size + HEAD_SIZE > raw->len);

	batch->data = raw->data;
	batch->lookahead = raw->len - batch->size;
	splitter->raw = g_byte_array_sized_new(BATCH_SIZE + 2 * FRAMES_STEP);
	g_byte_array_append(splitter->raw, raw->data + batch->size, batch->lookahead);
	return g_byte_array_free_to_bytes(raw);
}

GBytes *splitter_next(struct splitter *splitter, struct segment *batch)
{
	GBytes *owner;

	if (splitter->done)
		return NULL;

	*batch = (struct segment){
		.aux = splitter->aux,
		.position = splitter->aux->position + splitter->handed,
		.first = !splitter->handed,
	};
	owner = splitter->aux->framed ? next_framed(splitter, batch) : next_raw(splitter, batch);
	splitter->done = batch->last = !batch->lookahead;
	splitter->handed += batch->size;
	return owner;
}

bool batch_take_segment(struct segment *batch, struct segment *segment)
{
	size_t size;

	if (!batch->size)
		return false;

	*segment = *batch;
	size = find_cut(batch->aux, batch->data, batch->size + batch->lookahead, 1,
			&segment->next_address);
	if (size < batch->size) {
		segment->lookahead += batch->size - size;
		segment->size = size;
		segment->last = false;
	}

	batch->data += segment->size;
	batch->size -= segment->size;
	batch->position += segment->size;
	batch->first = false;
	return true;
}
