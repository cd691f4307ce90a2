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
void note_q_element(struct reporter *reporter);

#endif
