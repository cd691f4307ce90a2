/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the records that decode/input/stops.h reads. */
#ifndef TRBE_EXPORT_STOP_RECORDS_H
#define TRBE_EXPORT_STOP_RECORDS_H

#include "decode/input/stops.h"

/* Each stop of a capture needs its own @serial, and its threads follow it. */
void append_stop(GByteArray *bytes, u32 serial, const struct trbe_stop *stop);
void append_kept_thread(GByteArray *bytes, u32 serial, const struct kept_thread *thread);

#endif
