// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/timestamps.h"

#include "decode/packet/packet.h"

/* The timestamp that a sync requests comes within this many bytes, and counts as the sync's. */
#define SYNC_STAMP_REACH 96

/* How far past the segment its closing timestamp is looked for. */
#define MAX_LOOKAHEAD 4096

struct stamp {
	size_t offset;
	u64 time; /* 0 where the thread enters or leaves the kernel */
};

static bool crosses(enum packet_type type, const struct context *old, const struct context *new)
{
	return type == PACKET_EXCEPTION || type == PACKET_TRACE_ON ||
	       (old->valid &&
		(old->level != new->level || old->cid != new->cid || old->vmid != new->vmid));
}

GArray *stamps_scan(const struct recording *recording, const struct segment *segment)
{
	GArray *stamps = g_array_new(FALSE, FALSE, sizeof(struct stamp));
	struct packet_reader reader;

	packet_reader_init(&reader, &segment->aux->unit->config, segment->data,
			   segment->size + MIN(segment->lookahead, MAX_LOOKAHEAD));
	reader.next += find_sync(segment->data, segment->size);

	for (;;) {
		struct context old = reader.context;
		struct stamp stamp = { .offset = reader.next - segment->data };
		struct packet packet;
		enum packet_type type = packet_read(&reader, &packet);

		if (type == PACKET_END || type == PACKET_UNKNOWN || type == PACKET_INCOMPLETE)
			return stamps;
		/* The instructions that lead up to an exception are decoded at its packets. */
		if (type == PACKET_EXCEPTION)
			stamp.offset = reader.next - segment->data;
		if (type == PACKET_TIMESTAMP)
			stamp.time = recording_time(recording, segment->aux, reader.timestamp);
		if (stamp.time || crosses(type, &old, &reader.context))
			g_array_append_val(stamps, stamp);
		if (stamp.time && stamp.offset >= segment->size)
			return stamps;
	}
}

static guint count_before(const GArray *stamps, size_t offset)
{
	guint low = 0, high = stamps->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(stamps, struct stamp, middle).offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

size_t stamps_narrow(const GArray *stamps, size_t offset, struct when *when)
{
	const struct stamp *all = (const struct stamp *)stamps->data;
	guint here = count_before(stamps, offset), before = here, after = here;

	while (before && !all[before - 1].time)
		before--;
	while (after < stamps->len && !all[after].time)
		after++;

	if (after < stamps->len) {
		when->latest = all[after].time;
		if (after == here)
			when->anchor = all[after].time;
		if (after == here && !before && all[after].offset < SYNC_STAMP_REACH)
			when->earliest = all[after].time;
	}
	if (before) {
		when->earliest = all[before - 1].time;
		if (before == here)
			when->anchor = all[before - 1].time;
	}
	return here < stamps->len ? all[here].offset : SIZE_MAX;
}
