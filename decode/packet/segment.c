// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/segment.h"

#include "decode/input/frames.h"

#define BATCH_SIZE (64 * 1024)

/* How much of an AUX buffer is taken out of its frames, or resolved, at a time. */
#define STEP_SIZE (256 * FRAME_SIZE)

/* A segment must restate everything within this many bytes. */
#define HEAD_SIZE 128

/* Where a segment starts. */
struct cut {
	size_t at, overlap;
	u64 address;
};

/*
 * Reads from a sync up to the first P0 element after its address. While code is filtered out, a
 * sync's address tells where the CPU is, and not where the trace before it led. That shows in a
 * Trace On, or in nothing at all, coming before the next P0 element.
 */
static bool read_head(const struct unit_config *config, const u8 *data, size_t size,
		      struct cut *cut)
{
	bool has_info = false, has_address = false, paused = false;
	struct packet_reader reader;
	struct packet packet;

	packet_reader_init(&reader, config, data + SYNC_SIZE, MIN(size, HEAD_SIZE) - SYNC_SIZE);
	cut->overlap = 0;
	cut->address = TRBE_NO_ADDRESS;
	for (;;) {
		bool whole = has_address && reader.context.valid;
		u64 address = reader.history[0] & ~1ULL;
		enum packet_type type = packet_read(&reader, &packet);

		if (type == PACKET_OTHER ||
		    (has_info &&
		     (type == PACKET_TIMESTAMP || type == PACKET_CYCLES || type == PACKET_CONTEXT)))
			continue;
		if (type == PACKET_TRACE_INFO && !has_info && !packet.depth) {
			has_info = true;
		} else if (type == PACKET_ADDRESS && has_info) {
			has_address = true;
		} else if (type == PACKET_TRACE_ON && has_info) {
			paused = true;
			has_address = false;
		} else if (type == PACKET_ATOMS && !has_address && !paused &&
			   !reader.context.valid) {
			cut->overlap = reader.next - data;
		} else if (type == PACKET_SYNC || (type == PACKET_END && size < HEAD_SIZE)) {
			return has_address;
		} else {
			if (!paused && type != PACKET_END && type != PACKET_INCOMPLETE)
				cut->address = address;
			return whole;
		}
	}
}

/* The first segment that starts at or after @from; or else one that starts at @size. */
static struct cut find_cut(const struct unit_config *config, const u8 *data, size_t size,
			   size_t from)
{
	for (struct cut cut = { .at = from }; cut.at < size; cut.at += SYNC_SIZE) {
		cut.at += find_sync(data + cut.at, size - cut.at);
		if (cut.at < size && read_head(config, data + cut.at, size - cut.at, &cut) &&
		    cut.at + cut.overlap)
			return cut;
	}
	return (struct cut){ .at = size, .address = TRBE_NO_ADDRESS };
}

/* Ends @segment, which has @available bytes to go by, at @cut. */
static void end_at(struct segment *segment, const struct cut *cut, size_t available)
{
	segment->size = cut->at + cut->overlap;
	segment->lookahead = available - segment->size;
	segment->next_overlap = cut->overlap;
	segment->next_address = cut->address;
	segment->last = cut->at == available;
}

void splitter_init(struct splitter *splitter, const struct aux_buffer *aux)
{
	*splitter = (struct splitter){ .aux = aux, .done = !aux->bytes };
}

void splitter_clear(struct splitter *splitter)
{
	g_clear_pointer(&splitter->pending, g_byte_array_unref);
	g_clear_pointer(&splitter->speculation, speculation_free);
}

static GBytes *next_in_place(struct splitter *splitter, struct segment *batch)
{
	size_t size;
	const u8 *data = g_bytes_get_data(splitter->aux->bytes, &size);
	struct cut cut;

	size -= splitter->used;
	batch->data = data + splitter->used;
	cut = find_cut(&batch->config, batch->data, size, BATCH_SIZE);
	end_at(batch, &cut, size);
	splitter->used += cut.at;
	return g_bytes_ref(splitter->aux->bytes);
}

static bool resolves(const struct splitter *splitter)
{
	return speculates(&splitter->aux->unit->config) && !splitter->as_written;
}

/* Adds to what is pending. Returns false when the AUX buffer has no more. */
static bool convert_more(struct splitter *splitter)
{
	const struct aux_buffer *aux = splitter->aux;
	size_t size, step;
	const u8 *data = (const u8 *)g_bytes_get_data(aux->bytes, &size) + splitter->used;
	u8 unframed[STEP_SIZE];

	step = MIN(size - splitter->used, STEP_SIZE);
	splitter->used += step;
	if (aux->framed) {
		step = frames_extract(data, step, aux->unit->trace_id, &splitter->trace_id,
				      unframed);
		data = unframed;
	}

	if (!resolves(splitter)) {
		g_byte_array_append(splitter->pending, data, step);
		return splitter->used < size;
	}
	if (!splitter->speculation)
		splitter->speculation = speculation_new(&aux->unit->config);
	speculation_feed(splitter->speculation, data, step, splitter->pending);
	if (splitter->used == size)
		splitter->unresolved |=
			speculation_finish(splitter->speculation, splitter->pending);
	return splitter->used < size;
}

static GByteArray *new_pending(const struct splitter *splitter)
{
	size_t left = g_bytes_get_size(splitter->aux->bytes) - splitter->used;

	return g_byte_array_sized_new(MIN(left, BATCH_SIZE) + 3 * STEP_SIZE);
}

static GBytes *next_converted(struct splitter *splitter, struct segment *batch)
{
	GByteArray *ready = splitter->pending ?: new_pending(splitter);
	size_t from = BATCH_SIZE;
	struct cut cut;
	bool more;

	splitter->pending = ready;
	do {
		more = convert_more(splitter);
		cut = find_cut(&batch->config, ready->data, ready->len, from);
		/* A cut near the end counts only when all of its head is there. */
		from = MAX(from, ready->len - MIN(ready->len, HEAD_SIZE));
	} while (more && cut.at + HEAD_SIZE > ready->len);

	batch->data = ready->data;
	end_at(batch, &cut, ready->len);
	batch->unresolved = batch->last && splitter->unresolved;
	splitter->pending = batch->last ? NULL : new_pending(splitter);
	if (!batch->last)
		g_byte_array_append(splitter->pending, ready->data + cut.at, ready->len - cut.at);
	return g_byte_array_free_to_bytes(ready);
}

GBytes *splitter_next(struct splitter *splitter, struct segment *batch)
{
	const struct aux_buffer *aux = splitter->aux;
	GBytes *owner;

	if (splitter->done)
		return NULL;

	*batch = (struct segment){
		.aux = aux,
		.config = without_speculation(&aux->unit->config),
		.position = aux->position + splitter->offset,
		.first = !splitter->batches++,
		.overlap = splitter->overlap,
	};
	if (aux->framed || resolves(splitter))
		owner = next_converted(splitter, batch);
	else
		owner = next_in_place(splitter, batch);
	splitter->done = batch->last;
	splitter->offset += batch->size - batch->next_overlap;
	splitter->overlap = batch->next_overlap;
	return owner;
}

bool batch_take_segment(struct segment *batch, struct segment *segment)
{
	size_t available = batch->size + batch->lookahead;
	struct cut cut;

	if (!batch->size)
		return false;

	*segment = *batch;
	cut = find_cut(&batch->config, batch->data, available, batch->overlap);
	if (cut.at + cut.overlap >= batch->size - batch->next_overlap) {
		batch->size = 0;
		return true;
	}

	end_at(segment, &cut, available);
	segment->unresolved = false;
	batch->data += cut.at;
	batch->size -= cut.at;
	batch->position += cut.at;
	batch->overlap = cut.overlap;
	batch->first = false;
	return true;
}
