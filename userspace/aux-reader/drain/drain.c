// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/drain/drain.h"

#include <unistd.h>

#include "decode/input/perf/aux_join.h"

/* The in-tree driver calls a ring full with up to this much left, for its errata and alignment. */
#define MIN_ROOM_PAGES 4ULL

struct loss {
	u64 position;
	enum trbe_cause cause;
};

void drain_clear(struct drain *drain)
{
	g_queue_clear_full(&drain->losses, g_free);
}

/* A loss in trace that the ring has since overwritten is not part of the capture. */
static void forget_overwritten(struct drain *drain, u64 head)
{
	const struct loss *loss;

	while ((loss = g_queue_peek_head(&drain->losses)) &&
	       loss->position + drain->ring->aux.size < head)
		g_free(g_queue_pop_head(&drain->losses));
}

static void count_losses(struct drain *drain)
{
	struct loss *loss;

	while ((loss = g_queue_pop_head(&drain->losses))) {
		drain->summary->wraps += loss->cause == TRBE_CAUSE_WRAP;
		drain->summary->ring_full += loss->cause == TRBE_CAUSE_RING_FULL;
		drain->summary->faults += loss->cause == TRBE_CAUSE_FAULT;
		g_free(loss);
	}
}

/* The tail may have been moved only after the record was written, so this goes by the one before. */
static bool may_have_been_full(const struct drain *drain, u64 position)
{
	return position + MIN_ROOM_PAGES * getpagesize() - drain->taken_before >=
	       drain->ring->aux.size;
}

static void note_aux(struct drain *drain, u8 *body)
{
	struct aux_body aux;
	struct loss loss;

	memcpy(&aux, body, sizeof(aux));
	if (drain->vague_losses && !aux.size && aux.flags & PERF_AUX_FLAG_TRUNCATED &&
	    (aux.flags & PERF_AUX_FLAG_OVERWRITE || !may_have_been_full(drain, aux.offset))) {
		aux.flags |= PERF_AUX_FLAG_PARTIAL;
		memcpy(body, &aux, sizeof(aux));
	}
	loss.position = aux.offset + (aux.flags & PERF_AUX_FLAG_OVERWRITE ? 0 : aux.size);
	drain->announced = loss.position;
	drain->longest = MAX(drain->longest, aux.size);
	drain->traced = true;
	drain->truncated |= aux.flags & PERF_AUX_FLAG_TRUNCATED;
	if (aux_loss_after(&aux, &loss.cause))
		g_queue_push_tail(&drain->losses, g_memdup2(&loss, sizeof(loss)));
	forget_overwritten(drain, loss.position);
}

static void note_lost(struct drain *drain, u64 count)
{
	drain->lost_records += count;
	drain->summary->lost_records += count;
}

static void note_schedule(struct drain *drain, const struct perf_event_header *header)
{
	if (header->type == PERF_RECORD_SWITCH)
		drain->running = !(header->misc & PERF_RECORD_MISC_SWITCH_OUT);
	else if (header->type == PERF_RECORD_ITRACE_START || header->type == PERF_RECORD_AUX)
		drain->running = header->type == PERF_RECORD_ITRACE_START;
	else if (header->type == PERF_RECORD_EXIT && (int)drain->label.tid > 0)
		drain->running = false;
}

/* perf refuses a record whose event is not in the file's header. */
static void restore_id(const struct drain *drain, u8 *id)
{
	u64 first = 0;

	if (drain->first_ids && g_hash_table_size(drain->first_ids))
		first = GPOINTER_TO_SIZE(
			g_hash_table_lookup(drain->first_ids, GSIZE_TO_POINTER(load64(id))));
	if (first)
		memcpy(id, &first, sizeof(first));
}

void drain_records(struct drain *drain, GByteArray *batch)
{
	struct ring *ring = drain->ring;
	u64 head = load_acquire(&ring->control->data_head), tail = ring->control->data_tail;
	struct perf_event_header header;
	guint at = batch->len;

	area_append(&ring->data, tail, batch, head - tail);
	store_release(&ring->control->data_tail, head);

	for (; at < batch->len; at += header.size) {
		u8 *body = batch->data + at + sizeof(header), *end;

		memcpy(&header, batch->data + at, sizeof(header));
		end = batch->data + at + header.size;
		restore_id(drain, header.type == PERF_RECORD_SAMPLE ? body : end - sizeof(u64));
		if (header.type != PERF_RECORD_SAMPLE)
			memcpy(&drain->last, end - sizeof(drain->last), sizeof(drain->last));
		note_schedule(drain, &header);
		if (header.type == PERF_RECORD_AUX)
			note_aux(drain, body);
		else if (header.type == PERF_RECORD_MMAP2)
			drain->loaded |=
				!strcmp((char *)body + sizeof(struct mmap2_body), "[vdso]");
		else if (header.type == PERF_RECORD_LOST)
			note_lost(drain, load64(body + offsetof(struct lost_body, count)));
	}
}

/*
 * The kernel writes an AUX record just before it moves the head. Going by the record too means that
 * trace never comes a round later than its record, however long that CPU stalls in between.
 */
void drain_trace(struct drain *drain, GByteArray *batch)
{
	struct ring *ring = drain->ring;
	u64 published = load_acquire(&ring->control->aux_head);
	u64 head = MAX(MAX(published, drain->announced), drain->taken);
	u64 size = MIN(head - drain->taken, ring->aux.size);
	struct auxtrace_body body = drain->label;

	forget_overwritten(drain, head);
	count_losses(drain);
	drain->taken_before = drain->taken;
	if (!size)
		return;

	body.size = (size + 7) & ~7ULL;
	body.offset = head - size;
	body.reference = drain->last.time;
	append_record(batch, RECORD_AUXTRACE, 0, &body, sizeof(body), NULL, NULL);
	area_append(&ring->aux, body.offset, batch, size);
	append_padding(batch);
	store_release(&ring->control->aux_tail, head);
	drain->taken = head;
	drain->summary->trace_bytes += size;
}

void drain_settle(struct drain *drain, u64 lost_records, GByteArray *batch)
{
	if (lost_records <= drain->lost_records)
		return;
	append_lost(batch, lost_records - drain->lost_records, &drain->last);
	note_lost(drain, lost_records - drain->lost_records);
}
