/* SPDX-License-Identifier: GPL-2.0 */
/* The return addresses that the recorder kept of a thread, as callers. */
#ifndef TRBE_ANALYSIS_CALLS_KEPT_CALLERS_H
#define TRBE_ANALYSIS_CALLS_KEPT_CALLERS_H

#include "decode/analysis/calls/backtrace.h"
#include "decode/input/stops.h"
#include "decode/run/capture.h"

/* The code that was at @address for the thread @tid at @time. */
struct trbe_location locate_address(const struct trbe_capture *capture, int tid, u64 time,
				    u64 address);

/* Whether there was code, be it only of a file that is missing. */
bool is_mapped_code(const struct trbe_capture *capture, int tid, u64 time, u64 address);

/* The image that was mapped there, even if its file is missing; or NULL. */
struct trbe_image *mapped_image(const struct trbe_capture *capture, int tid, u64 time, u64 address);

/* Warns if @image, which may be NULL, is of a file that was not found or is not the one that ran. */
void warn_if_missing(const struct trbe_capture *capture, struct trbe_image *image);

/* Whether a thread that goes on at @address is where it was when its callers were kept. */
bool is_kept_point(const struct kept_thread *kept, u64 address);

/* An array of struct caller, innermost first, without the code that signal handlers return to. */
GArray *kept_callers(const struct trbe_capture *capture, const struct kept_thread *kept);

/*
 * Gives them to @stack, if that has come to the point where they were kept. An empty stack gets
 * them if @next, the address that it runs first, is that point. Returns whether it did either.
 */
bool supply_kept_callers(const struct trbe_capture *capture, const struct kept_thread *kept,
			 struct stack *stack, u64 next);

#endif
