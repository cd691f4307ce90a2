/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the packets of ETE and ETMv4 instruction trace.
 *
 * A P0 element is one that says that instructions ran: an atom, a source address, an exception or
 * a Q element. All other packets only describe those.
 */
#ifndef TRBE_PACKET_PACKET_H
#define TRBE_PACKET_PACKET_H

#include "decode/input/recording.h"

#define SYNC_SIZE 12

/* The addresses that a packet can refer back to. */
#define HISTORY_SIZE 3

/* An exception's address packet comes after its first two bytes. */
#define EXCEPTION_SIZE 2

#define IDR0_TRCCCI  BIT(7)
#define IDR0_COMMOPT BIT(29)

/* Whether cycle-count packets have a field that commits speculative elements. */
static inline bool cycles_commit(const struct unit_config *config)
{
	return !(config->idr0 & IDR0_COMMOPT) || !(config->idr0 & IDR0_TRCCCI);
}

enum header {
	HEADER_EXTENSION = 0x00,
	HEADER_TRACE_INFO = 0x01,
	HEADER_TIMESTAMP = 0x02,
	HEADER_TIMESTAMP_CYCLES = 0x03,
	HEADER_TRACE_ON = 0x04,
	HEADER_EXCEPTION = 0x06,
	HEADER_EXCEPTION_RETURN = 0x07,
	HEADER_INSTRUMENTATION = 0x09,
	HEADER_TRANSACTION_START = 0x0a,
	HEADER_TRANSACTION_COMMIT = 0x0b,
	HEADER_CYCLES_2 = 0x0c,
	HEADER_CYCLES_1 = 0x0e,
	HEADER_CYCLES_UNKNOWN = 0x0f,
	HEADER_CYCLES_3 = 0x10,
	HEADER_COMMIT = 0x2d,
	HEADER_CANCEL_1 = 0x2e,
	HEADER_MISPREDICT = 0x30,
	HEADER_CANCEL_2 = 0x34,
	HEADER_CANCEL_3 = 0x38,
	HEADER_IGNORE = 0x70,
	HEADER_SAME_CONTEXT = 0x80,
	HEADER_CONTEXT = 0x81,
	HEADER_ADDRESS_CONTEXT_32 = 0x82,
	HEADER_ADDRESS_CONTEXT_64 = 0x85,
	HEADER_TIMESTAMP_MARKER = 0x88,
	HEADER_EXACT_MATCH = 0x90,
	HEADER_ADDRESS_SHORT = 0x95,
	HEADER_ADDRESS_32 = 0x9a,
	HEADER_ADDRESS_64 = 0x9d,
	HEADER_Q = 0xa0,
	HEADER_Q_COUNT = 0xac,
	HEADER_Q_BARE = 0xaf,
	HEADER_SOURCE_MATCH = 0xb0,
	HEADER_SOURCE_SHORT = 0xb4,
	HEADER_SOURCE_32 = 0xb6,
	HEADER_SOURCE_64 = 0xb8,
	HEADER_ATOMS = 0xc0, /* and all above it */
};

enum packet_type {
	/* At these three the reader does not move. */
	PACKET_END,
	PACKET_UNKNOWN,	   /* damage, padding with zeros, or a packet of data trace */
	PACKET_INCOMPLETE, /* the bytes end inside it */

	PACKET_OTHER,		/* it says nothing about the path: Ignore, an event, a marker */
	PACKET_INSTRUMENTATION, /* likewise: a value that the program wrote with TRCIT */
	PACKET_SYNC,
	PACKET_TRACE_INFO,
	PACKET_TRACE_ON,
	PACKET_TIMESTAMP,
	PACKET_CYCLES,
	PACKET_ATOMS,
	PACKET_CONTEXT,
	PACKET_ADDRESS,	       /* it may hold a context too */
	PACKET_SOURCE_ADDRESS, /* the branch there was taken, and none on the way to it */
	PACKET_EXCEPTION,      /* with the address packet that follows it */
	PACKET_Q,	       /* likewise */
	PACKET_RESET,
	PACKET_TRANSACTION,
	PACKET_RESOLUTION, /* it commits, cancels or corrects speculative elements */
	PACKET_DISCARD,
	PACKET_OVERFLOW,
};

struct atoms {
	u32 bits : 24; /* the oldest is bit 0; 1 is taken */
	u32 count : 8;
};

struct context {
	bool valid; /* one has been read */
	u8 level;
	bool aarch64;
	u32 cid, vmid; /* or 0 */
};

struct packet {
	struct atoms atoms;  /* a resolution packet may add some, before it cancels */
	bool has_address;    /* which is now the newest in the reader's history */
	u8 context_size;     /* of the context that the packet ends with, or 0 */
	u8 exception;	     /* its type */
	bool is_target;	     /* an exception's address is also the target of the branch before it */
	bool mispredict;     /* the newest atom that is not cancelled has the other value */
	bool in_transaction; /* at a Trace Info */
	bool has_count;
	u32 count; /* of cycles, or of a Q element's instructions */
	u32 commit, cancel;
	u32 depth; /* the P0 elements before a Trace Info that are still speculative */
};

/* The state that packets compress against. */
struct packet_reader {
	const u8 *next, *end;
	const struct unit_config *config;
	u64 history[HISTORY_SIZE]; /* of addresses, newest first; bit 0 marks T32 */
	u64 timestamp;
	u32 cycle_threshold;
	struct context context;
	bool starved; /* the last read ran out of bytes */
};

static inline void history_push(u64 *history, u64 address)
{
	history[2] = history[1];
	history[1] = history[0];
	history[0] = address;
}

void packet_reader_init(struct packet_reader *reader, const struct unit_config *config,
			const u8 *data, size_t size);
enum packet_type packet_read(struct packet_reader *reader, struct packet *packet);

static inline bool is_packet(enum packet_type type)
{
	return type > PACKET_INCOMPLETE;
}

extern const struct atoms atoms_by_header[UINT8_MAX + 1] __attribute__((visibility("hidden")));

static inline struct atoms atoms_of(u8 header)
{
	return atoms_by_header[header];
}

bool is_address_header(u8 header);

static inline bool is_resolution_header(u8 header)
{
	return header >= HEADER_COMMIT && header < HEADER_CANCEL_3 + 8;
}

/* The offset of the first alignment sync in @data, or @size. */
size_t find_sync(const u8 *data, size_t size);

/* Whether @data holds only what drivers and recorders pad with. */
bool is_padding(const u8 *data, size_t size);

#endif
