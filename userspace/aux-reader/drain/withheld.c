// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/drain/withheld.h"

#include "userspace/aux-reader/records.h"

void withheld_clear(struct withheld *withheld)
{
	g_queue_clear_full(&withheld->chunks, (GDestroyNotify)g_byte_array_unref);
}

static bool is_schedule(u32 type)
{
	return type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START ||
	       type == PERF_RECORD_SWITCH;
}

static void mark_dropped(struct withheld *withheld, u64 time, GByteArray *batch)
{
	append_mark(batch, (struct mark_body){ .type = MARK_DROPPED,
					       .time = time,
					       .cpu = TRBE_NO_ID,
					       .pid = TRBE_NO_ID,
					       .bytes = withheld->dropped_trace });
	withheld->dropped_trace = 0;
}

static u64 time_of(const u8 *record, size_t size)
{
	return load64(record + size - sizeof(struct record_id) + offsetof(struct record_id, time));
}

/* Passes on the oldest chunk, without the schedule up to the horizon; with @all, without any. */
static void pass_oldest(struct withheld *withheld, bool all, GByteArray *batch)
{
	g_autoptr(GByteArray) chunk = g_queue_pop_head(&withheld->chunks);
	struct perf_event_header header;

	withheld->size -= chunk->len;
	for (const u8 *at = chunk->data; at < chunk->data + chunk->len; at += header.size) {
		memcpy(&header, at, sizeof(header));
		if (!is_schedule(header.type) ||
		    (!all && time_of(at, header.size) > withheld->horizon)) {
			g_byte_array_append(batch, at, header.size);
			continue;
		}
		if (!withheld->dropping)
			mark_dropped(withheld, time_of(at, header.size), batch);
		withheld->dropping = true;
		withheld->horizon = MAX(withheld->horizon, time_of(at, header.size));
		if (header.type == PERF_RECORD_AUX)
			withheld->dropped_trace +=
				load64(at + sizeof(header) + offsetof(struct aux_body, size));
	}
}

void withheld_add(struct withheld *withheld, GByteArray *batch)
{
	if (!batch->len)
		return;
	g_queue_push_tail(&withheld->chunks,
			  g_byte_array_new_take(g_memdup2(batch->data, batch->len), batch->len));
	withheld->size += batch->len;
	g_byte_array_set_size(batch, 0);
	while (withheld->size > withheld->limit && withheld->chunks.length > 1)
		pass_oldest(withheld, true, batch);
}

void withheld_release(struct withheld *withheld, GByteArray *batch)
{
	while (withheld->chunks.length)
		pass_oldest(withheld, false, batch);
	if (withheld->dropping)
		mark_dropped(withheld, withheld->horizon, batch);
	withheld->dropping = false;
}
