/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRBE_AUX_READER_SESSION_RECORD_H
#define TRBE_AUX_READER_SESSION_RECORD_H

#include <trbe/record.h>

/*
 * As trbe_record_start(), but for the calling thread alone. Tracing is off, and the caller turns it
 * on and off through the event *@fd.
 */
struct trbe_recording *record_this_thread(const struct trbe_record_opts *opts, int *fd,
					  struct trbe_error *err);

#endif
