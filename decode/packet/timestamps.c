// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/timestamps.h"

/* The timestamp that a sync requests comes within this many bytes, and counts as the sync's. */
#define SYNC_STAMP_REACH 96

/* How far a batch is read to find out when it starts. */
#define FIRST_STAMP_REACH 512

struct stamp {
	size_t offset;
	u64 timestamp; /* as the unit gave it; 0 where the thread enters or leaves the kernel */
};

/* Whether the thread may have been in the kernel, where alone it changes its mappings. */
static bool crosses(enum packet_type type, const struct context *old, const struct context *new)
{
	return type == PACKET_EXCEPTION || type == PACKET_TRACE_ON ||
	       (old->valid &&
		(old->level != new->level || old->cid != new->cid || old->vmid != new->vmid));
}

void stamps_init(struct stamps *stamps, const struct recording *recording,
		 struct hop_window *window)
{
	*stamps = (struct stamps){ .recording = recording, .window = window };
}

void stamps_clear(struct stamps *stamps)
{
	g_free(stamps->all);
}

void stamps_enter(struct stamps *stamps, const struct segment *segment)
{
	stamps->segment = segment;
	stamps->reader.config = NULL;
	stamps->ended = false;
	stamps->count = 0;
}

static inline void add_stamp(struct stamps *stamps, struct stamp stamp)
{
	if (stamps->count == stamps->capacity) {
		stamps->capacity = 2 * stamps->capacity + 64;
		stamps->all = g_renew(struct stamp, stamps->all, stamps->capacity);
	}
	stamps->all[stamps->count++] = stamp;
}

/* Few stamps are ever asked for, so they are converted only then. Returns 0 if it has no time. */
static u64 time_at(const struct stamps *stamps, size_t index)
{
	u64 timestamp = stamps->all[index].timestamp;

	return timestamp ? recording_time(stamps->recording, stamps->segment->aux, timestamp) : 0;
}

static bool has_time_after(const struct stamps *stamps, size_t offset)
{
	return stamps->count && stamps->all[stamps->count - 1].offset > offset &&
	       time_at(stamps, stamps->count - 1);
}

static void start_reading(struct stamps *stamps)
{
	const struct segment *segment = stamps->segment;

	if (stamps->reader.config)
		return;
	packet_reader_init(&stamps->reader, &segment->config, segment->data,
			   segment->size + MIN(segment->lookahead, STAMP_REACH));
	stamps->reader.next += find_sync(segment->data, segment->size);
}

/* Notes the packet at @start, which @reader has just read. The context before it was @old. */
static inline void see_packet(struct stamps *stamps, const struct packet_reader *reader,
			      enum packet_type type, const u8 *start, const struct context *old)
{
	const struct segment *segment = stamps->segment;
	struct stamp stamp = { 0 };

	/* The instructions that lead up to an exception are decoded at its packets. */
	stamp.offset = (type == PACKET_EXCEPTION ? reader->next : start) - segment->data;
	if (type == PACKET_TIMESTAMP)
		stamp.timestamp = reader->timestamp;
	if (stamp.timestamp || crosses(type, old, &reader->context))
		add_stamp(stamps, stamp);
}

void stamps_follow(struct stamps *stamps, const struct packet_reader *reader, enum packet_type type,
		   const u8 *start)
{
	start_reading(stamps);
	if (stamps->ended || start < stamps->reader.next || type == PACKET_DISCARD)
		return;
	see_packet(stamps, reader, type, start, &stamps->reader.context);
	stamps->reader.next = reader->next;
	stamps->reader.timestamp = reader->timestamp;
	stamps->reader.context = reader->context;
}

/* Reads on through the first timestamp after @offset, which may be in the next segment. */
static void read_beyond(struct stamps *stamps, size_t offset)
{
	struct packet_reader *reader = &stamps->reader;

	start_reading(stamps);
	stamps->used = true;
	while (!stamps->ended && !has_time_after(stamps, offset)) {
		struct context old = reader->context;
		const u8 *start = reader->next = hop_skim(stamps->window, reader->next);
		struct packet packet;
		enum packet_type type = packet_read(reader, &packet);

		stamps->ended =
			!is_packet(type) || type == PACKET_OVERFLOW || type == PACKET_DISCARD;
		see_packet(stamps, reader, type, start, &old);
	}
}

size_t stamps_narrow(struct stamps *stamps, size_t offset, struct when *when)
{
	const struct stamp *all;
	bool crosses_before = false, crosses_after = false;
	u64 earlier = 0, later = 0;
	size_t here, after;

	read_beyond(stamps, offset);
	all = stamps->all;
	/* Reading stops soon after @offset, which mostly only grows. */
	for (here = stamps->count; here && all[here - 1].offset > offset;)
		here--;
	for (after = here; after < stamps->count && !(later = time_at(stamps, after)); after++)
		crosses_after |= !all[after].timestamp;
	for (size_t before = here; before && !(earlier = time_at(stamps, before - 1)); before--)
		crosses_before |= !all[before - 1].timestamp;

	if (later) {
		when->latest = later;
		if (!crosses_after)
			when->anchor = later;
		if (!crosses_after && !earlier && all[after].offset < SYNC_STAMP_REACH)
			when->earliest = later;
	}
	if (earlier) {
		when->earliest = earlier;
		if (!crosses_before)
			when->anchor = earlier;
	}
	return here < stamps->count ? all[here].offset : SIZE_MAX;
}

u64 first_timestamp(const struct recording *recording, const struct segment *segment)
{
	struct packet_reader reader;
	enum packet_type type;
	struct packet packet;

	packet_reader_init(&reader, &segment->config, segment->data,
			   MIN(segment->size, FIRST_STAMP_REACH));
	if (packet_read(&reader, &packet) != PACKET_SYNC)
		return 0;
	do
		type = packet_read(&reader, &packet);
	while (is_packet(type) && type != PACKET_TIMESTAMP);
	return is_packet(type) ? recording_time(recording, segment->aux, reader.timestamp) : 0;
}
