// SPDX-License-Identifier: GPL-2.0
/*
 * A frame sync is the bytes ff ff ff 7f, and comes between frames. A half-word sync is ff 7f, and may
 * come at any even offset in one. No frame has ff at an even offset, since that would be a reserved ID.
 */
#include "decode/input/trace_port.h"

#include <stdio.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/input/frames.h"

#define FRAME_SYNC 0xffffff7f /* with the last byte lowest */
#define HALF_SYNC  0xff7f

/* DSTREAM ends each block with its own status. */
#define DSTREAM_BLOCK 512
#define DSTREAM_TRACE 504

struct port {
	FILE *out;
	u32 recent; /* the last four bytes */
	bool synced;
	unsigned int used;
	u8 frame[FRAME_SIZE];
};

/* A frame that was cut short means that bytes were lost, which a frame of syncs tells the decoder. */
static void resync(struct port *port)
{
	if (port->synced && port->used > 3)
		for (int i = 0; i < FRAME_SIZE / 4; i++)
			fputs("\xff\xff\xff\x7f", port->out);
	port->synced = true;
	port->used = 0;
}

static void take_byte(struct port *port, u8 byte)
{
	port->recent = port->recent << 8 | byte;
	if (port->recent == FRAME_SYNC) {
		resync(port);
	} else if (port->used % 2 && (u16)port->recent == HALF_SYNC) {
		port->used--;
	} else if (port->synced) {
		port->frame[port->used++] = byte;
		if (port->used == FRAME_SIZE)
			fwrite(port->frame, 1, FRAME_SIZE, port->out);
		port->used %= FRAME_SIZE;
	}
}

int frames_from_port(GBytes *capture, bool dstream, GBytes **frames)
{
	int fd = open_scratch_file(), ret;
	struct port port = { .out = fd < 0 ? NULL : fdopen(fd, "w") };
	size_t size;
	const u8 *bytes = g_bytes_get_data(capture, &size);

	if (!port.out)
		return fd < 0 ? fd : -ENOMEM;
	for (size_t i = 0; i < size; i++)
		if (!dstream || i % DSTREAM_BLOCK < DSTREAM_TRACE)
			take_byte(&port, bytes[i]);
	if (fflush(port.out) || ferror(port.out))
		ret = -ENOSPC;
	else
		ret = port.synced ? map_descriptor(fd, frames) : -ENODATA;
	fclose(port.out);
	return ret;
}

const char *trace_port_error(int code)
{
	if (code == -ENODATA)
		return "it has no frame sync, so it is not from a trace port; give its true format";
	return "its frames cannot be put in a temporary file; set TMPDIR to a folder with room";
}
