// SPDX-License-Identifier: GPL-2.0
#include "decode/input/stops.h"

static void free_thread(void *thread)
{
	g_array_unref(((struct kept_thread *)thread)->callers);
	g_free(thread);
}

static void free_stop(void *argument)
{
	struct stop *stop = argument;

	g_ptr_array_unref(stop->threads);
	g_free((char *)stop->public.function);
	g_free(stop);
}

GPtrArray *stops_new(void)
{
	return g_ptr_array_new_with_free_func(free_stop);
}

/* A stop is written at about its time, so it belongs no further than this from the newest. */
#define MAX_DISORDER 256

static guint oldest_in_reach(const GPtrArray *stops)
{
	return stops->len - MIN(stops->len, MAX_DISORDER);
}

static void read_stop(GPtrArray *stops, const u8 *bytes, size_t size)
{
	const char *name = (const char *)bytes + sizeof(struct stop_body);
	guint at = stops->len;
	struct stop_body body;
	struct stop *stop;

	memcpy(&body, bytes, sizeof(body));
	size -= sizeof(body);
	if (body.kind > TRBE_STOP_EXIT)
		return;
	stop = g_new(struct stop, 1);
	*stop = (struct stop){
		.public = {
			.kind = body.kind,
			.pid = body.pid,
			.tid = body.tid,
			.signal = body.signal,
			.code = body.code,
			.exit_status = body.exit_status,
			.time = body.time,
			.fault_address = body.fault_address,
			.pc = TRBE_NO_ADDRESS,
			.call_begin = MIN(body.call_begin, body.time),
			.function = size && *name ? g_strndup(name, size) : NULL,
		},
		.serial = body.serial,
		.threads = g_ptr_array_new_with_free_func(free_thread),
	};
	while (at > oldest_in_reach(stops) &&
	       ((struct stop *)stops->pdata[at - 1])->public.time > body.time)
		at--;
	g_ptr_array_insert(stops, at, stop);
}

static struct stop *find_stop(const GPtrArray *stops, u32 serial)
{
	for (guint i = stops->len; i-- > oldest_in_reach(stops);)
		if (((struct stop *)stops->pdata[i])->serial == serial)
			return stops->pdata[i];
	return NULL;
}

static void add_thread(struct stop *stop, const struct thread_body *body)
{
	struct kept_thread *thread = g_new(struct kept_thread, 1);

	*thread = (struct kept_thread){
		.pid = stop->public.pid,
		.tid = body->tid,
		.time = body->time,
		.known = body->known,
		.ran_on = body->flags & THREAD_RAN_ON,
		.callers = g_array_new(FALSE, FALSE, sizeof(u64)),
	};
	memcpy(thread->registers, body->registers, sizeof(thread->registers));
	g_ptr_array_add(stop->threads, thread);
	if (thread->tid == stop->public.tid)
		stop->public.pc = thread->registers[REGISTER_PC];
}

static void read_thread(GPtrArray *stops, const u8 *bytes, size_t size)
{
	struct kept_thread *thread;
	struct thread_body body;
	struct stop *stop;

	memcpy(&body, bytes, sizeof(body));
	stop = find_stop(stops, body.serial);
	if (!stop || !(body.known >> REGISTER_PC & 1))
		return;
	if (!body.first)
		add_thread(stop, &body);
	thread = stop->threads->len ? stop->threads->pdata[stop->threads->len - 1] : NULL;
	if (!thread || thread->tid != body.tid || thread->callers->len != body.first)
		return;
	g_array_append_vals(thread->callers, bytes + sizeof(body),
			    (size - sizeof(body)) / sizeof(u64));
	thread->whole_stack = body.flags & THREAD_WHOLE_STACK;
}

void stops_read(GPtrArray *stops, const u8 *body, size_t size)
{
	if (size >= sizeof(struct stop_body) && !memcmp(body, STOP_MAGIC, strlen(STOP_MAGIC)))
		read_stop(stops, body, size);
	else if (size >= sizeof(struct thread_body) &&
		 !memcmp(body, THREAD_MAGIC, strlen(THREAD_MAGIC)))
		read_thread(stops, body, size);
}

static int weight(enum trbe_stop_kind kind)
{
	switch (kind) {
	case TRBE_STOP_CRASH:
		return 3;
	case TRBE_STOP_CALL:
	case TRBE_STOP_SLOW_CALL:
		return 2;
	case TRBE_STOP_ATTACH:
		return 0;
	default:
		return 1;
	}
}

bool stop_outranks(const struct trbe_stop *stop, const struct trbe_stop *earlier)
{
	return weight(stop->kind) >= (earlier ? weight(earlier->kind) : 1);
}

const struct stop *stops_final(const GPtrArray *stops)
{
	const struct stop *final = NULL;

	for (guint i = 0; i < stops->len; i++) {
		const struct stop *stop = stops->pdata[i];

		if (stop_outranks(&stop->public, final ? &final->public : NULL))
			final = stop;
	}
	return final;
}

const struct kept_thread *stop_thread(const struct stop *stop, int tid)
{
	for (guint i = 0; i < stop->threads->len; i++)
		if (((struct kept_thread *)stop->threads->pdata[i])->tid == tid)
			return stop->threads->pdata[i];
	return NULL;
}
