/* SPDX-License-Identifier: GPL-2.0 */
/* What the linked release of OpenCSD does not know. */
#ifndef TRBE_OPENCSD_QUIRKS_H
#define TRBE_OPENCSD_QUIRKS_H

#include "decode/input/recording.h"

/*
 * OpenCSD would walk through a branch that is newer than it is, and be wrong from there on. This
 * returns an older A64 instruction that is traced in the same way, or else @opcode.
 */
u32 known_opcode(u32 opcode);

/* The rest warn of what has been met in the trace. */

void note_new_opcode(struct reporter *reporter, u32 opcode);

/* Whether a packet with this header is sound, and only OpenCSD too old to read it. */
bool is_too_new(struct reporter *reporter, const struct unit_config *config, u8 header);

void note_q_element(struct reporter *reporter);

/* Whether it survives a misprediction that speculation.c cannot vouch for. Warns if not. */
bool takes_any_mispredict(struct reporter *reporter);

#endif
