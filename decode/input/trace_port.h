/* SPDX-License-Identifier: GPL-2.0 */
/* Frames as a probe captures them from a TPIU's pins: at any offset, and with syncs in between. */
#ifndef TRBE_INPUT_TRACE_PORT_H
#define TRBE_INPUT_TRACE_PORT_H

#include "decode/base/util.h"

/*
 * Makes plain frames of @capture, in a temporary file. Arm's DSTREAM probe adds bytes of its own.
 * Returns 0 or a negative errno, which is -ENODATA if there is no frame sync.
 */
int frames_from_port(GBytes *capture, bool dstream, GBytes **frames);

/* A message for such an errno, with the remedy. */
const char *trace_port_error(int code);

#endif
