/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes packets again, for a stream from which others were taken out or into which some were put.
 * Addresses are compressed against those before them, so they cannot simply be copied.
 */
#ifndef TRBE_PACKET_WRITER_H
#define TRBE_PACKET_WRITER_H

#include "decode/packet/packet.h"

/* A packet, with all that it takes to write it again. */
struct held_packet {
	enum packet_type type;
	struct packet packet;
	u64 address;
	u8 size;
	u8 bytes[32]; /* as they were read; the longest packet is a Trace Info of 27 */
};

struct packet_writer {
	GByteArray *bytes;
	u64 address; /* the last one written, or TRBE_NO_ADDRESS to write the next in full */
};

/* As packet_read(). */
enum packet_type packet_hold(struct packet_reader *reader, struct held_packet *held);

/*
 * The result is as a unit that does not speculate would write it: a Trace Info has no speculation
 * depth, and a cycle count commits nothing and has no threshold to add.
 */
void packet_write(struct packet_writer *writer, const struct held_packet *held);

void packet_write_address(struct packet_writer *writer, u64 address);

/* At most three. */
void packet_write_atoms(struct packet_writer *writer, struct atoms atoms);

#endif
