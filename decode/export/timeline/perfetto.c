// SPDX-License-Identifier: GPL-2.0
/*
 * A timeline in Perfetto's protobuf. Each thread has a sequence of packets of its own, in which the
 * track is a default, a name is given once, and a time is the step from the one before.
 */
#include "decode/export/protobuf.h"
#include "decode/export/timeline/writer.h"

/* The numbers of fields and values, from Perfetto's protos/perfetto/trace. */
enum {
	TRACE_PACKET = 1,

	PACKET_CLOCKS = 6,
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
	FLAG_CLEARS_STATE = 1,
	FLAG_NEEDS_STATE = 2,

	CLOCKS_CLOCK = 1,
	CLOCK_ID = 1,
	CLOCK_TIME = 2,
	CLOCK_INCREMENTAL = 3,
	ID_OF_TRACE_CLOCK = 6,
	ID_OF_OWN_CLOCK = 64,

	DEFAULTS_EVENT = 11,
	DEFAULTS_CLOCK = 58,

	TRACK_UUID = 1,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TASK_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	PROCESS_NAME = 6,

	EVENT_CATEGORY = 3,
	EVENT_ARGUMENT = 4,
	EVENT_TYPE = 9,
	EVENT_NAME = 10,
	EVENT_TRACK = 11,
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3,

	ARGUMENT_NAME = 1,
	ARGUMENT_NUMBER = 3,

	INTERNED_CATEGORY = 1,
	INTERNED_NAME = 2,
	INTERNED_ARGUMENT = 3,
	INTERN_ID = 1,
	INTERN_TEXT = 2,
};

/*
 * Its costs would double the size of a call. So unless the timeline is cut down anyway, a call has
 * them only if it is this long in either way.
 */
#define LONG_CALL_INSTRUCTIONS 10000
#define LONG_CALL_NS	       200000

static const char *const argument_names[] = { "instructions", "cycles", "at_least_ns",
					      "at_most_ns" };

struct sequence {
	u32 id;
	u64 time;
	u32 names;
	u32 capacity;
	u32 name_ids[]; /* by label; 0 if it has not been given yet */
};

struct writer {
	struct timeline_writer base;
	bool all_costs;
	u32 sequence_count;
	GPtrArray *sequences; /* by track; NULL until that has a slice */
	GByteArray *packet, *middle, *inner;
};

static struct writer *writer_of(struct slice_sink *sink)
{
	return container_of(sink, struct writer, base.sink);
}

static void put_packet(struct writer *writer, const struct sequence *sequence, unsigned int flags)
{
	proto_number(writer->packet, PACKET_SEQUENCE, sequence->id);
	proto_number(writer->packet, PACKET_FLAGS, flags);
	proto_nest(writer->middle, TRACE_PACKET, writer->packet);
	writer_put(&writer->base, writer->middle->data, writer->middle->len);
	g_byte_array_set_size(writer->middle, 0);
}

static void add_interned(struct writer *writer, unsigned int field, u32 id, const char *name)
{
	g_autofree char *text = trbe_printable(name);

	proto_number(writer->inner, INTERN_ID, id);
	proto_text(writer->inner, INTERN_TEXT, text);
	proto_nest(writer->middle, field, writer->inner);
}

static void put_state(struct writer *writer, const struct sequence *sequence)
{
	for (int own = 0; own < 2; own++) {
		proto_number(writer->inner, CLOCK_ID, own ? ID_OF_OWN_CLOCK : ID_OF_TRACE_CLOCK);
		proto_number(writer->inner, CLOCK_TIME, sequence->time);
		if (own)
			proto_number(writer->inner, CLOCK_INCREMENTAL, true);
		proto_nest(writer->middle, CLOCKS_CLOCK, writer->inner);
	}
	proto_nest(writer->packet, PACKET_CLOCKS, writer->middle);

	proto_number(writer->inner, EVENT_TRACK, 2ULL * sequence->id);
	proto_nest(writer->middle, DEFAULTS_EVENT, writer->inner);
	proto_number(writer->middle, DEFAULTS_CLOCK, ID_OF_OWN_CLOCK);
	proto_nest(writer->packet, PACKET_DEFAULTS, writer->middle);

	for (int type = MARK_CALL + 1; type <= MARK_EXCEPTION; type++)
		if (type != MARK_END)
			add_interned(writer, INTERNED_CATEGORY, type, category_of(type));
	for (size_t i = 0; i < G_N_ELEMENTS(argument_names); i++)
		add_interned(writer, INTERNED_ARGUMENT, i + 1, argument_names[i]);
	proto_nest(writer->packet, PACKET_INTERNED, writer->middle);
	put_packet(writer, sequence, FLAG_CLEARS_STATE);
}

static void put_track(struct writer *writer, const struct sequence *sequence,
		      const struct timeline_track *track, bool process)
{
	g_autofree char *name = writer_thread_name(&writer->base, track);
	g_autofree char *text = trbe_printable(name);

	proto_number(writer->inner, TASK_PID, viewer_pid(track));
	if (!process)
		proto_number(writer->inner, THREAD_TID, viewer_tid(track));
	proto_text(writer->inner, process ? PROCESS_NAME : THREAD_NAME, text);
	proto_number(writer->middle, TRACK_UUID, 2ULL * sequence->id + process);
	proto_nest(writer->middle, process ? TRACK_PROCESS : TRACK_THREAD, writer->inner);
	proto_nest(writer->packet, PACKET_TRACK, writer->middle);
	put_packet(writer, sequence, FLAG_NEEDS_STATE);
}

static struct sequence *add_sequence(struct writer *writer, const struct timeline_track *track,
				     u64 time)
{
	struct sequence *sequence = g_new(struct sequence, 1);

	*sequence = (struct sequence){ .id = ++writer->sequence_count, .time = time };
	put_state(writer, sequence);
	if (viewer_pid(track) == viewer_tid(track))
		put_track(writer, sequence, track, true);
	put_track(writer, sequence, track, false);
	return sequence;
}

/* Starts the track's sequence if need be, and gives the label's name in it. */
static G_GNUC_NO_INLINE struct sequence *
add_name(struct writer *writer, const struct timeline_track *track, u32 label, u64 time)
{
	void **slot = &writer->sequences->pdata[track->index];
	struct sequence *sequence = *slot ?: add_sequence(writer, track, time);
	g_autofree char *name = label_name(label_at(writer->base.sink.marks, label));

	if (label >= sequence->capacity) {
		u32 capacity = label + label / 2 + 16;

		sequence = g_realloc(sequence, sizeof(*sequence) + capacity * sizeof(u32));
		memset(sequence->name_ids + sequence->capacity, 0,
		       (capacity - sequence->capacity) * sizeof(u32));
		sequence->capacity = capacity;
	}
	sequence->name_ids[label] = ++sequence->names;
	add_interned(writer, INTERNED_NAME, sequence->names, name);
	proto_nest(writer->packet, PACKET_INTERNED, writer->middle);
	put_packet(writer, sequence, FLAG_NEEDS_STATE);
	return *slot = sequence;
}

/* An event's packet is written in place. It is under 128 bytes, so that each size takes one. */

static inline u8 *put_field(u8 *to, unsigned int field, u64 number)
{
	*to++ = PROTO_KEY(field, WIRE_VARINT);
	return put_varint(to, number);
}

static inline u8 *open_message(u8 *to, unsigned int field)
{
	*to = PROTO_KEY(field, WIRE_BYTES);
	return to + 2;
}

static inline void close_message(u8 *start, const u8 *end)
{
	start[-1] = end - start;
}

/* Returns the start of the event's own fields. */
static inline u8 *open_event(u8 *packet, struct sequence *sequence, u64 time)
{
	u8 *to = put_field(packet, PACKET_TIME, time - sequence->time);

	sequence->time = time;
	to = put_field(to, PACKET_SEQUENCE, sequence->id);
	return open_message(put_field(to, PACKET_FLAGS, FLAG_NEEDS_STATE), PACKET_EVENT);
}

static inline void close_event(struct writer *writer, u8 *packet, u8 *event, const u8 *end)
{
	close_message(event, end);
	close_message(packet, end);
	writer_used(&writer->base, end);
}

static void put_start(struct slice_sink *sink, const struct timeline_track *track,
		      enum mark_type type, u32 label, u64 time)
{
	struct writer *writer = writer_of(sink);
	struct sequence *sequence = *slot_at(writer->sequences, track->index);
	u8 *packet, *event, *to;

	if (G_UNLIKELY(!sequence || label >= sequence->capacity || !sequence->name_ids[label]))
		sequence = add_name(writer, track, label, time);
	packet = open_message(writer_room(&writer->base), TRACE_PACKET);
	event = open_event(packet, sequence, time);
	to = put_field(event, EVENT_TYPE, type == MARK_EXCEPTION ? TYPE_INSTANT : TYPE_BEGIN);
	to = put_field(to, EVENT_NAME, sequence->name_ids[label]);
	if (type != MARK_CALL)
		to = put_field(to, EVENT_CATEGORY, type);
	close_event(writer, packet, event, to);
}

static G_GNUC_NO_INLINE u8 *put_costs(const struct writer *writer, u8 *to,
				      const struct slice_cost *cost)
{
	u64 values[] = { cost->instructions, cost->cycles, cost->nanoseconds.at_least,
			 cost->nanoseconds.at_most };
	bool known[] = { true, cost->cycles, writer->base.timed, writer->base.timed };

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
		u8 *argument;

		if (!known[i])
			continue;
		argument = open_message(to, EVENT_ARGUMENT);
		to = put_field(put_field(argument, ARGUMENT_NAME, i + 1), ARGUMENT_NUMBER,
			       values[i]);
		close_message(argument, to);
	}
	return to;
}

static void put_end(struct slice_sink *sink, const struct timeline_track *track, u64 time,
		    const struct slice_cost *cost)
{
	struct writer *writer = writer_of(sink);
	u8 *packet = open_message(writer_room(&writer->base), TRACE_PACKET);
	u8 *event = open_event(packet, writer->sequences->pdata[track->index], time);
	u8 *to = put_field(event, EVENT_TYPE, TYPE_END);

	if (G_UNLIKELY(writer->all_costs || cost->instructions >= LONG_CALL_INSTRUCTIONS ||
		       cost->nanoseconds.value >= LONG_CALL_NS) &&
	    cost->instructions)
		to = put_costs(writer, to, cost);
	close_event(writer, packet, event, to);
}

static void finish(struct timeline_writer *base)
{
	struct writer *writer = writer_of(&base->sink);

	g_ptr_array_unref(writer->sequences);
	g_byte_array_unref(writer->packet);
	g_byte_array_unref(writer->middle);
	g_byte_array_unref(writer->inner);
}

struct timeline_writer *perfetto_writer_new(struct trbe_capture *capture,
					    const struct trbe_timeline_opts *opts, FILE *out)
{
	struct writer *writer = g_new0(struct writer, 1);

	writer_init(&writer->base, capture, out);
	writer->base.sink = (struct slice_sink){ .start = put_start, .end = put_end };
	writer->base.finish = finish;
	writer->all_costs = opts->one_call || opts->min_duration;
	writer->sequences = g_ptr_array_new_with_free_func(g_free);
	writer->packet = g_byte_array_new();
	writer->middle = g_byte_array_new();
	writer->inner = g_byte_array_new();
	return &writer->base;
}

/* The first packet is a sequence's state. It is short, and ends with the name of the last argument. */
bool is_perfetto_timeline(GBytes *start)
{
	const char *last = argument_names[G_N_ELEMENTS(argument_names) - 1];
	size_t size;
	const u8 *data = g_bytes_get_data(start, &size);

	return size && *data == PROTO_KEY(TRACE_PACKET, WIRE_BYTES) &&
	       memmem(data, MIN(size, MARK_ROOM), last, strlen(last));
}
