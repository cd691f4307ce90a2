/* SPDX-License-Identifier: GPL-2.0 */
/* What stands in for an unwind table's row where A64 code has none. */
#ifndef TRBE_IMAGE_PROLOGUE_H
#define TRBE_IMAGE_PROLOGUE_H

#include "decode/image/cfi.h"

/* The row after a function's first @size bytes, going by the usual ways to build a frame. */
struct unwind_row prologue_row(const u8 *code, size_t size);

/* The row of a function whose frame is only a frame record, to which x29 points. */
struct unwind_row frame_record_row(void);

#endif
