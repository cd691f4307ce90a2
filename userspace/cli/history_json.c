// SPDX-License-Identifier: GPL-2.0
/* A history as one JSON object. */
#include "history.h"

static void set_source(json_t *object, const struct trbe_symbol *symbol,
		       const struct trbe_source *source)
{
	json_set(object, "function", json_function(symbol));
	json_set(object, "file", json_name(source ? source->file : NULL));
	json_set(object, "line", source && source->line ? json_integer(source->line) : json_null());
}

static void set_binary(json_t *object, const struct trbe_location *location)
{
	json_set(object, "binary", json_image(location->image));
	json_set(object, "binary_address",
		 json_address(location->image ? location->image_address : TRBE_NO_ADDRESS));
}

static json_t *frame_json(const struct trbe_stack_frame *frame)
{
	json_t *object = json_object();

	set_source(object, frame->symbol, frame->source);
	json_set(object, "address", json_address(frame->location.address));
	set_binary(object, &frame->location);
	json_set(object, "inlined", json_boolean(frame->inlined));
	json_set(object, "interrupted", json_boolean(frame->interrupted));
	json_set(object, "after_hole", json_boolean(frame->after_hole));
	return object;
}

/* The frames of a recursion share an object, since an overflow has very many. */
static void set_stack(json_t *object, const struct trbe_stack *stack)
{
	const struct trbe_stack_frame *frame, *last = NULL;
	json_t *frames = json_array();

	for (size_t i = 0; (frame = trbe_stack_frame(stack, i)); i++, last = frame) {
		if (last && is_same_frame(frame, last))
			json_array_append(frames, json_array_get(frames, i - 1));
		else
			json_array_append_new(frames, frame_json(frame));
	}
	json_set(object, "stack", frames);
	json_set(object, "whole_stack", json_boolean(trbe_stack_is_whole(stack)));
}

static json_t *gap_json(const struct trbe_gap *gap)
{
	return gap ? json_string(trbe_cause_name(gap->cause)) : json_null();
}

static json_t *thread_json(struct trbe_capture *capture, const struct trbe_history_thread *thread)
{
	json_t *object = json_pack(
		"{so so so so so so}", "pid", json_id(thread->pid), "tid", json_id(thread->tid),
		"comm", json_name(trbe_thread_name(capture, thread->tid)), "pc",
		json_address(thread->pc), "exception",
		json_name(thread->exception ? trbe_exception_name(thread->exception->type) : NULL),
		"gap", gap_json(thread->gap));

	set_stack(object, thread->stack);
	return object;
}

static json_t *branch_json(const struct trbe_branch *branch)
{
	json_t *object =
		json_pack("{so so ss}", "from", json_address(branch->from.address), "to",
			  json_address(branch->to.address), "kind", trbe_branch_name(branch->kind));

	set_source(object, source_function(&branch->from), trbe_source_at(&branch->from));
	set_binary(object, &branch->from);
	json_set(object, "to_function", json_function(trbe_symbol_at(&branch->to)));
	return object;
}

static json_t *branches_json(struct trbe_history *history, history_list_fn *list, size_t last)
{
	const struct trbe_history_branch *entry;
	json_t *array = json_array();

	for (size_t i = 0; i < last && (entry = list(history, i)); i++) {
		json_t *object = branch_json(&entry->branch);

		json_set(object, "repeats", json_count(entry->repeats));
		json_set(object, "loop_size", json_integer(entry->loop_size));
		json_set(object, "at_least", json_boolean(entry->at_least));
		json_set(object, "gap", gap_json(entry->gap));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *missteps_json(const struct trbe_history *history)
{
	const struct trbe_misstep *misstep;
	json_t *array = json_array();

	for (size_t i = 0; (misstep = trbe_history_misstep(history, i)); i++) {
		json_t *object = branch_json(&misstep->branch);

		json_set(object, "type", json_string(trbe_misstep_name(misstep->kind)));
		json_set(object, "expected", json_address(misstep->expected.address));
		set_stack(object, misstep->stack);
		json_array_append_new(array, object);
	}
	return array;
}

void print_history_json(struct trbe_capture *capture, struct trbe_history *history, size_t last)
{
	const struct trbe_history_thread *thread = trbe_history_thread(history, 0);
	g_autofree char *text = instruction_text(thread);
	const struct trbe_stop *stop = trbe_final_stop(capture);
	json_t *object = thread_json(capture, thread), *others = json_array();
	int signal = stop ? stop->signal : 0;

	json_set(object, "ended", json_name(stop ? trbe_stop_name(stop->kind) : NULL));
	json_set(object, "signal", signal ? json_integer(signal) : json_null());
	json_set(object, "signal_name", json_name(trbe_signal_name(signal)));
	json_set(object, "fault_address",
		 json_address(stop ? stop->fault_address : TRBE_NO_ADDRESS));
	json_set(object, "instruction", json_name(text));
	json_set(object, "missteps", missteps_json(history));
	json_set(object, "calls", branches_json(history, trbe_history_call, last));
	json_set(object, "branches", branches_json(history, trbe_history_branch, last));
	for (size_t i = 1; (thread = trbe_history_thread(history, i)); i++)
		json_array_append_new(others, thread_json(capture, thread));
	json_set(object, "threads", others);
	json_set(object, "partial", json_boolean(trbe_history_is_partial(history)));
	print_json(object);
}
