// SPDX-License-Identifier: GPL-2.0
/*
 * In a frame, odd bytes are data. An even byte with bit 0 set is a new ID; otherwise it is data,
 * whose bit 0 is in byte 15. For an ID, that bit says that the next byte is still the old ID's.
 */
#include "decode/input/frames.h"

#define ID_BITS	     0x0001000100010001ULL
#define BARRIER_HALF 0x7fffffff7fffffffULL

static bool changes_id(const u8 *frame)
{
	return (load64(frame) | load64(frame + 8)) & ID_BITS;
}

/* Drivers write a frame of four frame syncs where the trace is not continuous. */
static bool is_barrier(const u8 *frame)
{
	return load64(frame) == BARRIER_HALF && load64(frame + 8) == BARRIER_HALF;
}

/* Moves four bits to bit 0 of a word's even bytes. */
static u64 spread(unsigned int bits)
{
	return (bits * 0x0000200040008001ULL) & ID_BITS;
}

static u8 *extract_mixed(const u8 *frame, u8 wanted, u8 *current, u8 *out)
{
	for (int i = 0; i < FRAME_SIZE; i += 2) {
		u8 flag = (frame[15] >> (i / 2)) & 1;
		u8 owner = *current;

		if (frame[i] & 1) {
			*current = frame[i] >> 1;
			if (!flag)
				owner = *current;
		} else if (owner == wanted) {
			*out++ = frame[i] | flag;
		}
		if (i < 14 && owner == wanted)
			*out++ = frame[i + 1];
	}
	return out;
}

size_t frames_extract(const u8 *frames, size_t size, u8 wanted, u8 *current, u8 *out)
{
	const u8 *end = frames + size - size % FRAME_SIZE;
	u8 *next = out;

	for (const u8 *frame = frames; frame < end; frame += FRAME_SIZE) {
		if (changes_id(frame)) {
			next = extract_mixed(frame, wanted, current, next);
		} else if (*current == wanted) {
			u64 data[] = { load64(frame) | spread(frame[15] & 15),
				       load64(frame + 8) | spread(frame[15] >> 4) };

			memcpy(next, data, FRAME_SIZE);
			next += FRAME_SIZE - 1;
		}
	}
	return next - out;
}

/* Notes the IDs up to the next barrier, and returns the offset of that. */
static size_t find_ids(const u8 *frames, size_t size, bool *present)
{
	size_t at;

	for (at = 0; at + FRAME_SIZE <= size; at += FRAME_SIZE) {
		if (!changes_id(frames + at))
			continue;
		if (is_barrier(frames + at))
			break;
		for (int i = 0; i < FRAME_SIZE; i += 2)
			if (frames[at + i] & 1)
				present[frames[at + i] >> 1] = true;
	}
	return at;
}

void frames_find_ids(GBytes *frames, bool present[MAX_TRACE_IDS])
{
	size_t size;
	const u8 *data = g_bytes_get_data(frames, &size);

	for (size_t at = 0; at < size; at += FRAME_SIZE)
		at += find_ids(data + at, size - at, present);
}

void frames_add(struct recording *recording, const struct aux_buffer *like, GBytes *frames,
		unit_by_id_fn *lookup, void *context)
{
	size_t size, at = 0;
	const u8 *data = g_bytes_get_data(frames, &size);
	struct aux_buffer run = *like;

	run.framed = true;
	while (at + FRAME_SIZE <= size) {
		bool present[MAX_TRACE_IDS] = { false };
		size_t length = find_ids(data + at, size - at, present);
		bool more = at + length + FRAME_SIZE < size;
		g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(frames, at, length);

		run.position = like->position + at;
		run.cut = like->cut || more;
		for (u8 id = 1; id <= LAST_TRACE_ID; id++) {
			struct aux_buffer aux = run;

			aux.unit = present[id] ? lookup(context, id, &aux) : NULL;
			if (aux.unit)
				recording_add_trace(recording, &aux, bytes);
		}

		at += length + FRAME_SIZE;
		if (length && more) {
			run.start = START_AFTER_GAP;
			run.cause = TRBE_CAUSE_OVERRUN;
			recording_add_gap(recording, &run, run.cause, 0);
		}
	}
}
