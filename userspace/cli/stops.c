// SPDX-License-Identifier: GPL-2.0
/* How a capture ended, as text and as JSON. */
#include "cli.h"

#define MAX_LINES 10

bool is_news(const struct trbe_stop *stop)
{
	return stop->kind != TRBE_STOP_ATTACH && stop->kind != TRBE_STOP_SNAPSHOT &&
	       stop->kind != TRBE_STOP_EXIT;
}

static void print_stop(FILE *out, struct trbe_capture *capture, const struct trbe_stop *stop)
{
	g_autofree char *text = trbe_stop_text(stop, trbe_thread_name(capture, stop->tid));

	fprintf(out, "%c%s.\n", g_ascii_toupper(*text), text + 1);
}

void print_stops(FILE *out, struct trbe_capture *capture)
{
	const struct trbe_stop *final = trbe_final_stop(capture), *stop;
	size_t lines = 1;

	if (!final || !is_news(final))
		return;
	print_stop(out, capture, final);
	for (size_t i = 0; (stop = trbe_stop_at(capture, i)); i++)
		if (stop != final && is_news(stop) && lines++ < MAX_LINES)
			print_stop(out, capture, stop);
	if (lines > MAX_LINES)
		fprintf(out, "... and %s more, which --json lists.\n", grouped(lines - MAX_LINES));
}

static json_t *number_if(bool known, uint64_t number)
{
	return known ? json_integer((json_int_t)number) : json_null();
}

json_t *stop_json(struct trbe_capture *capture, const struct trbe_stop *stop)
{
	json_t *item;

	if (!stop)
		return json_null();
	item = json_pack("{ss so so}", "kind", trbe_stop_name(stop->kind), "pid",
			 json_id(stop->pid), "tid", json_id(stop->tid));
	json_object_set_new(item, "comm", json_name(trbe_thread_name(capture, stop->tid)));
	json_object_set_new(item, "time", number_if(stop->time, stop->time));
	json_object_set_new(item, "signal", number_if(stop->signal, stop->signal));
	json_object_set_new(item, "signal_name", json_name(trbe_signal_name(stop->signal)));
	json_object_set_new(item, "fault_address", json_address(stop->fault_address));
	json_object_set_new(item, "pc", json_address(stop->pc));
	json_object_set_new(item, "exit_status",
			    number_if(stop->kind == TRBE_STOP_EXIT, stop->exit_status));
	json_object_set_new(item, "function", json_name(stop->function));
	json_object_set_new(
		item, "nanoseconds",
		number_if(stop->kind == TRBE_STOP_SLOW_CALL, stop->time - stop->call_begin));
	return item;
}

json_t *stops_json(struct trbe_capture *capture)
{
	const struct trbe_stop *stop;
	json_t *array = json_array();

	for (size_t i = 0; (stop = trbe_stop_at(capture, i)); i++)
		json_array_append_new(array, stop_json(capture, stop));
	return array;
}
