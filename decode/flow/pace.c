// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/pace.h"

/* A few atoms may come between a sync and its Trace Info. */
#define INFO_REACH 16

static void set_paces(struct slice *from, const struct slice *to, u64 cycles, u64 instructions)
{
	u64 pace = ((cycles << PACE_SHIFT) + instructions / 2) / instructions;

	for (; from < to; from++)
		if (from->type == TRBE_EVENT_RANGE)
			from->pace = pace;
}

/*
 * Where trace stops, a timestamp may give the cycles since the last count. If none does, each
 * instruction is taken to need one, as is each whose count was unknown. The instructions at the end
 * of @ops have their count in the next ops, where it goes to others, so that the total is right.
 */
void ops_find_paces(struct ops *ops)
{
	struct slice *slice, *first = slice_at(ops, 0);
	u64 instructions = 0, cycles = 0;

	for_each_item(slice, ops->slices) {
		const struct time_reading *reading = &slice->reading;
		bool stops = slice->type == TRBE_EVENT_PAUSE || slice->type == TRBE_EVENT_GAP;

		if (slice->type != TRBE_EVENT_GAP)
			cycles += slice->cycles;
		if (slice->type == TRBE_EVENT_PAUSE && reading->since_count)
			cycles += reading->since_count - 1;
		if (reading->uncounted || (stops && !cycles))
			cycles += instructions;
		if (cycles && instructions) {
			set_paces(first, slice, cycles, instructions);
			first = slice;
			instructions = cycles = 0;
		}
		if (slice->type == TRBE_EVENT_RANGE)
			instructions += slice->instructions;
	}
}

bool segment_counts_cycles(const struct segment *segment)
{
	size_t sync = find_sync(segment->data, segment->size);
	enum packet_type type = PACKET_SYNC;
	struct packet_reader reader;
	struct packet packet;

	packet_reader_init(&reader, &segment->config, segment->data + sync, segment->size - sync);
	for (int i = 0; i < INFO_REACH && is_packet(type) && type != PACKET_TRACE_INFO; i++)
		type = packet_read(&reader, &packet);
	return reader.cycle_threshold;
}
