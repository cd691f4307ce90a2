// SPDX-License-Identifier: GPL-2.0
/* The tree of calls. */
#include "listing.h"

/* Deeper lines stop moving right, and give their depth as a number. */
#define MAX_INDENT 48

static void start_indented(const struct trbe_step *step)
{
	static const char spaces[2 * MAX_INDENT] = { [0 ... 2 * MAX_INDENT - 1] = ' ' };

	line_start(step->cpu, step->pid, step->tid, step->time);
	line_put(spaces, 2 * MIN(step->depth, MAX_INDENT));
	if (step->depth > MAX_INDENT) {
		line_text("<");
		line_decimal(step->depth, 0);
		line_text("> ");
	}
}

static void describe_function(GString *text, const struct trbe_location *location)
{
	g_autofree char *binary = trbe_printable(trbe_image_name(location->image));
	const struct trbe_symbol *symbol = trbe_symbol_at(location);
	g_autofree char *name = symbol ? trbe_printable(symbol->name) :
					 g_strdup_printf("0x%" PRIx64, location->image_address);

	g_string_append_printf(text, "%s (%s)", name, binary);
}

static void print_entry(const struct trbe_step *step)
{
	const struct trbe_frame *frame = step->frame;
	bool marked = step->cut || frame->entry != TRBE_ENTRY_CALL;

	start_indented(step);
	line_location(describe_function, &frame->location);
	if (marked) {
		line_text(" [");
		line_text(step->cut ? "earlier" : trbe_entry_name(frame->entry));
	}
	line_end(marked ? "]" : "");
}

static void describe_function_json(GString *text, const struct trbe_location *location)
{
	const struct trbe_symbol *symbol = trbe_symbol_at(location);

	g_string_append(text, ",\"function\":");
	append_json(text, json_name(symbol ? symbol->name : NULL));
	g_string_append(text, ",\"binary\":");
	append_json(text, json_image(location->image));
}

static void print_frame_json(const struct trbe_step *step)
{
	const struct trbe_frame *frame = step->frame;
	bool enters = step->type == TRBE_STEP_ENTER;

	line_start_json(enters ? "call" : "return", step->cpu, step->pid, step->tid, step->time);
	line_text(",\"depth\":");
	line_decimal(step->depth, 0);
	line_location(describe_function_json, &frame->location);
	if (enters) {
		line_text(",\"address\":\"0x");
		line_hex(frame->location.address);
		line_text("\",\"kind\":\"");
		line_text(trbe_entry_name(frame->entry));
		line_text("\"");
	} else {
		line_text(",\"instructions\":");
		line_decimal(step->instructions, 0);
	}
	line_end(step->cut ? ",\"cut\":true}" : ",\"cut\":false}");
}

void print_step(const struct trbe_step *step, bool json)
{
	if (step->type == TRBE_STEP_RUN || (step->event && step->event->type == TRBE_EVENT_PAUSE))
		return;

	if (json && step->event) {
		print_event(step->event, true);
	} else if (json) {
		print_frame_json(step);
	} else if (step->event) {
		start_indented(step);
		line_text("-- ");
		print_event_text(step->event);
	} else if (step->type == TRBE_STEP_ENTER) {
		print_entry(step);
	}
}
