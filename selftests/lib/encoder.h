/* SPDX-License-Identifier: GPL-2.0 */
/* Writes ETE packets, compressed as a trace unit would. It shares no code with the decoder. */
#ifndef SELFTESTS_ENCODER_H
#define SELFTESTS_ENCODER_H

#include "decode/base/util.h"

struct encoder {
	GByteArray *bytes;
	u64 history[3];
	u32 tid;	    /* for context packets; 0 leaves the ID out */
	u8 level;	    /* the exception level */
	u8 cycle_threshold; /* below 128; 0 if cycles are not counted */
	bool aarch32;
	bool vmid; /* the ID goes out as the VMID */
};

/* Alignment sync and trace info. A context and an address must follow. */
void encode_sync(struct encoder *encoder);
void encode_context(struct encoder *encoder, u64 address);

/* Bit 0 of an address marks T32. */
void encode_address(struct encoder *encoder, u64 address);
void encode_source(struct encoder *encoder, u64 address);
void encode_atoms(struct encoder *encoder, const char *atoms);
void encode_exception(struct encoder *encoder, unsigned int type, u64 address, bool is_target);
void encode_timestamp(struct encoder *encoder, u64 time);
void encode_byte(struct encoder *encoder, u8 byte);

/*
 * The same from words, with addresses and bytes in hexadecimal:
 *   start:ADDRESS   sync, trace on, context and address, as when the unit is enabled
 *   sync:ADDRESS    a periodic sync      on:ADDRESS   trace on, with context and address
 *   info            a sync and no more   source:ADDRESS   a source address
 *   ENNE            atoms                @ADDRESS     a target address
 *   irq:ADDRESS     an exception, also svc:; irq@ADDRESS if that is a branch's target too
 *   time:N          a timestamp          overflow     an overflow packet
 *   cycles:N        a cycle count, or cycles:? for an unknown one; N is below 128
 *   time:N+C        a timestamp that also gives the C cycles since the last count
 *   tid:N el:N a32 a64   change what the next context says; context:ADDRESS sends one
 *   raw:BYTES       anything else
 */
void encode(struct encoder *encoder, const char *words);

/* CoreSight frames that carry @size bytes under @trace_id. */
void encode_frames(GByteArray *frames, u8 trace_id, const u8 *data, size_t size);

#endif
