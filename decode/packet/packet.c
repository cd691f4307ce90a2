// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/packet.h"

enum header {
	EXTENSION = 0x00,
	TRACE_INFO = 0x01,
	TIMESTAMP = 0x02,
	TIMESTAMP_CYCLES = 0x03,
	TRACE_ON = 0x04,
	EXCEPTION = 0x06,
	EXCEPTION_RETURN = 0x07,
	CYCLES_2 = 0x0c,
	CYCLES_1 = 0x0e,
	CYCLES_3 = 0x10,
	IGNORE = 0x70,
	SAME_CONTEXT = 0x80,
	CONTEXT = 0x81,
	TIMESTAMP_MARKER = 0x88,
	EXACT_MATCH = 0x90,
	SHORT_ADDRESS = 0x95,
	SHORT_ADDRESS_T32 = 0x96,
};

#define EXCEPTION_RESET		   0x00
#define EXCEPTION_TRANSACTION_FAIL 0x18

static const u8 sync_packet[SYNC_SIZE] = { [SYNC_SIZE - 1] = 0x80 };

/* Eleven zeros always hold four at a multiple of 8, so that only those places need a look. */
size_t find_sync(const u8 *data, size_t size)
{
	for (size_t at = 0; at + 4 <= size; at += 8) {
		if (load32(data + at))
			continue;
		if (at + 12 <= size && !load64(data + at + 4))
			continue;
		for (size_t start = at - MIN(at, 7); start <= at; start++)
			if (start + SYNC_SIZE <= size &&
			    !memcmp(data + start, sync_packet, SYNC_SIZE))
				return start;
	}
	return size;
}

bool is_padding(const u8 *data, size_t size)
{
	size_t at = 0;

	while (at + 8 <= size && !load64(data + at))
		at += 8;
	while (at < size && (!data[at] || data[at] == IGNORE))
		at++;
	return at == size;
}

struct atoms atoms_of(u8 header)
{
	static const u8 format4[] = { 0xe, 0x0, 0xa, 0x5 };
	static const u8 format5[] = { [1] = 0x00, [2] = 0x0a, [3] = 0x15 };
	unsigned int run = FIELD(header, 4, 0) + 3;

	switch (header) {
	case 0xf6 ... 0xf7:
		return (struct atoms){ header & 1, 1 };
	case 0xd8 ... 0xdb:
		return (struct atoms){ header & 3, 2 };
	case 0xf8 ... 0xff:
		return (struct atoms){ header & 7, 3 };
	case 0xdc ... 0xdf:
		return (struct atoms){ format4[header & 3], 4 };
	case 0xd5 ... 0xd7:
		return (struct atoms){ format5[header & 3], 5 };
	case 0xf5:
		return (struct atoms){ 0x1e, 5 };
	default:
		return (struct atoms){ BIT(run + !(header & 0x20)) - 1, run + 1 };
	}
}

bool is_address_header(u8 header)
{
	switch (header) {
	case 0x82 ... 0x83:
	case 0x85 ... 0x86:
	case EXACT_MATCH ... EXACT_MATCH + 2:
	case SHORT_ADDRESS ... SHORT_ADDRESS_T32:
	case 0x9a ... 0x9b:
	case 0x9d ... 0x9e:
		return true;
	default:
		return false;
	}
}

void packet_reader_init(struct packet_reader *reader, const struct unit_config *config,
			const u8 *data, size_t size)
{
	*reader = (struct packet_reader){ .next = data, .end = data + size, .config = config };
}

static bool take(struct packet_reader *reader, size_t size, u64 *value)
{
	reader->starved = (size_t)(reader->end - reader->next) < size;
	if (reader->starved)
		return false;
	*value = 0;
	memcpy(value, reader->next, size);
	reader->next += size;
	return true;
}

/* Seven bits a byte, with bit 7 announcing another. */
static bool take_varint(struct packet_reader *reader, unsigned int max_size, u64 *value)
{
	u64 byte;

	*value = 0;
	for (unsigned int i = 0; i < max_size && take(reader, 1, &byte); i++) {
		*value |= (byte & 0x7f) << (7 * i);
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

static u64 replace_low(u64 old, u64 value, unsigned int bits)
{
	return bits >= 64 ? value : (old & ~(BIT(bits) - 1)) | value;
}

static bool read_timestamp(struct packet_reader *reader, bool with_cycles)
{
	u64 value = 0, byte = 0x80;
	unsigned int bits = 0;

	while (bits < 64 && (byte & 0x80)) {
		if (!take(reader, 1, &byte))
			return false;
		value |= (bits == 56 ? byte : byte & 0x7f) << bits;
		bits += bits == 56 ? 8 : 7;
	}
	reader->timestamp = replace_low(reader->timestamp, value, bits);
	return !with_cycles || take_varint(reader, 3, &value);
}

/* Anything but the cycle counter's settings means speculation, data trace or a transaction. */
static bool read_trace_info(struct packet_reader *reader)
{
	u64 sections, value;

	if (!take(reader, 1, &sections) || sections > 0xf)
		return false;
	for (int i = 0; i < 4; i++) {
		if (!(sections & BIT(i)))
			continue;
		if (!take_varint(reader, 5, &value) || (i < 3 && value > (i == 0)))
			return false;
	}
	memset(reader->history, 0, sizeof(reader->history));
	reader->timestamp = 0;
	return true;
}

/* A CID has 4 bytes. A VMID has 1, or from ETMv4.1 also 2 or 4. */
static bool take_id(struct packet_reader *reader, size_t size, bool is_vmid, u64 *id)
{
	u64 sizes = BIT(4);

	if (is_vmid)
		sizes = is_at_least_etm(reader->config, 1) ? BIT(1) | BIT(2) | BIT(4) : BIT(1);
	return (sizes & BIT(size)) && take(reader, size, id);
}

static bool read_context(struct packet_reader *reader, struct packet *packet)
{
	struct context *context = &reader->context;
	u32 idr2 = reader->config->idr2;
	u64 info, vmid = context->vmid, cid = context->cid;

	if (!take(reader, 1, &info) ||
	    ((info & BIT(6)) && !take_id(reader, FIELD(idr2, 14, 10), true, &vmid)) ||
	    ((info & BIT(7)) && !take_id(reader, FIELD(idr2, 9, 5), false, &cid)))
		return false;
	*context = (struct context){ true, info & 3, info & BIT(4), cid, vmid };
	packet->has_context = true;
	return true;
}

static bool read_short_address(struct packet_reader *reader, bool t32, u64 *address)
{
	unsigned int shift = t32 ? 1 : 2;
	u64 low, high = 0;

	if (!take(reader, 1, &low) || ((low & 0x80) && !take(reader, 1, &high)))
		return false;
	*address = replace_low(*address, ((low & 0x7f) | high << 7) << shift | t32,
			       shift + (low & 0x80 ? 15 : 7));
	return true;
}

/* In AArch32 a 32-bit address is whole. In AArch64 it keeps the upper half of the last one. */
static bool read_long_address(struct packet_reader *reader, u8 header, u64 *address)
{
	unsigned int form = header < EXACT_MATCH ? header - 0x82 : header - 0x9a;
	bool t32 = form % 3, wide = form >= 3;
	u64 raw, value;

	if (!take(reader, wide ? 8 : 4, &raw))
		return false;
	if (t32)
		value = (raw & ~0xffULL) | FIELD(raw, 6, 0) << 1 | 1;
	else
		value = (raw & ~0xffffULL) | FIELD(raw, 14, 8) << 9 | FIELD(raw, 6, 0) << 2;
	*address = replace_low(*address, value, wide || !reader->context.aarch64 ? 64 : 32);
	return true;
}

static bool read_address(struct packet_reader *reader, u8 header, struct packet *packet)
{
	u64 address = reader->history[0];

	if (header >= EXACT_MATCH && header <= EXACT_MATCH + 2)
		address = reader->history[header - EXACT_MATCH];
	else if (header == SHORT_ADDRESS || header == SHORT_ADDRESS_T32 ?
			 !read_short_address(reader, header == SHORT_ADDRESS_T32, &address) :
			 !read_long_address(reader, header, &address))
		return false;

	reader->history[2] = reader->history[1];
	reader->history[1] = reader->history[0];
	reader->history[0] = address;
	return header >= EXACT_MATCH || read_context(reader, packet);
}

bool is_exception_at_target(const u8 *data, size_t size)
{
	return size >= 2 && data[0] == EXCEPTION && (data[1] & 0x41) == 0x40;
}

static bool read_exception(struct packet_reader *reader, struct packet *packet)
{
	u64 info, header;

	if (!take(reader, 1, &info) || (info & 0x80) || FIELD(info, 5, 1) == EXCEPTION_RESET ||
	    FIELD(info, 5, 1) == EXCEPTION_TRANSACTION_FAIL)
		return false;
	packet->is_target = is_exception_at_target(reader->next - 2, 2);
	return take(reader, 1, &header) && is_address_header(header) &&
	       read_address(reader, header, packet);
}

/* Without TRCIDR0.COMMOPT, a cycle count also commits speculative elements. */
static bool read_cycles(struct packet_reader *reader, u8 header)
{
	u64 value;

	if (!FIELD(reader->config->idr0, 29, 29) || !FIELD(reader->config->idr0, 7, 7))
		return false;
	if (header == CYCLES_1)
		return take_varint(reader, 3, &value);
	return header > CYCLES_1 || take(reader, 1, &value);
}

static bool read_sync(struct packet_reader *reader)
{
	if (reader->end - reader->next < SYNC_SIZE - 1 ||
	    memcmp(reader->next, sync_packet + 1, SYNC_SIZE - 1) != 0)
		return false;
	reader->next += SYNC_SIZE - 1;
	return true;
}

static enum packet_type when(bool valid, enum packet_type type)
{
	return valid ? type : PACKET_UNKNOWN;
}

static enum packet_type read_body(struct packet_reader *reader, u8 header, struct packet *packet)
{
	const struct unit_config *config = reader->config;

	switch (header) {
	case 0xc0 ... 0xff:
		packet->atoms = atoms_of(header);
		return PACKET_ATOMS;
	case EXTENSION:
		return when(read_sync(reader), PACKET_OTHER);
	case TRACE_INFO:
		return when(read_trace_info(reader), PACKET_TRACE_INFO);
	case TIMESTAMP ... TIMESTAMP_CYCLES:
		return when(read_timestamp(reader, header == TIMESTAMP_CYCLES), PACKET_TIMESTAMP);
	case TRACE_ON:
		return PACKET_TRACE_ON;
	case EXCEPTION:
		return when(read_exception(reader, packet), PACKET_EXCEPTION);
	case EXCEPTION_RETURN:
		return when(!is_ete(config), PACKET_OTHER);
	case CYCLES_2 ... CYCLES_3 + 15:
		return when(read_cycles(reader, header), PACKET_OTHER);
	case IGNORE:
		return when(is_at_least_etm(config, 3), PACKET_OTHER);
	case IGNORE + 1 ... IGNORE + 15:
	case SAME_CONTEXT:
		return PACKET_OTHER;
	case CONTEXT:
		return when(read_context(reader, packet), PACKET_CONTEXT);
	case TIMESTAMP_MARKER:
		return when(is_ete(config) && FIELD(config->devarch, 19, 16), PACKET_OTHER);
	default:
		return when(is_address_header(header) && read_address(reader, header, packet),
			    PACKET_ADDRESS);
	}
}

enum packet_type packet_read(struct packet_reader *reader, struct packet *packet)
{
	const u8 *start = reader->next;
	enum packet_type type;

	if (start == reader->end)
		return PACKET_END;
	*packet = (struct packet){ 0 };
	type = read_body(reader, *reader->next++, packet);
	if (type != PACKET_UNKNOWN)
		return type;
	reader->next = start;
	return reader->starved ? PACKET_INCOMPLETE : PACKET_UNKNOWN;
}
