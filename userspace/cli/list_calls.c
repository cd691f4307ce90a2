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

static void describe_symbol(GString *text, const struct trbe_location *location,
			    const struct trbe_symbol *symbol)
{
	g_autofree char *binary = trbe_printable(trbe_image_name(location->image));
	g_autofree char *name = symbol ? trbe_printable(function_name(symbol)) :
					 g_strdup_printf("0x%" PRIx64, location->image_address);

	g_string_append_printf(text, "%s (%s)", name, binary);
}

static void describe_symbol_json(GString *text, const struct trbe_location *location,
				 const struct trbe_symbol *symbol)
{
	g_string_append(text, ",\"function\":");
	append_json(text, json_function(symbol));
	g_string_append(text, ",\"binary\":");
	append_json(text, json_image(location->image));
}

static void describe_function(GString *text, const struct trbe_location *location)
{
	describe_symbol(text, location, trbe_symbol_at(location));
}

static void describe_function_json(GString *text, const struct trbe_location *location)
{
	describe_symbol_json(text, location, trbe_symbol_at(location));
}

/* Several inlined functions may begin at one location, so their text is not kept by that. */
static void put_function(const struct trbe_frame *frame, bool json)
{
	g_autoptr(GString) text = NULL;

	if (frame->entry != TRBE_ENTRY_INLINED) {
		line_location(json ? describe_function_json : describe_function, &frame->location);
		return;
	}
	text = g_string_new(NULL);
	(json ? describe_symbol_json : describe_symbol)(text, &frame->location, frame->symbol);
	line_put(text->str, text->len);
}

static void print_entry(const struct trbe_step *step)
{
	const struct trbe_frame *frame = step->frame;
	bool marked = step->cut || frame->entry != TRBE_ENTRY_CALL;

	start_indented(step);
	put_function(frame, false);
	if (marked) {
		line_text(" [");
		line_text(step->cut ? "earlier" : trbe_entry_name(frame->entry));
	}
	line_end(marked ? "]" : "");
}

static void print_frame_json(const struct trbe_step *step)
{
	const struct trbe_frame *frame = step->frame;
	bool enters = step->type == TRBE_STEP_ENTER;

	line_start_json(enters ? "call" : "return", step->cpu, step->pid, step->tid, step->time);
	line_text(",\"depth\":");
	line_decimal(step->depth, 0);
	put_function(frame, true);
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
