// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/outbox.h"

#include "userspace/aux-reader/records.h"

void outbox_init(struct outbox *outbox, const struct perf_event_mmap_page *clock)
{
	g_mutex_init(&outbox->lock);
	outbox->clock = clock;
	outbox->records = g_byte_array_new();
	/* This tells the code that a JIT had logged by now from what it logs after the first look. */
	append_clock_pair(outbox->records);
}

void outbox_clear(struct outbox *outbox)
{
	g_byte_array_unref(outbox->records);
	g_mutex_clear(&outbox->lock);
}

u64 outbox_now(const struct outbox *outbox)
{
	return perf_time(outbox->clock);
}

static void append(GByteArray *records, struct code_body body, const void *bytes, size_t size)
{
	g_autoptr(GByteArray) all = g_byte_array_sized_new(sizeof(body) + size);

	memcpy(body.magic, CODE_MAGIC, sizeof(body.magic));
	append_value(all, body);
	if (size)
		g_byte_array_append(all, bytes, size);
	append_record(records, RECORD_OWN, 0, all->data, all->len, NULL, NULL);
}

void outbox_add(struct outbox *outbox, const struct code_body *body, const void *bytes, size_t size)
{
	g_mutex_lock(&outbox->lock);
	append(outbox->records, *body, bytes, size);
	g_mutex_unlock(&outbox->lock);
}

void outbox_add_parts(struct outbox *outbox, const struct code_body *body, const u8 *bytes)
{
	g_mutex_lock(&outbox->lock);
	for (u64 done = 0; done < body->size; done += CODE_PART_SIZE) {
		size_t size = MIN(body->size - done, CODE_PART_SIZE);
		struct code_body part = *body;

		part.address += done;
		if (body->kind != CODE_FILE)
			part.size = size;
		append(outbox->records, part, bytes + done, size);
	}
	g_mutex_unlock(&outbox->lock);
}

GByteArray *outbox_take(struct outbox *outbox)
{
	GByteArray *records = NULL;

	g_mutex_lock(&outbox->lock);
	if (outbox->records->len) {
		records = outbox->records;
		outbox->records = g_byte_array_new();
	}
	g_mutex_unlock(&outbox->lock);
	return records;
}
