// SPDX-License-Identifier: GPL-2.0
#include "decode/export/stop_records.h"

#include "decode/export/perf_data.h"

/* A record's size has 16 bits. */
#define MAX_NAME_SIZE 4096

void append_stop(GByteArray *bytes, u32 serial, const struct trbe_stop *stop)
{
	g_autofree char *name = g_strndup(stop->function, MAX_NAME_SIZE);
	struct stop_body body = {
		.magic = STOP_MAGIC,
		.serial = serial,
		.kind = stop->kind,
		.pid = stop->pid,
		.tid = stop->tid,
		.time = stop->time,
		.signal = stop->signal,
		.code = stop->code,
		.exit_status = stop->exit_status,
		.fault_address = stop->fault_address,
		.call_begin = stop->call_begin,
	};

	append_record(bytes, RECORD_OWN, 0, &body, sizeof(body), name, NULL);
}

void append_kept_thread(GByteArray *bytes, u32 serial, const struct kept_thread *thread)
{
	g_autoptr(GByteArray) part = g_byte_array_new();
	struct thread_body body = {
		.magic = THREAD_MAGIC,
		.serial = serial,
		.tid = thread->tid,
		.time = thread->time,
		.flags = thread->ran_on ? THREAD_RAN_ON : 0,
		.known = thread->known,
	};

	memcpy(body.registers, thread->registers, sizeof(body.registers));
	do {
		u32 count = MIN(thread->callers->len - body.first, CALLERS_PER_RECORD);

		if (thread->whole_stack && body.first + count == thread->callers->len)
			body.flags |= THREAD_WHOLE_STACK;
		append_value(g_byte_array_set_size(part, 0), body);
		if (count)
			g_byte_array_append(part,
					    (u8 *)&g_array_index(thread->callers, u64, body.first),
					    count * sizeof(u64));
		append_record(bytes, RECORD_OWN, 0, part->data, part->len, NULL, NULL);
		body.first += count;
	} while (body.first < thread->callers->len);
}
