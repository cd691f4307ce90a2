/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the packets of non-speculative ETE and ETMv4 trace. All others are left to OpenCSD. */
#ifndef TRBE_PACKET_PACKET_H
#define TRBE_PACKET_PACKET_H

#include "decode/input/recording.h"

#define SYNC_SIZE 12

enum packet_type {
	PACKET_END,
	PACKET_UNKNOWN,	   /* damaged, or not read here; the reader stays before it */
	PACKET_INCOMPLETE, /* the bytes end inside it; likewise */
	PACKET_OTHER, /* says nothing about the path: a sync, padding, a cycle count, an event */
	PACKET_TRACE_INFO,
	PACKET_TRACE_ON,
	PACKET_TIMESTAMP,
	PACKET_ATOMS,
	PACKET_CONTEXT,
	PACKET_ADDRESS,	  /* may hold a context too */
	PACKET_EXCEPTION, /* with the address packet that follows it */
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
	struct atoms atoms;
	bool has_context;
	bool is_target; /* an exception's address is also the target of the branch before it */
};

/* The state that packets compress against. */
struct packet_reader {
	const u8 *next, *end;
	const struct unit_config *config;
	u64 history[3]; /* of addresses, newest first; bit 0 marks T32 */
	u64 timestamp;
	struct context context;
	bool starved;
};

void packet_reader_init(struct packet_reader *reader, const struct unit_config *config,
			const u8 *data, size_t size);
enum packet_type packet_read(struct packet_reader *reader, struct packet *packet);

struct atoms atoms_of(u8 header);
bool is_address_header(u8 header);

/* Whether @data starts with an exception whose address is also the last branch's target. */
bool is_exception_at_target(const u8 *data, size_t size);

/* The offset of the first alignment sync in @data, or @size. */
size_t find_sync(const u8 *data, size_t size);

/* Whether @data holds only what drivers and recorders pad with. */
bool is_padding(const u8 *data, size_t size);

#endif
