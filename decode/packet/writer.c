// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/writer.h"

/* The largest count that a cycle-count packet holds. */
#define MAX_CYCLES (BIT(21) - 1)

enum packet_type packet_hold(struct packet_reader *reader, struct held_packet *held)
{
	const u8 *start = reader->next;

	held->type = packet_read(reader, &held->packet);
	held->address = reader->history[0];
	held->size = reader->next - start;
	if (held->size)
		memcpy(held->bytes, start, held->size);
	return held->type;
}

static void put(struct packet_writer *writer, u64 value, unsigned int size)
{
	g_byte_array_append(writer->bytes, (const u8 *)&value, size);
}

static void put_varint(struct packet_writer *writer, u32 value)
{
	for (; value > 0x7f; value >>= 7)
		put(writer, value | 0x80, 1);
	put(writer, value, 1);
}

static void put_long_address(struct packet_writer *writer, u8 header, u64 address)
{
	bool t32 = address & 1;

	put(writer, header + t32, 1);
	if (t32)
		put(writer, (address & ~0xffULL) | FIELD(address, 7, 1), 8);
	else
		put(writer,
		    (address & ~0xffffULL) | FIELD(address, 15, 9) << 8 | FIELD(address, 8, 2), 8);
	writer->address = address;
}

static void put_address(struct packet_writer *writer, u8 short_header, u8 long_header, u64 address)
{
	if (((address | writer->address) & 1) || (address ^ writer->address) >> 17) {
		put_long_address(writer, long_header, address);
		return;
	}
	put(writer, short_header | (FIELD(address, 8, 2) | 0x80) << 8 | FIELD(address, 16, 9) << 16,
	    3);
	writer->address = address;
}

void packet_write_address(struct packet_writer *writer, u64 address)
{
	put_address(writer, HEADER_ADDRESS_SHORT, HEADER_ADDRESS_64, address);
}

static void put_address_and_context(struct packet_writer *writer, const struct held_packet *held)
{
	u8 size = held->packet.context_size;

	if (!size) {
		packet_write_address(writer, held->address);
		return;
	}
	put_long_address(writer, HEADER_ADDRESS_CONTEXT_64, held->address);
	g_byte_array_append(writer->bytes, held->bytes + held->size - size, size);
}

void packet_write_atoms(struct packet_writer *writer, struct atoms atoms)
{
	static const u8 headers[] = { [1] = 0xf6, [2] = 0xd8, [3] = 0xf8 };

	put(writer, headers[atoms.count] | atoms.bits, 1);
}

void packet_write(struct packet_writer *writer, const struct held_packet *held)
{
	const struct packet *packet = &held->packet;

	switch (held->type) {
	case PACKET_TRACE_INFO:
		put(writer, HEADER_TRACE_INFO | 0x01 << 8 | packet->in_transaction << 22, 3);
		writer->address = TRBE_NO_ADDRESS;
		break;
	case PACKET_CYCLES:
		put(writer, packet->has_count ? HEADER_CYCLES_1 : HEADER_CYCLES_UNKNOWN, 1);
		if (packet->has_count)
			put_varint(writer, MIN(packet->count, MAX_CYCLES));
		break;
	case PACKET_SOURCE_ADDRESS:
		put_address(writer, HEADER_SOURCE_SHORT, HEADER_SOURCE_64, held->address);
		break;
	case PACKET_Q:
		put(writer, packet->has_count ? HEADER_Q_COUNT : HEADER_Q_BARE, 1);
		if (packet->has_count)
			put_varint(writer, packet->count);
		put_address_and_context(writer, held);
		break;
	case PACKET_EXCEPTION:
		g_byte_array_append(writer->bytes, held->bytes, EXCEPTION_SIZE);
		put_address_and_context(writer, held);
		break;
	case PACKET_ADDRESS:
		put_address_and_context(writer, held);
		break;
	default:
		g_byte_array_append(writer->bytes, held->bytes, held->size);
	}
}
