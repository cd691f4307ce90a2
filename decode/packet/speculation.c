// SPDX-License-Identifier: GPL-2.0
/*
 * Packets wait in a queue behind the oldest P0 element that is not committed. A commit lets the
 * oldest P0 elements out. A cancel takes the newest back, along with the addresses and contexts
 * that came after them.
 */
#include "decode/packet/speculation.h"

#include "decode/packet/writer.h"

/* No core holds so many packets in flight. Beyond this, the stream is taken to be damaged. */
#define MAX_QUEUED 4096

#define IDR0_COMMTRANS BIT(30) /* a Transaction Start is no P0 element */

struct speculation {
	const struct unit_config *config;
	GByteArray *input; /* what has not been read, because it ends inside a packet */
	struct packet_reader reader;
	struct packet_writer writer;
	enum {
		SEEK_SYNC,
		SEEK_TRACE_INFO,
		SYNCED
	} state;

	GArray *queue; /* of struct held_packet */
	guint oldest;  /* the packets before this one have been written */
	u32 depth;     /* the P0 elements in the queue */
	u32 unseen;    /* those from before the first Trace Info, which are older still */
};

struct unit_config without_speculation(const struct unit_config *config)
{
	struct unit_config result = *config;

	if (speculates(config)) {
		result.idr8 = 0;
		result.idr0 |= IDR0_COMMOPT | IDR0_TRCCCI;
	}
	return result;
}

struct speculation *speculation_new(const struct unit_config *config)
{
	struct speculation *s = g_new0(struct speculation, 1);

	s->config = config;
	s->input = g_byte_array_new();
	s->queue = g_array_new(FALSE, FALSE, sizeof(struct held_packet));
	return s;
}

void speculation_free(struct speculation *s)
{
	g_array_unref(s->queue);
	g_byte_array_unref(s->input);
	g_free(s);
}

static struct held_packet *queued(const struct speculation *s, guint index)
{
	return &g_array_index(s->queue, struct held_packet, index);
}

static u32 p0_elements(const struct speculation *s, const struct held_packet *held)
{
	switch (held->type) {
	case PACKET_ATOMS:
		return held->packet.atoms.count;
	case PACKET_SOURCE_ADDRESS:
	case PACKET_EXCEPTION:
	case PACKET_RESET:
	case PACKET_Q:
		return 1;
	case PACKET_TRANSACTION:
		return held->bytes[0] == HEADER_TRANSACTION_START &&
		       !(s->config->idr0 & IDR0_COMMTRANS);
	default:
		return 0;
	}
}

static bool outlives_cancel(const struct held_packet *held)
{
	return held->type == PACKET_SYNC || held->type == PACKET_TRACE_INFO ||
	       held->type == PACKET_TIMESTAMP || held->type == PACKET_CYCLES ||
	       held->type == PACKET_OTHER;
}

static void enqueue(struct speculation *s, const struct held_packet *held)
{
	g_array_append_vals(s->queue, held, 1);
	s->depth += p0_elements(s, held);
}

/* An atom packet that was changed or split has no bytes, and is written anew. */
static void write_atoms(struct speculation *s, struct held_packet *held, u32 count)
{
	struct atoms *atoms = &held->packet.atoms;

	if (held->size && count == atoms->count) {
		packet_write(&s->writer, held);
		atoms->count = 0;
		return;
	}
	held->size = 0;
	for (u32 some; (some = MIN(count, 3)); count -= some) {
		packet_write_atoms(&s->writer,
				   (struct atoms){ atoms->bits & (BIT(some) - 1), some });
		atoms->bits >>= some;
		atoms->count -= some;
	}
}

/* Writes @count P0 elements, and all that follows them up to the next one. */
static bool commit(struct speculation *s, u32 count)
{
	u32 unseen = MIN(count, s->unseen);

	s->unseen -= unseen;
	count -= unseen;
	if (count > s->depth)
		return false;
	s->depth -= count;

	for (; !s->unseen && s->oldest < s->queue->len; s->oldest++) {
		struct held_packet *held = queued(s, s->oldest);
		u32 elements = p0_elements(s, held), taken = MIN(count, elements);

		if (held->type == PACKET_ATOMS)
			write_atoms(s, held, taken);
		else if (taken == elements)
			packet_write(&s->writer, held);
		if (taken < elements)
			break;
		count -= taken;
	}
	if (s->oldest > s->queue->len / 2) {
		g_array_remove_range(s->queue, 0, s->oldest);
		s->oldest = 0;
	}
	return true;
}

static bool cancel(struct speculation *s, u32 count)
{
	if (count > s->depth + s->unseen)
		return false;

	for (guint i = s->queue->len; count && i-- > s->oldest;) {
		struct held_packet *held = queued(s, i);
		u32 elements = p0_elements(s, held), taken = MIN(count, elements);

		count -= taken;
		s->depth -= taken;
		if (taken < elements) {
			held->packet.atoms.count -= taken;
			held->size = 0;
		} else if (!outlives_cancel(held)) {
			g_array_remove_index(s->queue, i);
		}
	}
	s->unseen -= count;
	return true;
}

/* The addresses after the atom were those of the wrong path. */
static bool mispredict(struct speculation *s)
{
	for (guint i = s->queue->len; i-- > s->oldest;) {
		struct held_packet *held = queued(s, i);

		if (held->type == PACKET_ATOMS) {
			held->packet.atoms.bits ^= BIT(held->packet.atoms.count - 1);
			held->size = 0;
			return true;
		}
		if (held->type != PACKET_ADDRESS)
			continue;
		if (!held->packet.context_size) {
			g_array_remove_index(s->queue, i);
			continue;
		}
		memmove(held->bytes + 1, held->bytes + held->size - held->packet.context_size,
			held->packet.context_size);
		held->type = PACKET_CONTEXT;
		held->bytes[0] = HEADER_CONTEXT;
		held->size = 1 + held->packet.context_size;
	}
	return s->unseen;
}

/* Drops what is still speculative. Nothing can be read again before the next sync. */
static void lose_sync(struct speculation *s)
{
	cancel(s, s->depth + s->unseen);
	commit(s, 0);
	s->state = SEEK_SYNC;
}

/* A unit that is deeper than its limit has committed the oldest, without saying so. */
static bool commit_excess(struct speculation *s)
{
	u32 depth = s->depth + s->unseen;

	return commit(s, depth - MIN(depth, s->config->idr8));
}

/* Returns false if the packet makes no sense here. */
static bool resolve(struct speculation *s, const struct held_packet *held)
{
	const struct packet *packet = &held->packet;
	bool full = s->queue->len - s->oldest >= MAX_QUEUED;

	switch (held->type) {
	case PACKET_RESOLUTION:
		if (packet->atoms.count && full)
			return false;
		if (packet->atoms.count)
			enqueue(s, &(struct held_packet){ PACKET_ATOMS, .packet = *packet });
		/* The packet's own atoms come first, and may push older elements over the limit. */
		if (!commit_excess(s) || !commit(s, packet->commit) || !cancel(s, packet->cancel) ||
		    (packet->mispredict && !mispredict(s)))
			return false;
		break;
	case PACKET_CYCLES:
		if (!commit(s, packet->commit))
			return false;
		packet_write(&s->writer, held);
		break;
	case PACKET_DISCARD:
	case PACKET_OVERFLOW:
		lose_sync(s);
		packet_write(&s->writer, held);
		break;
	default:
		if (full)
			return false;
		enqueue(s, held);
	}
	return commit_excess(s);
}

/* Between a sync and the first Trace Info, nothing can be decoded, and packets pass as they are. */
static bool take_packet(struct speculation *s, const struct held_packet *held)
{
	if (s->state == SYNCED)
		return resolve(s, held);
	if (held->type == PACKET_TRACE_INFO) {
		if (held->packet.depth > MIN(s->config->idr8, MAX_QUEUED))
			return false;
		s->unseen = held->packet.depth;
		s->state = SYNCED;
	}
	if (held->type != PACKET_RESOLUTION)
		packet_write(&s->writer, held);
	return true;
}

/* The bytes before a sync pass as they are, so that the engines can tell how many were lost. */
static bool seek_sync(struct speculation *s, bool more)
{
	struct packet_reader *reader = &s->reader;
	size_t size = reader->end - reader->next, skipped = find_sync(reader->next, size);
	bool found = skipped < size;

	if (!found && more)
		skipped -= MIN(size, SYNC_SIZE - 1);
	g_byte_array_append(s->writer.bytes, reader->next, skipped);
	packet_reader_init(reader, s->config, reader->next + skipped, size - skipped);
	s->writer.address = TRBE_NO_ADDRESS;
	if (found)
		s->state = SEEK_TRACE_INFO;
	return found;
}

/*
 * A commit is a bad packet in trace without speculation, and makes an engine skip to the next
 * sync. Zeros need none: they are padding, or else bad by themselves.
 */
static void mark_damage(struct speculation *s, const u8 *packet)
{
	static const u8 bad = HEADER_COMMIT;
	bool dropped = s->depth;

	lose_sync(s);
	s->reader.next = packet + 1;
	g_byte_array_append(s->writer.bytes, *packet || dropped ? &bad : packet, 1);
}

static void read_input(struct speculation *s, GByteArray *out, bool more)
{
	struct packet_reader *reader = &s->reader;
	struct held_packet held;

	if (!s->input->len)
		return;
	s->writer.bytes = out;
	reader->next = s->input->data;
	reader->end = reader->next + s->input->len;
	while (s->state != SEEK_SYNC || seek_sync(s, more)) {
		const u8 *start = reader->next;
		enum packet_type type = packet_hold(reader, &held);

		if (type == PACKET_END || type == PACKET_INCOMPLETE)
			break;
		if (type == PACKET_UNKNOWN || !take_packet(s, &held))
			mark_damage(s, start);
	}
	g_byte_array_remove_range(s->input, 0, reader->next - s->input->data);
}

void speculation_feed(struct speculation *s, const u8 *data, size_t size, GByteArray *out)
{
	g_byte_array_append(s->input, data, size);
	read_input(s, out, true);
}

bool speculation_finish(struct speculation *s, GByteArray *out)
{
	bool unresolved;

	read_input(s, out, false);
	unresolved = s->depth || !is_padding(s->input->data, s->input->len);
	s->writer.bytes = out;
	lose_sync(s);
	return unresolved;
}
