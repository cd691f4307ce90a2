// SPDX-License-Identifier: GPL-2.0
#include "decode/export/gdb/connection.h"

#include <poll.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/run/threads.h"

#define CTRL_C	      3
#define ESCAPE	      '}'
#define ESCAPE_BIT    0x20
#define BEAT_INTERVAL (G_TIME_SPAN_SECOND / 2)

struct connection {
	int in, out;
	bool acknowledges;
	bool ended;
	u8 input[4096];
	size_t next, size;
	GString *packet;
	GThread *heart; /* or NULL */

	GMutex lock; /* for what follows, and for writing */
	GCond closed;
	bool closing;
	bool awaited; /* GDB waits for a reply */
	u64 replies;
	GString *sent; /* the last packet, which GDB may ask for again */
	GQueue lines;  /* for GDB's console */
	int error;
};

static u8 checksum(const char *text, size_t size)
{
	u8 sum = 0;

	while (size--)
		sum += *text++;
	return sum;
}

static void frame(GString *packet, char mark, const char *text, size_t size)
{
	g_string_append_c(g_string_truncate(packet, 0), mark);
	g_string_append_len(packet, text, size);
	g_string_append_printf(packet, "#%02x", checksum(text, size));
}

/* The lock must be held. */
static void put(struct connection *connection, const char *data, size_t size)
{
	if (!connection->error)
		connection->error = write_all(connection->out, data, size, NULL);
}

static void *beat(void *context)
{
	struct connection *connection = context;
	g_autoptr(GString) notification = g_string_new(NULL);

	frame(notification, '%', "trbe:busy", strlen("trbe:busy"));
	g_mutex_lock(&connection->lock);
	while (!connection->closing) {
		u64 replies = connection->replies;
		bool awaited = connection->awaited;

		if (!g_cond_wait_until(&connection->closed, &connection->lock,
				       g_get_monotonic_time() + BEAT_INTERVAL) &&
		    awaited && replies == connection->replies)
			put(connection, notification->str, notification->len);
	}
	g_mutex_unlock(&connection->lock);
	return NULL;
}

struct connection *connection_new(int in, int out)
{
	struct connection *connection = g_new0(struct connection, 1);

	connection->in = in;
	connection->out = out;
	connection->acknowledges = connection->awaited = true;
	connection->packet = g_string_new(NULL);
	connection->sent = g_string_new(NULL);
	g_mutex_init(&connection->lock);
	g_cond_init(&connection->closed);
	connection->heart = start_worker(beat, connection);
	return connection;
}

void connection_free(struct connection *connection)
{
	g_mutex_lock(&connection->lock);
	connection->closing = true;
	g_cond_signal(&connection->closed);
	g_mutex_unlock(&connection->lock);
	if (connection->heart)
		g_thread_join(connection->heart);
	g_queue_clear_full(&connection->lines, g_free);
	g_cond_clear(&connection->closed);
	g_mutex_clear(&connection->lock);
	g_string_free(connection->packet, TRUE);
	g_string_free(connection->sent, TRUE);
	g_free(connection);
}

static void fail(struct connection *connection, int error)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->lock);

	connection->error = connection->error ?: error;
	connection->ended = true;
}

/* Waits for input if there is none. Returns false at its end. */
static bool fill(struct connection *connection)
{
	while (connection->next == connection->size && !connection->ended) {
		ssize_t size = read(connection->in, connection->input, sizeof(connection->input));

		connection->next = 0;
		connection->size = MAX(size, 0);
		if (!size || (size < 0 && errno != EINTR))
			fail(connection, size ? -errno : 0);
	}
	return !connection->ended;
}

/* Returns -1 at the end. */
static int get(struct connection *connection)
{
	return fill(connection) ? connection->input[connection->next++] : -1;
}

static void put_locked(struct connection *connection, const char *data, size_t size)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->lock);

	put(connection, data, size);
}

/* Reads what follows a "$". Returns whether the checksum is right. */
static bool read_packet(struct connection *connection)
{
	GString *packet = g_string_truncate(connection->packet, 0);
	int byte, high, low;

	while ((byte = get(connection)) != '#' && byte >= 0) {
		g_string_append_c(packet, byte);
		if (packet->len > GDB_PACKET_SIZE)
			fail(connection, -EMSGSIZE);
	}
	high = g_ascii_xdigit_value(get(connection));
	low = g_ascii_xdigit_value(get(connection));
	return high >= 0 && low >= 0 && high * 16 + low == checksum(packet->str, packet->len);
}

const char *connection_receive(struct connection *connection)
{
	for (int byte; (byte = get(connection)) >= 0;) {
		bool intact;

		if (byte == '-' && connection->acknowledges)
			put_locked(connection, connection->sent->str, connection->sent->len);
		if (byte != '$')
			continue;
		intact = read_packet(connection);

		g_mutex_lock(&connection->lock);
		if (connection->acknowledges && !connection->ended)
			put(connection, intact ? "+" : "-", 1);
		connection->awaited = intact;
		connection->ended |= connection->error;
		g_mutex_unlock(&connection->lock);
		if (intact && !connection->ended)
			return connection->packet->str;
	}
	return NULL;
}

/* The lock must be held. */
static void send_packet(struct connection *connection, const GString *text)
{
	frame(connection->sent, '$', text->str, text->len);
	put(connection, connection->sent->str, connection->sent->len);
}

void connection_reply(struct connection *connection, const GString *text)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->lock);

	send_packet(connection, text);
	connection->awaited = false;
	connection->replies++;
}

void connection_print(struct connection *connection, const char *line)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->lock);

	g_queue_push_tail(&connection->lines, g_strconcat(line, "\n", NULL));
}

void connection_show_lines(struct connection *connection)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&connection->lock);
	g_autoptr(GString) text = g_string_new(NULL);

	while (connection->lines.length) {
		g_autofree char *line = g_queue_pop_head(&connection->lines);

		append_hex(g_string_assign(text, "O"), line, MIN(strlen(line), GDB_PAYLOAD_SIZE));
		send_packet(connection, text);
	}
}

void connection_stop_acknowledging(struct connection *connection)
{
	connection->acknowledges = false;
}

bool connection_interrupted(struct connection *connection)
{
	struct pollfd input = { .fd = connection->in, .events = POLLIN };
	struct pollfd output = { .fd = connection->out };

	while ((connection->next < connection->size || poll(&input, 1, 0) > 0) &&
	       fill(connection)) {
		if (connection->input[connection->next] != '+')
			return connection->input[connection->next] == CTRL_C;
		connection->next++;
	}
	return poll(&output, 1, 0) > 0;
}

int connection_error(const struct connection *connection)
{
	return connection->error == -EPIPE || connection->error == -ECONNRESET ? 0 :
										 connection->error;
}

void append_hex(GString *text, const void *data, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (const u8 *byte = data; size--; byte++) {
		g_string_append_c(text, digits[*byte >> 4]);
		g_string_append_c(text, digits[*byte & 15]);
	}
}

void append_binary(GString *text, const void *data, size_t size)
{
	for (const char *byte = data; size--; byte++) {
		bool special = *byte == '$' || *byte == '#' || *byte == '*' || *byte == ESCAPE;

		if (special)
			g_string_append_c(text, ESCAPE);
		g_string_append_c(text, special ? *byte ^ ESCAPE_BIT : *byte);
	}
}

void read_numbers(const char *text, u64 *numbers, size_t count)
{
	for (char *end; count--; text = end + (*end == ','))
		*numbers++ = g_ascii_strtoull(text, &end, 16);
}

char *text_from_hex(const char *digits)
{
	GString *text = g_string_new(NULL);

	for (; g_ascii_isxdigit(digits[0]) && g_ascii_isxdigit(digits[1]); digits += 2)
		g_string_append_c(text, g_ascii_xdigit_value(digits[0]) * 16 +
						g_ascii_xdigit_value(digits[1]));
	return g_string_free(text, FALSE);
}
