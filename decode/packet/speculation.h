/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns speculative trace into the trace that the unit would have written had it waited for each
 * element to be committed. Both engines decode the result, so neither needs to know of speculation.
 */
#ifndef TRBE_PACKET_SPECULATION_H
#define TRBE_PACKET_SPECULATION_H

#include "decode/packet/packet.h"

struct speculation;

static inline bool speculates(const struct unit_config *config)
{
	return config->idr8;
}

/* The unit that the result reads as if it came from. */
struct unit_config without_speculation(const struct unit_config *config);

struct speculation *speculation_new(const struct unit_config *config);
void speculation_free(struct speculation *speculation);

/* Takes in the next bytes of the stream, and appends to @out what they commit. */
void speculation_feed(struct speculation *speculation, const u8 *data, size_t size,
		      GByteArray *out);

/* Ends the stream. Returns whether it left P0 elements neither committed nor cancelled. */
bool speculation_finish(struct speculation *speculation, GByteArray *out);

#endif
