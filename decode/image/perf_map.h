/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: "START SIZE NAME", in hexadecimal. */
#ifndef TRBE_IMAGE_PERF_MAP_H
#define TRBE_IMAGE_PERF_MAP_H

#include "decode/image/symbol_table.h"

/* The file has no times, so addresses that it gives to several functions get no name. */
void symbols_add_perf_map(struct symbols *symbols, const GByteArray *file);

#endif
