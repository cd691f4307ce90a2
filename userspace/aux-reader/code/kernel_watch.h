/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the kernel's text while it is traced. On arm64 the kernel writes no TEXT_POKE records, so
 * hardware breakpoints on its patching functions stand in for them.
 */
#ifndef TRBE_AUX_READER_CODE_KERNEL_WATCH_H
#define TRBE_AUX_READER_CODE_KERNEL_WATCH_H

#include "decode/base/reporter.h"
#include "userspace/aux-reader/code/outbox.h"
#include "userspace/aux-reader/synthesize/kernel.h"

struct kernel_watch;

/* Returns NULL if /proc/kcore cannot be read. */
struct kernel_watch *kernel_watch_new(struct outbox *outbox, const struct kernel *kernel,
				      struct reporter *reporter);
void kernel_watch_free(struct kernel_watch *watch);

/* Records what has changed so far. The @last time, that is checked against all of the text. */
void kernel_watch_update(struct kernel_watch *watch, bool last);

#endif
