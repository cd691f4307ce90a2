/* SPDX-License-Identifier: GPL-2.0 */
/* The packets of GDB's remote protocol: "$", the text, "#" and a checksum. */
#ifndef TRBE_EXPORT_GDB_CONNECTION_H
#define TRBE_EXPORT_GDB_CONNECTION_H

#include "decode/base/util.h"

/* The most that a packet's text may have, in either direction. */
#define GDB_PACKET_SIZE 0x40000

/* The most bytes that a reply carries. It fits even if each takes two characters. */
#define GDB_PAYLOAD_SIZE (GDB_PACKET_SIZE / 2 - 32)

struct connection;

/*
 * GDB gives up on a target that is silent for two seconds. So whenever it waits for us, as it does
 * from now until the first reply, a thread sends it notifications that it ignores.
 */
struct connection *connection_new(int in, int out);
void connection_free(struct connection *connection);

/* The next packet's text, valid until the next call. NULL at the end of the input, or on failure. */
const char *connection_receive(struct connection *connection);

/* Sends the reply to that packet. */
void connection_reply(struct connection *connection, const GString *text);

/* Keeps a line for GDB's console. Any thread may call this. */
void connection_print(struct connection *connection, const char *line);

/* Sends those lines. GDB takes them only while it thinks that the target runs. */
void connection_show_lines(struct connection *connection);

void connection_stop_acknowledging(struct connection *connection);

/* Whether the user has pressed Ctrl-C since the last packet, or GDB has gone. It does not wait. */
bool connection_interrupted(struct connection *connection);

/* The first failure, as a negative errno; or 0. It is none that GDB has closed the connection. */
int connection_error(const struct connection *connection);

void append_hex(GString *text, const void *data, size_t size);

/* Appends bytes as they are, but for those that mean something in a packet. */
void append_binary(GString *text, const void *data, size_t size);

/* Reads hexadecimal numbers with commas between them. Those that are missing become 0. */
void read_numbers(const char *text, u64 *numbers, size_t count);

/* The text that the hexadecimal digits at the start of @digits spell. Free it with g_free(). */
char *text_from_hex(const char *digits);

#endif
