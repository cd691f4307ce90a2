/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the fields of a Protocol Buffers message. */
#ifndef TRBE_EXPORT_PROTOBUF_H
#define TRBE_EXPORT_PROTOBUF_H

#include "decode/base/util.h"

#define MAX_VARINT_SIZE 10

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
};

#define PROTO_KEY(field, type) ((field) << 3 | (type))

/* Returns the end of what it wrote. */
static inline u8 *put_varint(u8 *to, u64 number)
{
	for (; number > 0x7f; number >>= 7)
		*to++ = number | 0x80;
	*to++ = number;
	return to;
}

static inline void append_varint(GByteArray *message, u64 number)
{
	u8 bytes[MAX_VARINT_SIZE];

	g_byte_array_append(message, bytes, put_varint(bytes, number) - bytes);
}

static inline void proto_number(GByteArray *message, unsigned int field, u64 number)
{
	append_varint(message, PROTO_KEY(field, WIRE_VARINT));
	append_varint(message, number);
}

static inline void proto_bytes(GByteArray *message, unsigned int field, const void *bytes,
			       size_t size)
{
	append_varint(message, PROTO_KEY(field, WIRE_BYTES));
	append_varint(message, size);
	g_byte_array_append(message, bytes, size);
}

static inline void proto_text(GByteArray *message, unsigned int field, const char *text)
{
	proto_bytes(message, field, text, strlen(text));
}

/* Appends a message or packed numbers, and empties @inner for the next. */
static inline void proto_nest(GByteArray *message, unsigned int field, GByteArray *inner)
{
	proto_bytes(message, field, inner->data, inner->len);
	g_byte_array_set_size(inner, 0);
}

#endif
