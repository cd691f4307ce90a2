// SPDX-License-Identifier: GPL-2.0
/* A line for each event. */
#include "listing.h"

json_t *line_json(const char *type, int cpu, int pid, int tid, uint64_t time)
{
	return json_pack("{ss so so so so}", "type", type, "cpu", json_id(cpu), "pid", json_id(pid),
			 "tid", json_id(tid), "time",
			 time ? json_integer((json_int_t)cli_shown_time(time)) : json_null());
}

static json_t *event_json(const struct trbe_event *event, const char *type)
{
	return line_json(type, event->cpu, event->pid, event->tid, event->time);
}

void json_set(json_t *object, const char *key, json_t *value)
{
	json_object_set_new_nocheck(object, key, value);
}

json_t *mean_cycles_json(const struct trbe_branch_cost *cost)
{
	return cost->timed ? json_real((double)cost->cycles / cost->timed) : json_null();
}

static void put_address(const char *key, uint64_t address)
{
	line_text(key);
	line_text(address == TRBE_NO_ADDRESS ? "null" : "\"0x");
	if (address != TRBE_NO_ADDRESS) {
		line_hex(address);
		line_text("\"");
	}
}

static void print_flow_json(const struct trbe_event *event)
{
	bool is_range = event->type == TRBE_EVENT_RANGE;

	line_start_json(is_range ? "range" : "branch", event->cpu, event->pid, event->tid,
			event->time);
	if (is_range) {
		put_address(",\"start\":", event->range.start.address);
		put_address(",\"end\":", event->range.end);
		line_text(",\"instructions\":");
		line_decimal(event->range.instructions, 0);
		line_text(event->range.taken ? ",\"taken\":true" : ",\"taken\":false");
	} else {
		put_address(",\"from\":", event->branch.from.address);
		put_address(",\"to\":", event->branch.to.address);
		line_text(",\"kind\":\"");
		line_text(trbe_branch_name(event->branch.kind));
		line_text("\"");
	}
	line_end(event->inferred ? ",\"inferred\":true}" : "}");
}

static void print_break_json(const struct trbe_event *event)
{
	json_t *line;

	if (event->type == TRBE_EVENT_EXCEPTION) {
		line = event_json(event, "exception");
		json_set(line, "kind", json_string(trbe_exception_name(event->exception.type)));
		json_set(line, "return_address", json_address(event->exception.return_address));
		json_set(line, "handler", json_address(event->handler));
	} else {
		line = event_json(event, "gap");
		json_set(line, "cause", json_string(trbe_cause_name(event->gap.cause)));
		json_set(line, "bytes",
			 event->gap.bytes ? json_integer((json_int_t)event->gap.bytes) :
					    json_null());
		json_set(line, "binary", json_image(event->gap.image));
		if (event->gap.bridged)
			json_set(line, "bridged", json_true());
	}
	if (event->inferred)
		json_set(line, "inferred", json_true());
	print_json(line);
}

static void put_gap(const struct trbe_gap *gap)
{
	line_text("GAP ");
	line_text(trbe_cause_name(gap->cause));
	if (gap->bridged)
		line_text(", bridged");
	if (gap->bytes) {
		line_text(", ");
		line_text(grouped(gap->bytes));
		line_text(" bytes skipped");
	}
	if (gap->address != TRBE_NO_ADDRESS) {
		line_text(", at ");
		line_hex(gap->address);
	}
	if (gap->image) {
		g_autofree char *binary = trbe_printable(trbe_image_name(gap->image));

		line_text(" (");
		line_text(binary);
		line_text(")");
	}
}

static void put_branch(const struct trbe_branch *branch)
{
	static const char column[] = "              ";
	const char *kind = trbe_branch_name(branch->kind);
	size_t length = strlen(kind);

	line_put(kind, length);
	line_put(column, strlen(column) - MIN(length, strlen(column) - 1));
	line_location(describe_location, &branch->from);
	line_text(" => ");
	line_location(describe_location, &branch->to);
}

void print_event_text(const struct trbe_event *event)
{
	if (event->type == TRBE_EVENT_RANGE) {
		line_decimal(event->range.instructions, 4);
		line_text(event->range.taken ? " taken " : "       ");
		line_location(describe_location, &event->range.start);
		line_text(" up to ");
		line_hex(event->range.end);
	} else if (event->type == TRBE_EVENT_BRANCH) {
		put_branch(&event->branch);
	} else if (event->type == TRBE_EVENT_EXCEPTION) {
		line_text("exception ");
		line_text(trbe_exception_name(event->exception.type));
		if (event->handler != TRBE_NO_ADDRESS) {
			line_text(", goes to ");
			line_hex(event->handler);
		}
		if (event->exception.return_address != TRBE_NO_ADDRESS) {
			line_text(", returns to ");
			line_hex(event->exception.return_address);
		}
	} else {
		put_gap(&event->gap);
	}
	line_end(event->inferred ? " [inferred]" : "");
}

void print_event(const struct trbe_event *event, bool json)
{
	if (json && (event->type == TRBE_EVENT_RANGE || event->type == TRBE_EVENT_BRANCH)) {
		print_flow_json(event);
	} else if (json) {
		print_break_json(event);
	} else {
		line_start(event->cpu, event->pid, event->tid, event->time);
		print_event_text(event);
	}
}
