// SPDX-License-Identifier: GPL-2.0
#include "decode/packet/packet.h"

#include "decode/base/exception.h"

#define EXTENSION_DISCARD  0x03
#define EXTENSION_OVERFLOW 0x05

#define INFO_CYCLES	 BIT(0)
#define INFO_TRANSACTION BIT(6)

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
	while (at < size && (!data[at] || data[at] == HEADER_IGNORE))
		at++;
	return at == size;
}

/* Format 6 is a run of taken atoms, and then one of either kind. */
#define RUN(n) \
	[0xc0 + (n)] = { BIT((n) + 4) - 1, (n) + 4 }, [0xe0 + (n)] = { BIT((n) + 3) - 1, (n) + 4 }
#define RUNS(n) RUN(n), RUN((n) + 1), RUN((n) + 2)

/* clang-format off */
const struct atoms atoms_by_header[UINT8_MAX + 1] = {
	[0xf6] = { 0, 1 }, { 1, 1 },
	[0xd8] = { 0, 2 }, { 1, 2 }, { 2, 2 }, { 3, 2 },
	[0xf8] = { 0, 3 }, { 1, 3 }, { 2, 3 }, { 3, 3 }, { 4, 3 }, { 5, 3 }, { 6, 3 }, { 7, 3 },
	[0xdc] = { 0xe, 4 }, { 0x0, 4 }, { 0xa, 4 }, { 0x5, 4 },
	[0xd5] = { 0x00, 5 }, { 0x0a, 5 }, { 0x15, 5 },
	[0xf5] = { 0x1e, 5 },
	RUNS(0), RUNS(3), RUNS(6), RUNS(9), RUNS(12), RUNS(15), RUNS(18),
};
/* clang-format on */

/* Of each pair of headers, the second is for T32. */
bool is_address_header(u8 header)
{
	switch (header) {
	case HEADER_ADDRESS_CONTEXT_32 ... HEADER_ADDRESS_CONTEXT_32 + 1:
	case HEADER_ADDRESS_CONTEXT_64 ... HEADER_ADDRESS_CONTEXT_64 + 1:
	case HEADER_EXACT_MATCH ... HEADER_EXACT_MATCH + 2:
	case HEADER_ADDRESS_SHORT ... HEADER_ADDRESS_SHORT + 1:
	case HEADER_ADDRESS_32 ... HEADER_ADDRESS_32 + 1:
	case HEADER_ADDRESS_64 ... HEADER_ADDRESS_64 + 1:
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

static inline bool skip(struct packet_reader *reader, size_t size)
{
	if (G_UNLIKELY((size_t)(reader->end - reader->next) < size)) {
		reader->starved = true;
		return false;
	}
	reader->next += size;
	return true;
}

static inline bool take(struct packet_reader *reader, size_t size, u64 *value)
{
	if (!skip(reader, size))
		return false;
	*value = 0;
	memcpy(value, reader->next - size, size);
	return true;
}

/* Seven bits a byte, with bit 7 announcing another. */
static bool take_varint(struct packet_reader *reader, unsigned int max_size, u32 *value)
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

/* Joins the low seven bits of each byte. */
static u64 join_sevens(u64 word)
{
	word = (word & 0x007f007f007f007fULL) | (word & 0x7f007f007f007f00ULL) >> 1;
	word = (word & 0x00003fff00003fffULL) | (word & 0x3fff00003fff0000ULL) >> 2;
	return (word & 0x000000000fffffffULL) | (word & 0x0fffffff00000000ULL) >> 4;
}

/*
 * Up to eight bytes of seven bits, and then one of eight. The number of bytes differs from one
 * timestamp to the next, so a loop over them would be mispredicted.
 */
static bool read_timestamp(struct packet_reader *reader, u8 header, struct packet *packet)
{
	size_t left = reader->end - reader->next, size;
	u64 word = 0, ends, ninth = 0;

	packet->has_count = header == HEADER_TIMESTAMP_CYCLES;
	if (G_LIKELY(left >= sizeof(word)))
		word = load64(reader->next);
	else
		memcpy(&word, reader->next, left);
	ends = ~word & 0x8080808080808080ULL;
	size = ends ? __builtin_ctzll(ends) / 8 + 1 : 8;
	if (!skip(reader, size) || (!ends && !take(reader, 1, &ninth)) ||
	    (packet->has_count && !take_varint(reader, 3, &packet->count)))
		return false;
	reader->timestamp = replace_low(reader->timestamp,
					join_sevens(word & (ends ^ (ends - 1))) | ninth << 56,
					ends ? 7 * size : 64);
	return true;
}

/* The other bits of INFO, and a key, belong to data and conditional-instruction trace. */
static bool read_trace_info(struct packet_reader *reader, struct packet *packet)
{
	enum {
		INFO,
		KEY,
		DEPTH,
		THRESHOLD,
		WINDOW,
		SECTIONS
	};
	u32 values[SECTIONS] = { 0 };
	u64 present;

	if (!take(reader, 1, &present) || present >= BIT(SECTIONS))
		return false;
	for (int i = 0; i < SECTIONS; i++)
		if ((present & BIT(i)) && !take_varint(reader, 5, &values[i]))
			return false;
	if ((values[INFO] & ~(INFO_CYCLES | INFO_TRANSACTION)) || values[KEY])
		return false;

	packet->in_transaction = values[INFO] & INFO_TRANSACTION;
	packet->depth = values[DEPTH];
	reader->cycle_threshold = values[THRESHOLD];
	memset(reader->history, 0, sizeof(reader->history));
	reader->timestamp = 0;
	return true;
}

/* A CID has 4 bytes. A VMID has 1, or from ETMv4.1 also 2 or 4. */
static bool take_id(struct packet_reader *reader, size_t size, bool is_vmid, u64 *id)
{
	if (size == 4 && (!is_vmid || is_at_least_etm(reader->config, 1)))
		return take(reader, 4, id);
	if (size == 2 && is_vmid && is_at_least_etm(reader->config, 1))
		return take(reader, 2, id);
	return size == 1 && is_vmid && take(reader, 1, id);
}

static bool read_context(struct packet_reader *reader, struct packet *packet)
{
	struct context *context = &reader->context;
	u64 info, vmid = context->vmid, cid = context->cid;
	u32 idr2 = reader->config->idr2;
	const u8 *start = reader->next;

	if (!take(reader, 1, &info) ||
	    ((info & BIT(6)) && !take_id(reader, FIELD(idr2, 14, 10), true, &vmid)) ||
	    ((info & BIT(7)) && !take_id(reader, FIELD(idr2, 9, 5), false, &cid)))
		return false;
	*context = (struct context){ true, info & 3, info & BIT(4), cid, vmid };
	packet->context_size = reader->next - start;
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
static bool read_long_address(struct packet_reader *reader, bool wide, bool t32, u64 *address)
{
	u64 raw, value;

	if (!(wide ? take(reader, 8, &raw) : take(reader, 4, &raw)))
		return false;
	if (t32)
		value = (raw & ~0xffULL) | FIELD(raw, 6, 0) << 1 | 1;
	else
		value = (raw & ~0xffffULL) | FIELD(raw, 14, 8) << 9 | FIELD(raw, 6, 0) << 2;
	*address = replace_low(*address, value, wide || !reader->context.aarch64 ? 64 : 32);
	return true;
}

/* Reads what follows @header, which is that of an address packet without a context. */
static bool read_payload(struct packet_reader *reader, u8 header, u64 *address)
{
	*address = reader->history[0];
	switch (header) {
	case HEADER_EXACT_MATCH ... HEADER_EXACT_MATCH + 2:
		*address = reader->history[header - HEADER_EXACT_MATCH];
		return true;
	case HEADER_ADDRESS_SHORT ... HEADER_ADDRESS_SHORT + 1:
		return read_short_address(reader, header - HEADER_ADDRESS_SHORT, address);
	case HEADER_ADDRESS_32 ... HEADER_ADDRESS_32 + 1:
		return read_long_address(reader, false, header - HEADER_ADDRESS_32, address);
	case HEADER_ADDRESS_64 ... HEADER_ADDRESS_64 + 1:
		return read_long_address(reader, true, header - HEADER_ADDRESS_64, address);
	default:
		return false;
	}
}

/* Only a whole packet may change the reader, since an incomplete one is read again. */
static bool remember(struct packet_reader *reader, u64 address, struct packet *packet)
{
	history_push(reader->history, address);
	packet->has_address = true;
	return true;
}

static bool read_address(struct packet_reader *reader, u8 header, struct packet *packet)
{
	bool has_context = header < HEADER_EXACT_MATCH;
	u64 address;

	if (!is_address_header(header))
		return false;
	if (has_context)
		header += HEADER_ADDRESS_32 - HEADER_ADDRESS_CONTEXT_32;
	return read_payload(reader, header, &address) &&
	       (!has_context || read_context(reader, packet)) && remember(reader, address, packet);
}

static bool read_next_address(struct packet_reader *reader, struct packet *packet)
{
	u64 header;

	return take(reader, 1, &header) && read_address(reader, header, packet);
}

static bool read_source_address(struct packet_reader *reader, u8 header, struct packet *packet)
{
	/* The address packet that has the same payload, for each header in turn. */
	static const u8 like[] = { 0x90, 0x91, 0x92, 0x00, 0x95, 0x96, 0x9a, 0x9b, 0x9d, 0x9e };

	return is_ete(reader->config) &&
	       read_address(reader, like[header - HEADER_SOURCE_MATCH], packet);
}

/* Most forms hold an address like that of the packet 16 headers below. */
static bool read_q(struct packet_reader *reader, u8 header, struct packet *packet)
{
	u64 address;

	if (!FIELD(reader->config->idr0, 16, 15))
		return false;
	packet->has_count = header != HEADER_Q_BARE;
	if (header == HEADER_Q_COUNT || header == HEADER_Q_BARE)
		return (!packet->has_count || take_varint(reader, 5, &packet->count)) &&
		       read_next_address(reader, packet);
	return header < HEADER_Q_COUNT && read_payload(reader, header - 16, &address) &&
	       take_varint(reader, 5, &packet->count) && remember(reader, address, packet);
}

static enum packet_type when(bool valid, enum packet_type type)
{
	return valid ? type : PACKET_UNKNOWN;
}

/* On an ETE, a reset and a failed transaction have one byte in place of an address packet. */
static enum packet_type read_exception(struct packet_reader *reader, struct packet *packet)
{
	u64 info, ignored;

	if (!take(reader, 1, &info) || (info & 0x80))
		return PACKET_UNKNOWN;
	packet->exception = FIELD(info, 5, 1);
	packet->is_target = (info & 0x41) == 0x40;
	if (is_ete(reader->config) && packet->exception == EXCEPTION_RESET)
		return when(take(reader, 1, &ignored), PACKET_RESET);
	if (is_ete(reader->config) && packet->exception == EXCEPTION_TRANSACTION_FAIL)
		return when(take(reader, 1, &ignored), PACKET_TRANSACTION);
	return when(read_next_address(reader, packet), PACKET_EXCEPTION);
}

static bool read_cycles(struct packet_reader *reader, u8 header, struct packet *packet)
{
	const struct unit_config *config = reader->config;
	bool commits = cycles_commit(config);
	u64 byte;

	if (header >= HEADER_CYCLES_3) {
		packet->commit = FIELD(header, 3, 2) + 1;
		packet->count = FIELD(header, 1, 0);
	} else if (header < HEADER_CYCLES_1) {
		if (!take(reader, 1, &byte))
			return false;
		packet->commit = FIELD(byte, 7, 4) + (header & 1 ? config->idr8 - 15 : 1);
		packet->count = FIELD(byte, 3, 0);
	} else if ((commits && !take_varint(reader, 5, &packet->commit)) ||
		   (header == HEADER_CYCLES_1 && !take_varint(reader, 3, &packet->count))) {
		return false;
	}
	if (!commits)
		packet->commit = 0;
	packet->has_count = header != HEADER_CYCLES_UNKNOWN;
	if (packet->has_count)
		packet->count += reader->cycle_threshold;
	return true;
}

static bool read_resolution(struct packet_reader *reader, u8 header, struct packet *packet)
{
	static const struct atoms added[] = { { 0, 0 }, { 1, 1 }, { 3, 2 }, { 0, 1 } };

	if (header == HEADER_COMMIT)
		return take_varint(reader, 5, &packet->commit);
	packet->mispredict = header != HEADER_CANCEL_1;
	if (header < HEADER_MISPREDICT)
		return take_varint(reader, 5, &packet->cancel);
	packet->atoms = added[header & (header < HEADER_CANCEL_3 ? 3 : 1)];
	packet->cancel =
		header < HEADER_CANCEL_3 ? header >= HEADER_CANCEL_2 : FIELD(header, 2, 1) + 2;
	return true;
}

static enum packet_type read_extension(struct packet_reader *reader)
{
	u64 byte;

	if (!take(reader, 1, &byte))
		return PACKET_UNKNOWN;
	if (byte == EXTENSION_DISCARD || byte == EXTENSION_OVERFLOW)
		return byte == EXTENSION_DISCARD ? PACKET_DISCARD : PACKET_OVERFLOW;
	for (int i = 1; byte == sync_packet[i]; i++)
		if (i == SYNC_SIZE - 1 || !take(reader, 1, &byte))
			return when(i == SYNC_SIZE - 1, PACKET_SYNC);
	return PACKET_UNKNOWN;
}

static bool read_instrumentation(struct packet_reader *reader)
{
	u64 level, value;

	return is_ete(reader->config) && FIELD(reader->config->devarch, 19, 16) >= 3 &&
	       take(reader, 1, &level) && take(reader, 8, &value);
}

static enum packet_type read_body(struct packet_reader *reader, u8 header, struct packet *packet)
{
	const struct unit_config *config = reader->config;

	switch (header) {
	case HEADER_ATOMS ... 0xff:
		packet->atoms = atoms_of(header);
		return PACKET_ATOMS;
	case HEADER_EXTENSION:
		return read_extension(reader);
	case HEADER_TRACE_INFO:
		return when(read_trace_info(reader, packet), PACKET_TRACE_INFO);
	case HEADER_TIMESTAMP ... HEADER_TIMESTAMP_CYCLES:
		return when(read_timestamp(reader, header, packet), PACKET_TIMESTAMP);
	case HEADER_TRACE_ON:
		return PACKET_TRACE_ON;
	case HEADER_EXCEPTION:
		return read_exception(reader, packet);
	case HEADER_EXCEPTION_RETURN:
		return when(!is_ete(config), PACKET_OTHER);
	case HEADER_INSTRUMENTATION:
		return when(read_instrumentation(reader), PACKET_INSTRUMENTATION);
	case HEADER_TRANSACTION_START ... HEADER_TRANSACTION_COMMIT:
		return when(is_ete(config), PACKET_TRANSACTION);
	case HEADER_CYCLES_2 ... HEADER_CYCLES_3 + 15:
		return when(read_cycles(reader, header, packet), PACKET_CYCLES);
	case HEADER_COMMIT ... HEADER_CANCEL_3 + 7:
		return when(read_resolution(reader, header, packet), PACKET_RESOLUTION);
	case HEADER_IGNORE:
		return when(is_at_least_etm(config, 3), PACKET_OTHER);
	case HEADER_IGNORE + 1 ... HEADER_IGNORE + 15: /* events */
	case HEADER_SAME_CONTEXT:
		return PACKET_OTHER;
	case HEADER_CONTEXT:
		return when(read_context(reader, packet), PACKET_CONTEXT);
	case HEADER_TIMESTAMP_MARKER:
		return when(is_ete(config) && FIELD(config->devarch, 19, 16), PACKET_OTHER);
	case HEADER_Q ... HEADER_Q_BARE:
		return when(read_q(reader, header, packet), PACKET_Q);
	case HEADER_SOURCE_MATCH ... HEADER_SOURCE_64 + 1:
		return when(read_source_address(reader, header, packet), PACKET_SOURCE_ADDRESS);
	default:
		return when(read_address(reader, header, packet), PACKET_ADDRESS);
	}
}

/* Trace with many system calls spends much of its time here, and so all of the above is inlined. */
__attribute__((flatten)) enum packet_type packet_read(struct packet_reader *reader,
						      struct packet *packet)
{
	const u8 *start = reader->next;
	enum packet_type type;

	if (start == reader->end)
		return PACKET_END;
	*packet = (struct packet){ 0 };
	reader->starved = false;
	type = read_body(reader, *reader->next++, packet);
	if (type != PACKET_UNKNOWN)
		return type;
	reader->next = start;
	return reader->starved ? PACKET_INCOMPLETE : PACKET_UNKNOWN;
}
