// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/timestamps.h"

/* The timestamp that a sync requests comes within this many bytes, and counts as the sync's. */
#define SYNC_STAMP_REACH 96

struct stamp {
	size_t offset;
	u64 time; /* 0 where the thread enters or leaves the kernel */
};

/* Whether the thread may have been in the kernel, where alone it changes its mappings. */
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

	packet_reader_init(&reader, &segment->config, segment->data,
			   segment->size + MIN(segment->lookahead, STAMP_REACH));
	reader.next += find_sync(segment->data, segment->size);

	for (;;) {
		struct context old = reader.context;
		struct stamp stamp = { 0 };
		enum packet_type type;
		struct packet packet;

		packet_skim(&reader);
		stamp.offset = reader.next - segment->data;
		type = packet_read(&reader, &packet);
		if (!is_packet(type) || type == PACKET_OVERFLOW || type == PACKET_DISCARD)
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

size_t stamps_narrow(const GArray *stamps, size_t offset, struct when *when)
{
	const struct stamp *all = (const struct stamp *)stamps->data;
	guint here = count_while(i, stamps->len, all[i].offset <= offset);
	guint before = here, after = here;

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

u64 first_timestamp(const struct recording *recording, const struct segment *segment)
{
	struct packet_reader reader;
	enum packet_type type;
	struct packet packet;

	packet_reader_init(&reader, &segment->config, segment->data,
			   MIN(segment->size, STAMP_REACH));
	if (packet_read(&reader, &packet) != PACKET_SYNC)
		return 0;
	do {
		packet_skim(&reader);
		type = packet_read(&reader, &packet);
	} while (is_packet(type) && type != PACKET_TIMESTAMP);
	return is_packet(type) ? recording_time(recording, segment->aux, reader.timestamp) : 0;
}
