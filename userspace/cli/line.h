/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Builds a line of a listing for standard output. A listing has millions, and printf() or a JSON
 * object for each would take many times as long as decoding them.
 */
#ifndef TRBE_CLI_LINE_H
#define TRBE_CLI_LINE_H

#include <string.h>

#include "cli.h"

void line_put(const char *text, size_t size);
void line_decimal(uint64_t number, unsigned int width); /* with spaces before it */
void line_hex(uint64_t number);

static inline void line_text(const char *text)
{
	line_put(text, strlen(text));
}

/* Makes text that depends only on @location. */
typedef void describe_fn(GString *text, const struct trbe_location *location);

/* Adds what @describe makes, and remembers that for the next time. */
void line_location(describe_fn *describe, const struct trbe_location *location);

/* The CPU, the thread and the time, as text or as JSON's keys. */
void line_start(int cpu, int pid, int tid, uint64_t time);
void line_start_json(const char *type, int cpu, int pid, int tid, uint64_t time);

/* Prints what has been added. Nothing else may be printed between the first piece and this. */
void line_flush(void);
void line_end(const char *ending);

/* Must come before a capture is closed whose locations were added. */
void line_forget(void);

#endif
