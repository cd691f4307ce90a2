// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/flow.h"

#include "decode/packet/packet.h"

static struct trbe_event new_event(const struct flow *flow, enum trbe_event_type type)
{
	return (struct trbe_event){
		.type = type,
		.cpu = flow->segment->aux->cpu,
		.pid = flow->locator.pid,
		.tid = flow->locator.tid,
		.position = flow->segment->position + flow->offset,
	};
}

struct trbe_event gap_of_aux(const struct aux_buffer *aux)
{
	return (struct trbe_event){
		.type = TRBE_EVENT_GAP,
		.cpu = aux->cpu,
		.pid = aux->pid,
		.tid = aux->tid,
		.position = aux->position,
		.gap = { .cause = aux->cause,
			 .bytes = aux->lost_bytes,
			 .address = TRBE_NO_ADDRESS },
	};
}

static void emit(struct flow *flow, const struct trbe_event *event)
{
	flow->sink->event(flow->sink, event);
}

static void end_branch(struct flow *flow, u64 target)
{
	struct trbe_location *to = &flow->branch.branch.to;

	if (!flow->branch_waits)
		return;
	flow->branch_waits = false;
	if (target == TRBE_NO_ADDRESS)
		*to = (struct trbe_location){ .address = target };
	else
		*to = location_in(locator_find(&flow->locator, target, flow->offset), target);
	emit(flow, &flow->branch);
}

static void end_gap(struct flow *flow)
{
	u64 here = flow->segment->position + flow->offset;

	if (!flow->gap_waits)
		return;
	flow->gap_waits = false;
	flow->gap.gap.bytes = here - MIN(here, flow->gap.position);
	emit(flow, &flow->gap);
}

void flow_begin(struct flow *flow, const struct segment *segment, struct sink *sink)
{
	flow->sink = sink;
	flow->segment = segment;
	flow->offset = 0;
	flow->pc = TRBE_NO_ADDRESS;
	flow->running = flow->branch_waits = flow->gap_waits = false;
	locator_enter(&flow->locator, segment);
}

void flow_lose(struct flow *flow, enum trbe_cause cause, const struct code *code, u64 address)
{
	struct trbe_image *image = code ? code->image : NULL;

	end_branch(flow, address);
	flow->pc = TRBE_NO_ADDRESS;
	flow->running = false;
	if (flow->gap_waits && flow->gap.gap.cause == cause && flow->gap.gap.image == image &&
	    flow->gap.tid == flow->locator.tid)
		return;

	end_gap(flow);
	flow->gap_waits = true;
	flow->gap = new_event(flow, TRBE_EVENT_GAP);
	flow->gap.gap = (struct trbe_gap){ .cause = cause, .address = address, .image = image };
}

void flow_address(struct flow *flow, u64 address)
{
	if (flow->running && flow->pc != TRBE_NO_ADDRESS && flow->pc != address) {
		flow_lose(flow, TRBE_CAUSE_INCONSISTENT,
			  locator_find(&flow->locator, flow->pc, flow->offset), flow->pc);
		end_gap(flow);
	}
	end_branch(flow, address);
	flow->pc = address;
}

void flow_range(struct flow *flow, const struct trbe_range *range, u64 target)
{
	struct trbe_event event = new_event(flow, TRBE_EVENT_RANGE);
	struct trbe_location from = range->start;

	end_branch(flow, range->start.address);
	end_gap(flow);
	event.range = *range;
	emit(flow, &event);
	flow->running = true;
	flow->pc = range->taken ? target : range->end;
	if (!range->taken)
		return;

	from.address = range->end - range->last_size;
	from.image_address += from.address - range->start.address;
	flow->branch = new_event(flow, TRBE_EVENT_BRANCH);
	flow->branch.branch = (struct trbe_branch){ .from = from, .kind = range->kind };
	flow->branch_waits = true;
	if (target != TRBE_NO_ADDRESS)
		end_branch(flow, target);
}

/* If a branch still waits, nothing ran after it, and the exception returns to its target. */
void flow_exception(struct flow *flow, unsigned int type, u64 return_address)
{
	struct trbe_event event = new_event(flow, TRBE_EVENT_EXCEPTION);

	end_branch(flow, return_address);
	end_gap(flow);
	event.exception = (struct trbe_exception){ return_address, type };
	emit(flow, &event);
	flow->running = true;
	flow->pc = TRBE_NO_ADDRESS;
}

void flow_pause(struct flow *flow)
{
	struct trbe_event event = new_event(flow, TRBE_EVENT_PAUSE);

	end_branch(flow, TRBE_NO_ADDRESS);
	end_gap(flow);
	if (flow->running)
		emit(flow, &event);
	flow->running = false;
	flow->pc = TRBE_NO_ADDRESS;
}

void flow_timestamp(struct flow *flow, u64 timestamp)
{
	u64 time;

	if (!flow->sink->time)
		return;
	time = recording_time(flow->locator.machine->source.recording, flow->segment->aux,
			      timestamp);
	if (time)
		flow->sink->time(flow->sink, time);
}

size_t flow_skip_to_sync(struct flow *flow)
{
	const struct segment *segment = flow->segment;
	size_t skipped = find_sync(segment->data, segment->size);

	if (!is_padding(segment->data, skipped)) {
		if (segment->aux->start == START_FRESH)
			flow_lose(flow, TRBE_CAUSE_NO_SYNC, NULL, TRBE_NO_ADDRESS);
		else if (flow->sink->skipped)
			flow->sink->skipped(flow->sink, segment->aux, skipped);
	}
	flow->offset = skipped;
	end_gap(flow);
	return skipped;
}

void flow_end(struct flow *flow)
{
	const struct segment *segment = flow->segment;

	flow->offset = segment->size;
	if (segment->next_address != TRBE_NO_ADDRESS)
		flow_address(flow, segment->next_address);
	if (segment->next_address != TRBE_NO_ADDRESS || (segment->last && segment->aux->cut))
		flow->running = false;
	flow_pause(flow);
}
