/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The keeper gives the capture the code that a decoder could not find in files, and the evidence of
 * when code changed. The decoder takes a lack of evidence for a gap wherever the kernel's own
 * records show that code may have changed, so nothing here fails a recording.
 */
#ifndef TRBE_AUX_READER_CODE_KEEPER_H
#define TRBE_AUX_READER_CODE_KEEPER_H

#include <linux/perf_event.h>
#include <trbe/record.h>

#include "decode/base/reporter.h"
#include "userspace/aux-reader/synthesize/kernel.h"

struct keeper_plan {
	const struct trbe_record_opts *opts;
	int thread;				  /* the only one that is traced, or 0 */
	int cgroup;				  /* as in struct events */
	const struct perf_event_mmap_page *clock; /* the control page of any ring */
	const struct kernel *kernel;		  /* or NULL */
	struct reporter *reporter;
};

struct keeper;

/* Call it once the side-band events are on, and before tracing is. */
struct keeper *keeper_new(const struct keeper_plan *plan);
void keeper_free(struct keeper *keeper);

/*
 * Returns the records to write before the next batch of trace, or NULL if there are none. Set
 * @last once tracing has ended.
 */
GByteArray *keeper_take(struct keeper *keeper, bool last);

#endif
